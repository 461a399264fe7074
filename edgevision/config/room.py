"""room.yaml: where the camera, the seats and the targets are. A Room that exists is usable."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import yaml
from pydantic import AfterValidator, Field, model_validator

from edgevision.config.fields import Invalid, Name, Section, TopicName, listing
from edgevision.config.yaml_file import load_file, parse_bytes
from edgevision.geometry.camera import Camera, GeometryError, Lens
from edgevision.geometry.solve import camera_from_points
from edgevision.readings import BUILT_IN_TARGETS

MAX_SEATS = 500
MAX_TARGETS = 32
MAX_POINTS = 100
MAX_REVISION = 2**53 - 1  # the largest whole number that every JSON reader keeps exactly
MAX_METRES = 40
MAX_HEIGHT_METRES = 12
MAX_CORRECTION_DEGREES = 30
MIN_SEAT_GAP_METRES = 0.15
MIN_RANGE_METRES = 0.2
MIN_TARGET_METRES = 0.05


def _metres(low: float, high: float) -> tuple[Any, Any]:
    def check(value: float) -> float:
        if not low <= value <= high:
            slip = low <= value / 100 <= high and abs(value) > high
            hint = f"; if that is centimetres, write {value / 100:g}" if slip else ""
            raise ValueError(f"{value:g} should be from {low:g} to {high:g} metres{hint}")
        return value

    return AfterValidator(check), Field(json_schema_extra={"minimum": low, "maximum": high})


_ACROSS = _metres(-MAX_METRES, MAX_METRES)
_UP = _metres(-2, MAX_HEIGHT_METRES)
_NOSE = _metres(0.3, MAX_HEIGHT_METRES)
Metres = Annotated[float, _ACROSS[0], _ACROSS[1]]
Height = Annotated[float, _UP[0], _UP[1]]
NoseHeight = Annotated[float, _NOSE[0], _NOSE[1]]
Point = Annotated[tuple[Metres, Metres, Height], listing("x", "y", "z")]
FloorPoint = Annotated[tuple[Metres, Metres], listing("x", "y")]
Pixel = Annotated[tuple[float, float], listing("u", "v")]
Side = Annotated[int, Field(ge=16, le=16384)]
Coefficient = Annotated[float, Field(ge=-2, le=2)]
Degrees = Annotated[float, Field(ge=-MAX_CORRECTION_DEGREES, le=MAX_CORRECTION_DEGREES)]
FieldOfView = Annotated[float, Field(ge=10, le=160)]
Distortion = Annotated[tuple[Coefficient, Coefficient], listing("k1", "k2")]


class MeasuredPoint(Section):
    """A spot that was measured in the room and found in the picture."""

    pixel: Pixel
    """[u, v] from the picture's top left, at image_size."""
    position: Point
    """[x, y, z] in metres."""


class Calibration(Section):
    """The lens, and the camera's place: either position and look_at, or points."""

    image_size: Annotated[tuple[Side, Side], listing("width", "height")]
    """[width, height] of the picture that this file's pixels refer to."""
    horizontal_fov: FieldOfView
    """Degrees. The focal length in pixels is width / 2 / tan(horizontal_fov / 2)."""
    position: Point | None = None
    """[x, y, z] of the lens, in metres."""
    look_at: Point | None = None
    """[x, y, z] of any spot that shows at the very centre of the picture."""
    points: Annotated[list[MeasuredPoint], Field(min_length=4, max_length=MAX_POINTS)] | None = None
    """Four or more measured spots, not in one line, from which the camera's place is solved."""
    distortion: Distortion = (0.0, 0.0)
    """OpenCV's radial coefficients [k1, k2]."""

    @cached_property
    def solved(self) -> Camera:
        lens = Lens.from_fov(self.image_size, self.horizontal_fov, self.distortion)
        if self.position and self.look_at:
            return Camera.looking_at(lens, self.position, self.look_at)
        points = self.points or []
        pixels = np.array([point.pixel for point in points])
        return camera_from_points(lens, pixels, np.array([point.position for point in points]))

    @model_validator(mode="after")
    def _is_solvable(self) -> "Calibration":
        if self.points and (self.position or self.look_at):
            raise Invalid("give either points, or position and look_at, not both", "points")
        if not self.points and not (self.position and self.look_at):
            raise Invalid("needs position and look_at, or four or more points")
        try:
            _ = self.solved
        except GeometryError as error:
            point = () if error.point is None else (error.point,)
            raise Invalid(str(error), "points" if self.points else "look_at", *point) from None
        return self


class Seat(Section):
    """Where a student's nose usually is: either position or pixel."""

    id: TopicName
    """The seat's name in topics and reports. Never a student's name."""
    position: FloorPoint | None = None
    """[x, y] in metres."""
    pixel: Pixel | None = None
    """[u, v] of the nose in the picture, at image_size."""
    nose_height: NoseHeight | None = None
    """Metres above the floor at the front, where it differs from the room's."""
    excluded: bool = False
    """The seat is neither analysed nor counted."""
    correction: Annotated[tuple[Degrees, Degrees], listing("azimuth", "elevation")] = (0.0, 0.0)
    """Degrees added to the facing direction: anticlockwise seen from above, and upward."""

    @model_validator(mode="after")
    def _has_one_place(self) -> "Seat":
        if (self.position is None) == (self.pixel is None):
            raise Invalid(f"seat {self.id!r} needs either a position or a pixel")
        return self

    def nose(self, camera: Camera, room_nose_height: float) -> np.ndarray:
        """[x, y, z], given the camera at the calibration's own image size."""
        height = self.nose_height or room_nose_height
        if self.position:
            return np.array([*self.position, height])
        return camera.at_height(np.array(self.pixel), height)


