"""Turns sightings of heads into seats: new ones for a new room, or new places for old ones.

A sighting is one frame's heads as an (n, 3) array of nose u, nose v and face side, all in pixels
of one picture size. A place is a row of the same form, where a head has kept being seen.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import ValidationError

from edgevision.config.room import MAX_SEATS, Room, Seat, placement_problem
from edgevision.errors import UserError
from edgevision.geometry.camera import Camera, normalised
from edgevision.readings import FACE_METRES, Heads

MIN_SCORE = 0.8
SAME_PLACE_FACES = 1.0
MIN_PRESENCE = 0.4  # the share of sightings; somebody walking by stays under it
LATEST_SIGHTINGS = 30
MAX_RANGE_RATIO = 1.35  # between the range by nose height and the range by face size
MIN_DROP_METRES = 0.5  # from camera to noses; with less, a tall student looks metres away
ROW_STEPS_METRES = np.arange(0.7, 2.5, 0.01)
STAYED_FACES = 0.5
CLOSE_METRES = 0.25
MAX_SHIFT_METRES = 1.5
MAX_MOVE_METRES = 2.0


@dataclass(frozen=True)
class Proposal:
    room: Room
    notes: list[str]


def sighting_of(heads: Heads) -> np.ndarray:
    """Only sure, readable faces: a false head stays put, and would become a seat."""
    rows = np.column_stack([heads.nose, heads.face_px])
    return rows[np.isfinite(rows).all(1) & np.isfinite(heads.yaw) & (heads.score > MIN_SCORE)]


def places(sightings: Sequence[np.ndarray]) -> np.ndarray:
    """Where heads stayed in the latest sightings of a full room. Breaks do not count."""
    fullest = max(map(len, sightings), default=0)
    busy = [heads for heads in sightings if 2 * len(heads) >= fullest > 0][-LATEST_SIGHTINGS:]
    sums, counts = np.empty((0, 3)), np.empty(0)
    for heads in busy:
        centres = sums / counts[:, None]
        pairs = _nearest_pairs(_faces_apart(heads, centres), SAME_PLACE_FACES)
        sums[list(pairs.values())] += heads[list(pairs)]
        counts[list(pairs.values())] += 1
        new = np.delete(heads, list(pairs), 0)
        sums, counts = np.vstack([sums, new]), np.append(counts, np.ones(len(new)))
    order = np.argsort(-counts, kind="stable")
    centres = (sums / counts[:, None])[order][counts[order] >= MIN_PRESENCE * len(busy)]
    is_double = np.tril(_faces_apart(centres, centres) < SAME_PLACE_FACES, -1).any(1)
    return centres[~is_double]


def noses_at(camera: Camera, found: np.ndarray, nose_height: float) -> np.ndarray:
    """(n, 3) in the room: on the plane of noses, unless the face's size says otherwise.

    The plane fails under a low camera and in a tiered room; the size is a rougher but safe guide.
    """
    rays = camera.rays(found[:, :2])
    by_size = FACE_METRES * camera.pixels_per_metre(camera.position + rays) / found[:, 2]
    on_plane = camera.at_height(found[:, :2], nose_height)
    ratio = np.linalg.norm(on_plane - camera.position, axis=1) / by_size
    agrees = (ratio < MAX_RANGE_RATIO) & (ratio > 1 / MAX_RANGE_RATIO)
    agrees &= abs(camera.position[2] - nose_height) >= MIN_DROP_METRES
    return np.where(agrees[:, None], on_plane, camera.position + rays * by_size[:, None])


def seatable(camera: Camera, found: np.ndarray, nose_height: float) -> np.ndarray:
    """The places that can be seats: not, say, a small picture of a face, which reads as far off."""
    noses = noses_at(camera, found, nose_height)
    return found[[bool(_seat_at("new", nose, camera, nose_height)) for nose in noses]]


def new_seats(camera: Camera, found: np.ndarray, nose_height: float) -> list[Seat]:
    """Seats named A1, A2, B1...: rows from the front, and along each row as x grows."""
    noses = noses_at(camera, found, nose_height)[:MAX_SEATS]
    seats = [seat for nose in noses if (seat := _seat_at("new", nose, camera, nose_height))]
    spots = np.reshape([seat.position or () for seat in seats], (-1, 2))
    rows = _rows(spots[:, 1])
    named = []
    for index in np.lexsort([spots[:, 0], rows]):
        row = rows[index]
        number = ((rows == row) & (spots[:, 0] <= spots[index, 0])).sum()
        name = f"{chr(ord('A') + row % 26) * (1 + row // 26)}{number}"
        named.append(seats[index].model_copy(update={"id": name}))
    return named


def moved_seats(
    seats: Sequence[Seat], camera: Camera, found: np.ndarray, nose_height: float
) -> tuple[list[Seat], list[str]]:
    """The same seats where heads now are, and a note on each change or doubt."""
    old = np.array([seat.nose(camera, nose_height) for seat in seats])
    new = noses_at(camera, found, nose_height)
    found, new = found[np.isfinite(new).all(1)], new[np.isfinite(new).all(1)]
    # Range is known half as well as direction, so it counts half in every distance.
    ahead = normalised(camera.axes[2] * (1, 1, 0))
    metric = np.array([np.cross(ahead, (0, 0, 1)), ahead / 2]).T
    shift = _common_shift(old, new, metric)
    apart = _distances((old + shift) @ metric, new @ metric)
    # An excluded seat's student is never handed to a neighbour, nor the seat to somebody else.
    excluded = np.array([seat.excluded for seat in seats])
    theirs = (apart[excluded] < 1.5 * CLOSE_METRES).any(0)
    apart[excluded] = apart[:, theirs] = np.inf
    pairs = _nearest_pairs(apart, MAX_MOVE_METRES)
    faces_off = _faces_apart(found, camera.project(old))

    result, notes = [], []
    for index, seat in enumerate(seats):
        place = pairs.get(index)
        if place is None:
            nose, stays = old[index] + shift, not shift.any()
        else:
            nose, stays = new[place], faces_off[place, index] < STAYED_FACES
        moved = None if stays else _seat_at(seat.id, nose, camera, nose_height, seat.excluded)
        result.append(moved or seat)
        change = f"moved {100 * math.dist(nose[:2], old[index, :2]):.0f} cm" if moved else "stays"
        if seat.excluded:
            notes.append(f"{seat.id} {change}: it is excluded, so check its place yourself")
        elif place is None:
            notes.append(f"{seat.id} {change}: nobody was seen there")
        elif moved:
            notes.append(f"{seat.id} {change}")
    spare = np.delete(new, [*pairs.values(), *np.flatnonzero(theirs)], 0)
    notes += [f"somebody stays at [{x:.2f}, {y:.2f}], which is no seat" for x, y, _ in spare]
    return result, notes


def propose(room: Room, found: np.ndarray) -> Proposal:
    """`found` is in pixels of the room's own image size."""
    if not len(found):
        raise UserError("no seated heads have been seen since the unit started; ask in a lesson")
    seats, notes = moved_seats(room.seats, room.camera.solved, found, room.nose_height)
    try:
        return Proposal(Room.model_validate(dict(room) | {"seats": seats}), notes)
    except ValidationError:
        raise UserError("the heads do not fit the old seats; use the setup page") from None


