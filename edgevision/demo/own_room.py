"""Guesses a room from somebody's own video or camera, with nothing measured.

Seats go where heads stay. The one target, `front`, goes where those heads mostly point.
"""

import math
import sys
import time
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

import numpy as np

from edgevision import media
from edgevision.cameras import open_camera
from edgevision.config.room import Calibration, Room, Target
from edgevision.config.unit import LIVE_SOURCE
from edgevision.errors import UserError
from edgevision.geometry.camera import direction_angles
from edgevision.pipeline import Pipeline
from edgevision.readings import Heads
from edgevision.setup.proposals import new_seats, noses_at, places, sighting_of
from edgevision.vision.model import load_model

USUAL_FOV = 70
NOSE_HEIGHT = 1.2
SIGHTINGS, SIGHTING_SECONDS = 10, 0.4
FILE_SECONDS, CAMERA_SECONDS = 60, 20  # for how long heads are waited for
MOST_ASIDE, MOST_DOWN = 40, 45  # degrees that the camera is taken to be turned


def guess_room(source: str) -> Room:
    print("Looking for where heads stay...", file=sys.stderr)
    pipeline, seen, size = Pipeline(load_model(), threads=2), [], (0, 0)
    live = LIVE_SOURCE.fullmatch(source)
    with closing(_from_camera(source) if live else _from_file(Path(source))) as images:
        for image in images:
            heads, size = pipeline.process(image, 0).heads, (image.shape[1], image.shape[0])
            if len(sighting_of(heads)):
                seen.append(heads)
            if len(seen) == SIGHTINGS:
                break
    room = _room_around(seen, size) if seen else None
    if room is None:
        when = f"the first {CAMERA_SECONDS if live else FILE_SECONDS} s"
        raise UserError(f"no face stays in one place in {when}; the demo needs seated people")
    return room


def _from_file(path: Path) -> Generator[np.ndarray, None, None]:
    due = 0.0
    for picture in media.frames(path):
        if picture.fps is None:
            raise UserError(f"{path}: not a video; `edgevision analyze` reads still pictures")
        if picture.seconds > FILE_SECONDS:
            return
        if picture.seconds >= due:
            due = picture.seconds + SIGHTING_SECONDS
            yield picture.image


def _from_camera(source: str) -> Generator[np.ndarray, None, None]:
    deadline = time.monotonic() + CAMERA_SECONDS
    with closing(open_camera(source, None, 1 / SIGHTING_SECONDS, 0, ())) as camera:
        while time.monotonic() < deadline and camera.problem != "missing":
            if (frame := camera.read(0.5)) and not camera.problem:
                yield frame.image
        if camera.problem:
            raise UserError(f"the camera gives no usable picture ({camera.problem})")


def _calibration(size: tuple[int, int], aside: float, down: float, height: float) -> Calibration:
    """On the front wall, turned anticlockwise and downward by these degrees."""
    aside, down = math.radians(aside), math.radians(down)
    ahead = -math.sin(aside), math.cos(aside), height - math.tan(down)
    look_at = round(ahead[0], 2), round(ahead[1], 2), round(ahead[2], 2)
    position = 0, 0, round(height, 2)
    return Calibration(
        image_size=size, horizontal_fov=USUAL_FOV, position=position, look_at=look_at
    )


def _room_around(seen: list[Heads], size: tuple[int, int]) -> Room | None:
    found = places([sighting_of(heads) for heads in seen])
    if not len(found):
        return None
    # Turn the camera so that the usual head is level and faces the front wall, which is along -y.
    level = _calibration(size, 0, 0, NOSE_HEIGHT).solved
    facing = np.concatenate([level.facing(level.rays(h.nose), h.yaw, h.pitch) for h in seen])
    azimuth, elevation = direction_angles(-np.nanmedian(facing, 0))
    aside, down = np.clip([90 - azimuth, elevation], (-MOST_ASIDE, 0), (MOST_ASIDE, MOST_DOWN))
    turned = _calibration(size, aside, down, NOSE_HEIGHT).solved
    rise = NOSE_HEIGHT - np.median(noses_at(turned, found, NOSE_HEIGHT)[:, 2])
    calibration = _calibration(size, aside, down, float(np.clip(NOSE_HEIGHT + rise, 0, 10)))
    seats = new_seats(calibration.solved, found, NOSE_HEIGHT)
    if not seats:
        return None
    x, y = np.array([seat.position for seat in seats]).T
    reach = float(np.clip(0.3 * np.median(y), 0.15, 3))
    corners = [
        [max(x.min() - reach, -40), 0, NOSE_HEIGHT - 0.7 * reach],
        [min(x.max() + reach, 40), 0, NOSE_HEIGHT + reach],
    ]
    front = Target(id="front", corners=np.round(corners, 2).tolist())
    return Room(camera=calibration, nose_height=NOSE_HEIGHT, seats=seats, targets=[front])
