"""Five minutes of a class of photographed heads on drawn bodies, before photographed clutter.

Each seat plays a part. All but the still ones act between ACTS and RETURNS.
"""

import itertools
from typing import NamedTuple

import cv2
import numpy as np

from edgevision.demo import scenery
from edgevision.demo.rooms import classroom
from edgevision.geometry.layout import Layout
from edgevision.readings import FACE_METRES
from edgevision.vision import fields as f
from tests.scenes.cast import CutOut

FPS, SECONDS = 10, 303
ACTS, RETURNS = 6, 68
STEP = 0.3  # seconds between the photos of a movement
HEAD_METRES = FACE_METRES * f.HEAD_PER_FACE
SKIN = (120, 145, 190)
# Rows from the front. People walk along the last one, which is empty.
PLAN = """
    bows still turns leaves bows_deeply small
    turns leaves_coat bows_deeply tall vanishes looks_away still
    bows still turns small bowed leaves_coat bows_deeply tall
    empty coat empty empty coat empty empty coat empty
"""
PARTS = PLAN.split()
WALKS = {10: 1.2, 25: -0.8, 45: 0.5}  # the second at which one starts, and its metres a second


class Key(NamedTuple):
    """From this second a seat shows a head, or none. Its offset is reached by gliding."""

    seconds: float
    head: CutOut | None
    offset: tuple = (0, 0, 0)


class Lesson:
    def __init__(self, cast):
        self.room = classroom(len(PARTS))
        self.layout, self.cast = Layout(self.room), cast
        self.parts = dict(zip(self.layout.seat_ids, PARTS, strict=True))
        self.faced = {}  # by seat, the target that its student's photo faces
        self._rng = np.random.default_rng(0)
        self._faces, self._backs = iter(cast.faces), itertools.cycle(cast.backs)
        self._scripts = [self._script(seat, part) for seat, part in enumerate(PARTS)]
        self._walker, self._poster = next(self._faces), next(self._faces)
        self._sway = self._rng.uniform((0.6, 0), (1.6, 6.28), (len(PARTS), 3, 2))
        self._noise = self._rng.integers(0, 5, (self.layout.frame_size[1] + 64, 1920, 3), np.uint8)
        self._backdrops = {}

    def seats(self, *parts):
        return [seat for seat, part in self.parts.items() if part in parts]

    def film(self, path, seconds=SECONDS):
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        video = cv2.VideoWriter(str(path), codec, FPS, self.layout.frame_size)
        for index in range(seconds * FPS):
            video.write(self.frame(index / FPS))
        video.release()

    def frame(self, seconds):
        keys = [[key for key in script if key.seconds <= seconds][-1] for script in self._scripts]
        seated = tuple(bool(key.head) and key.offset[0] == 0 for key in keys)
        image = self._backdrop(seated).copy()
        noses = self.layout.seat_positions
        for start, speed in WALKS.items():
            along = speed * (seconds - start) - np.sign(speed) * 3.5
            if abs(along) <= 3.5:
                self._paste(image, self._walker, np.add(noses[-5], (along, -0.3, 0.05)))
        sway = np.sin(self._sway[..., 0] * seconds + self._sway[..., 1])
        for seat, key in reversed(list(enumerate(keys))):
            if key.head:
                times, _, offsets = zip(*self._scripts[seat], strict=True)
                offset = [np.interp(seconds, times, axis) for axis in np.transpose(offsets)]
                nose = noses[seat] + offset + sway[seat] * (0.006, 0, 0.003)
                size = {"small": 0.85, "tall": 1.08}.get(PARTS[seat], 1)
                self._paste(image, key.head, nose, size, 1.5 * sway[seat, 1])
        row = round(seconds * 230) % 64
        return cv2.add(image, self._noise[row : row + len(image)], image)

    def _paste(self, image, head, nose, size=1, tilt=0):
        size *= HEAD_METRES * self.layout.camera.pixels_per_metre(nose)
        head.paste(image, self.layout.camera.project(nose) - (0, 0.17 * size), size, tilt)

    def _backdrop(self, seated):
        if seated not in self._backdrops:
            painter, noses = scenery.Painter(self.layout.camera), self.layout.seat_positions
            tiles = [cv2.resize(cv2.imread(str(path)), (640, 540)) for path in self.cast.rooms[:6]]
            painter.image[:] = np.vstack([np.hstack(tiles[:3]), np.hstack(tiles[3:])])
            self._poster.paste(painter.image, np.array([300.0, 120]), 60)
            coats = itertools.cycle(self.cast.coats)
            for seat in reversed(range(len(PARTS))):
                nose = np.add(noses[seat], self._scripts[seat][0].offset)
                scenery.paint_seat(painter, nose, seat, SKIN if seated[seat] else None)
                if PARTS[seat].endswith("coat") and not seated[seat]:
                    self._paste(painter.image, next(coats), np.add(nose, (0, 0.3, -0.33)), 1.7)
            self._backdrops[seated] = painter.image
        return self._backdrops[seated]

    def _script(self, seat, part):
        def person_15(pitch):
            return self.cast.portraits("pointing04", yaw="0", pitch=str(pitch))[seat % 2]

        def there_and_back(*steps):
            there = [Key(ACTS + STEP * i, *step) for i, step in enumerate(steps)]
            back = [Key(RETURNS + STEP * i, *step) for i, step in enumerate(steps[::-1])]
            return [Key(0, *steps[0]), *there, *back]

        sunk = [(0, -0.04 * step, -0.035 * step) for step in range(4)]
        if part in ("empty", "coat"):
            return [Key(0, None)]
        if part == "bowed":
            return [Key(0, person_15(-90), sunk[2])]
        if part.startswith("bows"):  # so deeply that the camera sees only hair
            last = next(self._backs) if part == "bows_deeply" else person_15(-90)
            return there_and_back(*zip([*map(person_15, (0, -30, -60)), last], sunk, strict=True))
        if part in ("turns", "looks_away"):
            front, half, side = (
                self.cast.portraits("london", view=view, smile="0")[seat % 5]
                for view in ("front", "left_3quarter", "left_profile")
            )
            if part == "looks_away":
                return [Key(0, side)]
            return there_and_back([front], [half], [side], [next(self._backs)])
        offset = 0, 0, {"small": -0.22, "tall": 0.22}.get(part, 0)
        face = self._facing_a_target(seat, offset) if offset[2] else next(self._faces)
        if part == "vanishes":
            return [Key(0, face), Key(ACTS, None)]
        if part.startswith("leaves"):  # stands up, and is out of the picture a second later
            up = Key(ACTS - 0.5, face, (0.01, 0, 0.3))
            return [Key(0, face), Key(ACTS - 1.3, face), up, Key(ACTS, None, (0.3, 0, 0.35))]
        return [Key(0, face, offset)]

    def _facing_a_target(self, seat, offset):
        """A face whose model-labelled pose meets the middle third of a target from this nose."""
        layout, nose = self.layout, self.layout.seat_positions[seat] + offset
        ray = layout.camera.rays(layout.camera.project(nose))
        for face in self._rng.permutation(self.cast.faces):
            facing = layout.camera.facing(ray, *face.truth[[f.YAW, f.PITCH]])
            spot = (nose - facing * nose[1] / facing[1])[::2]
            for name, corners in zip(
                layout.target_ids, layout.target_corners[..., ::2], strict=True
            ):
                if (abs(spot - corners.mean(0)) < abs(corners[1] - corners[0]) / 6).all():
                    self.faced[layout.seat_ids[seat]] = name
                    return face
        raise LookupError("no held-out face looks at a target from this seat")