class Target(Section):
    """Something to look at: an upright rectangle on any wall."""

    id: Name
    """The target's name in events and reports."""
    corners: Annotated[tuple[Point, Point], listing("[x, y, z]", "[x, y, z]")]
    """Two opposite corners, each [x, y, z] in metres."""

    @model_validator(mode="after")
    def _is_a_rectangle(self) -> "Target":
        if self.id.lower() in BUILT_IN_TARGETS:
            raise Invalid(f"{self.id!r} is a built-in target; choose another name", "id")
        first, second = self.corners
        if min(math.dist(first[:2], second[:2]), abs(first[2] - second[2])) < MIN_TARGET_METRES:
            raise Invalid(
                f"{self.id!r} has no width or no height; give opposite corners, "
                "such as bottom left and top right",
                "corners",
            )
        return self


class Room(Section):
    """A room's calibration. Metres: y from the front wall, z up, x to the teacher's right."""

    revision: Annotated[int, Field(ge=0, le=MAX_REVISION)] = 1
    """A unit takes a room only if this is above the revision that it has."""
    camera: Calibration
    nose_height: NoseHeight = 1.2
    """Metres from the floor to a seated student's nose."""
    seats: Annotated[list[Seat], Field(min_length=1, max_length=MAX_SEATS)]
    targets: list[Target] = Field(default=[], max_length=MAX_TARGETS)

    def seat_positions(self) -> np.ndarray:
        """(n, 3): every seat's nose, excluded seats too."""
        return np.array([seat.nose(self.camera.solved, self.nose_height) for seat in self.seats])

    def to_json(self) -> str:
        return self.model_dump_json(exclude=self._unsaid(), exclude_none=True)

    def to_yaml(self) -> str:
        """The file as a person would write it, with a line for each seat, target and point."""
        plain = self.model_dump(mode="json", exclude=self._unsaid(), exclude_none=True)
        root = yaml.representer.SafeRepresenter(sort_keys=False).represent_data(plain)
        _one_line_each(root)
        return yaml.serialize(root, allow_unicode=True, width=1000)

    def _unsaid(self) -> dict[str, Any]:
        defaults = {key: Seat.model_fields[key].default for key in ("excluded", "correction")}
        return {
            "seats": {
                index: {key for key, default in defaults.items() if getattr(seat, key) == default}
                for index, seat in enumerate(self.seats)
            }
        }

    @model_validator(mode="after")
    def _is_usable(self) -> "Room":
        _refuse_repeats(self.seats, "seats")
        _refuse_repeats(self.targets, "targets")
        noses = self.seat_positions()
        for index, (seat, nose) in enumerate(zip(self.seats, noses, strict=True)):
            if cause := placement_problem(seat, nose, self.camera.solved):
                raise Invalid(f"seat {seat.id!r} {cause}", "seats", index)
            gaps = np.linalg.norm(noses[:index] - nose, axis=1)
            if index and gaps.min() < MIN_SEAT_GAP_METRES:
                other = self.seats[gaps.argmin()].id
                raise Invalid(f"seat {seat.id!r} is in the same place as {other!r}", "seats", index)
        return self


def placement_problem(seat: Seat, nose: np.ndarray, camera: Camera) -> str | None:
    """Why the camera cannot watch a seat, to follow the seat's name."""
    pixel = np.array(seat.pixel) if seat.pixel else camera.project(nose)
    if not camera.lens.shows(pixel):
        width, height = camera.lens.size
        where = f", at pixel [{pixel[0]:g}, {pixel[1]:g}]" if np.isfinite(pixel).all() else ""
        return f"is outside the {width}x{height} picture{where}"
    if not np.abs(nose).max() <= MAX_METRES:
        return "is at a pixel that never comes down to nose height; give its position instead"
    if np.linalg.norm(nose - camera.position) < MIN_RANGE_METRES:
        return "is where the camera is; give its position, or check the camera's height"
    return None


def _refuse_repeats(items: Sequence[Seat | Target], key: str) -> None:
    seen = set()
    for index, item in enumerate(items):
        if item.id in seen:
            raise Invalid(f"the id {item.id!r} is repeated", key, index, "id")
        seen.add(item.id)


def _one_line_each(node: yaml.Node) -> None:
    if isinstance(node, yaml.MappingNode):
        for _, value in node.value:
            _one_line_each(value)
    elif isinstance(node, yaml.SequenceNode):
        entries = [item for item in node.value if isinstance(item, yaml.MappingNode)]
        node.flow_style = not entries
        for entry in entries:
            entry.flow_style = True


def load_room(path: Path | str) -> Room:
    return load_file(path, Room)


def parse_room(data: bytes, name: str = "room") -> Room:
    return parse_bytes(data, Room, name)
