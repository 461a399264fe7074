"""A room from above, as the teacher sees it: the front wall is at the bottom. Centimetres."""

from dataclasses import dataclass

import numpy as np

from edgevision.config.room import Room
from edgevision.reports.charts import target_tone

MARGIN_CM = 75
LARGEST_SEAT_CM = 36


@dataclass(frozen=True)
class Board:
    name: str
    tone: str
    ends: list[float]  # x1, y1, x2, y2
    label: tuple[float, float, float]  # x, y, and degrees to turn it by


@dataclass(frozen=True)
class SeatMap:
    view_box: str
    seats: dict[str, list[float]]
    seat_radius: float
    boards: list[Board]
    camera: list[float]
    font_size: float


def seat_map(room: Room, targets: list[str]) -> SeatMap:
    """Excluded seats are left off, since the map would show who has opted out."""
    shown = [not seat.excluded for seat in room.seats]
    seats = _on_page(room.seat_positions()[shown])
    ends = _on_page(np.reshape([target.corners for target in room.targets], (-1, 2, 3)))
    camera = _on_page(room.camera.solved.position)
    points = np.vstack([seats, ends.reshape(-1, 2), camera])
    corner, size = points.min(axis=0) - MARGIN_CM, np.ptp(points, axis=0) + 2 * MARGIN_CM
    gaps = np.linalg.norm(seats[:, None] - seats, axis=2)
    font_size = float(size.max()) / 30
    return SeatMap(
        " ".join(f"{value:g}" for value in (*corner, *size)),
        dict(
            zip((seat.id for seat in room.seats if not seat.excluded), seats.tolist(), strict=True)
        ),
        round(float(np.min(0.46 * gaps[gaps > 0], initial=LARGEST_SEAT_CM)), 1),
        [
            Board(
                target.id,
                target_tone(target.id, targets),
                pair.ravel().tolist(),
                _label(pair, corner + size / 2, font_size),
            )
            for target, pair in zip(room.targets, ends, strict=True)
        ],
        camera.tolist(),
        round(font_size, 1),
    )


def _on_page(points: np.ndarray) -> np.ndarray:
    return np.round(points[..., :2] * [100, -100])


def _label(ends: np.ndarray, middle: np.ndarray, distance: float) -> tuple[float, float, float]:
    """Along the board, on the side away from the class."""
    along, centre = ends[1] - ends[0], ends.mean(axis=0)
    across = np.array([-along[1], along[0]]) / np.linalg.norm(along)
    x, y = centre + across * np.copysign(distance, across @ (centre - middle))
    degrees = (np.degrees(np.arctan2(along[1], along[0])) + 90) % 180 - 90
    return round(x), round(y), round(degrees)