def _seat_at(
    name: str, nose: np.ndarray, camera: Camera, nose_height: float, excluded: bool = False
) -> Seat | None:
    """A seat, if one can be there. It has no correction: that belongs to the place measured."""
    x, y, z = nose.round(2).tolist()
    height = None if abs(z - nose_height) < 0.01 else z
    try:
        seat = Seat(id=name, excluded=excluded, position=(x, y), nose_height=height)
    except ValidationError:
        return None
    return None if placement_problem(seat, np.array([x, y, z]), camera) else seat


def _rows(depths: np.ndarray) -> np.ndarray:
    """Row numbers from the even spacing that fits best: gaps alone drown in range errors."""
    if not len(depths):
        return np.empty(0, int)
    waves = np.exp(2j * np.pi * depths / ROW_STEPS_METRES[:, None]).mean(1)
    best = np.abs(waves).argmax()
    rows = np.rint(depths / ROW_STEPS_METRES[best] - np.angle(waves[best]) / (2 * np.pi))
    return np.unique(rows, return_inverse=True)[1]


def _common_shift(old: np.ndarray, new: np.ndarray, metric: np.ndarray) -> np.ndarray:
    """How far the desks have moved together. Without it, each would take its neighbour's name."""

    def offsets(shift: np.ndarray) -> np.ndarray:
        apart = _distances((old + shift) @ metric, new @ metric)
        return (new[apart.argmin(1)] - old)[apart.min(1) < CLOSE_METRES] * (1, 1, 0)

    still = np.zeros(3)
    trials = (new - old[:: len(old) // 12 + 1, None]).reshape(-1, 3) * (1, 1, 0)
    lengths = np.linalg.norm(trials, axis=1)
    trials = trials[lengths.argsort()[: (lengths < MAX_SHIFT_METRES).sum()]]
    if not len(trials):
        return still
    best = max(map(offsets, trials), key=len)
    return np.median(best, 0) if len(best) > 1.1 * len(offsets(still)) + 1 else still


def _distances(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.hypot(these[:, None, 0] - those[:, 0], these[:, None, 1] - those[:, 1])


def _faces_apart(heads: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return _distances(heads, pixels) / heads[:, 2:]


def _nearest_pairs(apart: np.ndarray, limit: float) -> dict[int, int]:
    """Rows to columns, nearest first, each used once."""
    rows, columns = np.nonzero(apart < limit)
    order = apart[rows, columns].argsort(kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return pairs
