"""A room while it is being set up: it may lack points or seats, and contradict itself."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from edgevision.config import room as rooms
from edgevision.config.fields import Section, listing
from edgevision.config.room import MeasuredPoint, Room, Seat, Target, parse_room
from edgevision.geometry.camera import Camera, GeometryError, Lens
from edgevision.geometry.layout import is_scaled
from edgevision.geometry.lens_fit import fit_lens, held_out_misses
from edgevision.geometry.solve import MIN_POINTS, camera_from_points

Length = Annotated[rooms.Metres, Field(ge=1)]


class DraftCamera(Section):
    image_size: tuple[rooms.Side, rooms.Side]
    horizontal_fov: rooms.FieldOfView = 80
    distortion: rooms.Distortion = (0.0, 0.0)
    solve_lens: bool = True
    points: tuple[MeasuredPoint, ...] = Field(default=(), max_length=rooms.MAX_POINTS)
    position: rooms.Point | None = None  # with look_at, stands until there are enough points
    look_at: rooms.Point | None = None


@dataclass(frozen=True)
class Solution:
    camera: Camera
    is_lens_solved: bool
    misses_metres: np.ndarray  # of each point, when it is left out


@lru_cache(maxsize=4)  # most edits are to seats and targets
def solve(draft: DraftCamera) -> Solution:
    lens = Lens.from_fov(draft.image_size, draft.horizontal_fov, draft.distortion)
    if len(draft.points) < MIN_POINTS:
        if draft.position and draft.look_at:
            return Solution(
                Camera.looking_at(lens, draft.position, draft.look_at), False, np.empty(0)
            )
        raise GeometryError(f"mark at least {MIN_POINTS} measured points")
    pixels = np.array([point.pixel for point in draft.points])
    positions = np.array([point.position for point in draft.points])
    fitted = fit_lens(lens.size, pixels, positions) if draft.solve_lens else None
    camera = camera_from_points(fitted or lens, pixels, positions)
    return Solution(
        camera, bool(fitted), held_out_misses(camera.lens, bool(fitted), pixels, positions)
    )


class Draft(Section):
    camera: DraftCamera
    floor: Annotated[tuple[Length, Length], listing("width", "depth")] = (8, 8)  # for drawing
    nose_height: rooms.NoseHeight = 1.2
    seats: list[Seat] = Field(default=[], max_length=rooms.MAX_SEATS)
    targets: list[Target] = Field(default=[], max_length=rooms.MAX_TARGETS)

    @classmethod
    def of(cls, room: Room | None, frame_size: tuple[int, int]) -> "Draft":
        """Starts from a saved room. What was measured in metres outlasts a change of camera."""
        camera = DraftCamera(image_size=frame_size)
        if not room:
            return cls(camera=camera)
        if is_scaled(frame_size, room.camera.image_size):
            camera = DraftCamera(**room.camera.model_dump(exclude_none=True), solve_lens=False)
        noses = room.seat_positions()
        measured = [point.position for point in room.camera.points or []]
        corners = [corner for target in room.targets for corner in target.corners]
        reach = np.vstack([noses + 0.6, *measured, *corners]).max(0)
        width, depth = (np.ceil(2 * reach[:2]) / 2).clip(2, rooms.MAX_METRES).tolist()
        return cls(
            camera=camera,
            floor=(width, depth),
            nose_height=room.nose_height,
            seats=[_in_metres(seat, nose) for seat, nose in zip(room.seats, noses, strict=True)],
            targets=room.targets,
        )

    def noses(self, camera: Camera) -> np.ndarray:
        return np.reshape([seat.nose(camera, self.nose_height) for seat in self.seats], (-1, 3))

    def room(self, revision: int = 1) -> Room:
        """Raises GeometryError or FileError while the draft is not yet a room."""
        camera = solve(self.camera).camera
        has_points = len(self.camera.points) >= MIN_POINTS
        place = {"points"} if has_points else {"position", "look_at"}
        calibration: dict[str, Any] = self.camera.model_dump(include={"image_size", *place})
        calibration["horizontal_fov"] = round(camera.lens.horizontal_fov, 6)
        calibration["distortion"] = camera.lens.distortion
        seats = map(_in_metres, self.seats, self.noses(camera))
        room = self.model_dump(include={"nose_height", "targets"}) | {
            "revision": revision,
            "camera": calibration,
            "seats": [seat.model_dump(exclude_defaults=True) for seat in seats],
        }
        return parse_room(json.dumps(room, ensure_ascii=False).encode())


def _in_metres(seat: Seat, nose: np.ndarray) -> Seat:
    """A pixel is lost when the camera is moved; a position is not."""
    if seat.position or not np.abs(nose).max() <= rooms.MAX_METRES:
        return seat
    return seat.model_copy(update={"pixel": None, "position": tuple(nose[:2].round(2).tolist())})
