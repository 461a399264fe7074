"""Films a script in a room: frames in memory or a video file, and what is true at each moment."""

import bisect
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from edgevision.config.room import Room
from edgevision.demo import atlas, head, scenery
from edgevision.demo.script import Cue, improvised
from edgevision.geometry.camera import direction_angles, normalised
from edgevision.geometry.layout import Layout
from edgevision.readings import ABSENT, AWAY, DESK

TURN_SECONDS = 0.3
TURN_STEP_DEGREES = 10  # in mid-turn, so that students share drawings
DESK_DEGREES, AWAY_DEGREES = -42, 45  # down to the book, and aside from the camera
SWAY = 0.04  # face sizes
SWAY_DEGREES = 1.5
NOISE = 5  # grey levels of sensor noise, from least to most
NOISE_OFFSETS = 64
DARK_HAIR = ((30, 30, 36), (34, 40, 54), (26, 25, 28))
ANY_HAIR = ((46, 70, 108), (36, 50, 76), (80, 126, 164))


def appearance(number: int) -> head.Appearance:
    look, variant = number % atlas.LOOKS, number // atlas.LOOKS
    colours = ANY_HAIR if look % 3 == 0 else DARK_HAIR
    style = (variant + look // 2) % 3
    return head.Appearance(look, colours[style], look % 2 == 0, (0.12, -0.1, 0.0)[style])


class Lesson:
    """`cues` default to an improvised minute. A seat is empty until its first cue.

    `size` is the frames', where that is not the room's own.
    """

    def __init__(
        self, room: Room, cues: Iterable[Cue] | None = None, size: tuple[int, int] | None = None
    ) -> None:
        self.room, self.layout = room, Layout(room, size)
        self.cues = sorted(improvised(room, 60) if cues is None else cues, key=lambda c: c.seconds)
        self._by_seat = {name: [Cue(-np.inf, name, ABSENT)] for name in self.layout.seat_ids}
        for cue in self.cues:
            self._by_seat[cue.seat].append(cue)
        camera, noses = self.layout.camera, self.layout.seat_positions
        self._back_to_front = np.argsort(-np.linalg.norm(noses - camera.position, axis=1)).tolist()
        upward = camera.project(np.add(noses, (0, 0, 0.1))) - self.layout.seat_pixels
        self._tilts = np.arctan2(upward[:, 0], -upward[:, 1])
        self._poses = {
            target: self.poses(target) for target in {c.target for c in self.cues} - {ABSENT}
        }
        rng = np.random.default_rng(0)
        self._sway_rates = rng.uniform(0.6, 1.6, (len(noses), 3))  # sideways, up and tilt
        self._sway_phases = rng.uniform(0, 2 * np.pi, (len(noses), 3))
        width, height = self.layout.frame_size
        self._noise = rng.integers(0, NOISE, (height + NOISE_OFFSETS, width, 3), np.uint8)
        self._backdrop: tuple[list[bool], np.ndarray] | None = None

    def truth(self, seconds: float) -> dict[str, Cue]:
        """The cue in force at each seat. A head takes TURN_SECONDS to follow it."""
        return {name: self._cues_at(name, seconds)[1] for name in self._by_seat}

    def poses(self, target: str) -> np.ndarray:
        """(seats, 2): the yaw and pitch that the camera sees when each seat faces a target."""
        camera = self.layout.camera
        toward = normalised(camera.position - self.layout.seat_positions)
        right = normalised(camera.axes[0] - (toward @ camera.axes[0])[:, None] * toward)
        facing = self._facing(target)
        x, y, z = ((facing * axis).sum(1) for axis in (right, np.cross(toward, right), toward))
        return np.degrees([np.arctan2(x, z), np.arcsin(y)]).T

    def marks(self) -> np.ndarray:
        """(seats, 2, 3): the front corners of each desk's top, as spots to calibrate by."""
        return np.array([scenery.desk_corners(nose)[:2] for nose in self.layout.seat_positions])

    def frame(self, seconds: float) -> np.ndarray:
        """A new BGR image. The same moment always gives the same one."""
        cues = [self._cues_at(name, seconds) for name in self.layout.seat_ids]
        image = self._scenery([now.target != ABSENT for _, now in cues]).copy()
        sway = np.sin(self._sway_rates * seconds + self._sway_phases)
        for seat in self._back_to_front:
            before, now = cues[seat]
            if now.target == ABSENT:
                continue
            pose = self._poses[now.target][seat]
            if before.target != ABSENT and seconds < now.seconds + TURN_SECONDS:
                done = (1 - np.cos(np.pi * (seconds - now.seconds) / TURN_SECONDS)) / 2
                pose = done * pose + (1 - done) * self._poses[before.target][seat]
                pose = TURN_STEP_DEGREES * np.round(pose / TURN_STEP_DEGREES)
            self._draw_head(image, seat, pose, now.smiling, sway[seat])
        offset = round(seconds * 230) % NOISE_OFFSETS
        return cv2.add(image, self._noise[offset : offset + len(image)], image)

    def frames(self, seconds: float, fps: float = 10) -> Iterator[tuple[np.ndarray, float]]:
        """Each frame with its time, as `Pipeline.process` takes them."""
        for index in range(round(seconds * fps)):
            yield self.frame(index / fps), index / fps

    def film(self, path: Path, seconds: float, fps: float = 10) -> None:
        """Writes an .mp4 or .avi file."""
        codec = cv2.VideoWriter.fourcc(*"mp4v")
        video = cv2.VideoWriter(str(path), codec, fps, self.layout.frame_size)
        if not video.isOpened():
            raise OSError(f"{path}: cannot be written as a video")
        for image, _ in self.frames(seconds, fps):
            video.write(image)
        video.release()

    def _cues_at(self, seat: str, seconds: float) -> tuple[Cue, Cue]:
        """The one before, and the one in force."""
        cues = self._by_seat[seat]
        index = bisect.bisect(cues, seconds, key=lambda cue: cue.seconds) - 1
        return cues[max(index - 1, 0)], cues[index]

    def _facing(self, target: str) -> np.ndarray:
        layout, noses = self.layout, self.layout.seat_positions
        centres = layout.target_corners.mean(1)
        if target not in (DESK, AWAY):
            return normalised(centres[layout.target_ids.index(target)] - noses)
        azimuth = np.radians(direction_angles(layout.camera.position - noses)[:, 0])
        elevation = np.radians(DESK_DEGREES if target == DESK else 0)
        if target == AWAY:  # to whichever side is further from every target
            sides = azimuth[:, None] + np.radians([AWAY_DEGREES, -AWAY_DEGREES])
            bearings = np.radians(direction_angles(centres - noses[:, None])[..., 0])
            nearness = np.cos(sides[..., None] - bearings[:, None]).max(2, initial=-1)
            azimuth = sides[np.arange(len(noses)), nearness.argmin(1)]
        return normalised(np.c_[np.cos(azimuth), np.sin(azimuth), 0 * azimuth + np.tan(elevation)])

    def _scenery(self, present: list[bool]) -> np.ndarray:
        if self._backdrop is None or self._backdrop[0] != present:
            painter, noses = scenery.Painter(self.layout.camera), self.layout.seat_positions
            scenery.paint_room(painter, noses)
            for seat in self._back_to_front:
                skin = head.skin_colour(appearance(seat).look) if present[seat] else None
                scenery.paint_seat(painter, noses[seat], seat, skin)
            self._backdrop = present, painter.image
        return self._backdrop[1]

    def _draw_head(
        self, image: np.ndarray, seat: int, pose: np.ndarray, smiling: bool, sway: np.ndarray
    ) -> None:
        yaw, pitch = round(pose[0]), round(pose[1])
        sprite = head.draw_head(appearance(seat), yaw, pitch, smiling)
        face_px = self.layout.face_px[seat]
        scale = face_px / atlas.FACE_PX
        place = self.layout.seat_pixels[seat] + face_px * SWAY * sway[:2] * (1, 0.4)
        place += face_px * head.swing(yaw, pitch)
        tilt = self._tilts[seat] + np.radians(SWAY_DEGREES) * sway[2]
        _paste(image, sprite, place, scale, tilt)


def _paste(
    image: np.ndarray, sprite: np.ndarray, place: np.ndarray, scale: float, tilt: float
) -> None:
    """Puts the sprite's origin at `place`."""
    origin = head.ORIGIN
    while scale < 0.55 and len(sprite) % 2 == 0:  # a warp alone would alias
        sprite = cv2.resize(sprite, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        origin, scale = origin / 2, scale * 2
    left, top = np.maximum(place - scale * origin, 0).astype(int)
    right, bottom = (place + scale * (len(sprite) - origin) + 1).clip(0).astype(int)
    under = image[top:bottom, left:right]
    if not under.size:
        return
    matrix = cv2.getRotationMatrix2D(tuple(origin - 0.5), -np.degrees(tilt), scale)
    matrix[:, 2] += place - origin - (left, top)
    over = cv2.warpAffine(sprite, matrix, under.shape[1::-1])
    clear = cv2.cvtColor(255 - over[..., 3], cv2.COLOR_GRAY2BGR)
    colour = cv2.cvtColor(over, cv2.COLOR_BGRA2BGR)
    under[:] = cv2.add(cv2.multiply(under, clear, scale=1 / 255), colour)
