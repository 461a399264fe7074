"""The real appliance, from its main loop to the broker, with a script in place of the camera.

    unit = unit_settings(tmp_path, broker.port)          # writes unit.yaml and room.yaml
    with running(unit, Script(hold=3)) as appliance:     # on a thread
        ...

`python -m tests.support.scripted_unit CONFIG ...` runs one as a process of its own.
"""

import argparse
import contextlib
import json
import logging
import math
import os
import random
import signal
import threading
import time
from types import SimpleNamespace

import numpy as np

from edgevision.config.unit import load_unit
from edgevision.geometry.layout import Layout
from edgevision.readings import BUILT_IN_TARGETS, Reading, Seats
from edgevision.unit.appliance import Appliance
from edgevision.unit.clock import Clock

PICTURE_SECONDS = 2


def room_of(seats=6, revision=1, **changes):
    """A room as a dict. `seats` is a count (A1 to A6, B1, ...) or the ids."""
    if isinstance(seats, int):
        seats = [f"{chr(65 + at // 6)}{at % 6 + 1}" for at in range(seats)]
    return {
        "revision": revision,
        "camera": {
            "image_size": [1920, 1080],
            "horizontal_fov": 90,
            "position": [4.0, 0.2, 2.6],
            "look_at": [4.0, 4.0, 1.2],
        },
        "seats": [
            {"id": seat, "position": [round(2 + 0.8 * (at % 6), 1), 3 + at // 6]}
            for at, seat in enumerate(seats)
        ],
        "targets": [{"id": "board", "corners": [[1.4, 0, 0.9], [6.0, 0, 2.3]]}],
    } | changes


def unit_settings(folder, port, room=6, **changes):
    """Writes and loads folder/unit.yaml. `room` is a dict, a count of seats, or None."""
    folder.mkdir(parents=True, exist_ok=True)
    settings = {
        "id": "room-101",
        "source": "/dev/video-scripted",
        "state_dir": "state",
        "clock": "system",
        "broker": {"host": "127.0.0.1", "port": port},
    }
    if room is not None:
        (folder / "room.yaml").write_text(
            json.dumps(room if isinstance(room, dict) else room_of(room))
        )
        settings["room"] = "room.yaml"
    (folder / "unit.yaml").write_text(json.dumps(settings | changes))
    return load_unit(folder / "unit.yaml")


class ScriptClock(Clock):
    """Runs `speed` times as fast as real time. Tests may change `shift` and `is_synchronised`."""

    def __init__(self, speed=1.0, start=None, is_synchronised=True):
        super().__init__("ntp")
        self.speed, self.is_synchronised = speed, is_synchronised
        self._born = time.monotonic()
        self.shift = (time.time() if start is None else start) - self._born
        self.reading = None

    def monotonic(self):
        if self.reading is not None:
            return self.reading
        return self._born + (time.monotonic() - self._born) * self.speed

    def wall(self):
        return self.monotonic() + self.shift

    def synchronised(self):
        return self.is_synchronised


class Script:
    """Both the camera and the pipeline. Each seat changes about every `hold` seconds, at random.

    `states(seconds, ids)`, if given, returns each seat's (target, smiling) instead. With a `speed`,
    the clock moves one frame at a time. After `seconds` it ends, as a video file does.
    """

    def __init__(self, hold=1.0, seconds=math.inf, fps=10, speed=1, states=None, seed=0, **clock):
        self.clock = ScriptClock(speed, **clock)
        self.problem, self.is_open, self.frames = None, False, 0
        self.image = np.zeros((9, 16), np.uint8)
        self._hold, self._seconds, self._fps, self._states = hold, seconds, fps, states
        self._random, self._room, self._began = random.Random(seed), None, None
        self._next_at = 0

    def open(self):
        self.is_open = True
        if self.clock.speed != 1:
            self.clock.reading = self.clock.monotonic()
        return self

    @property
    def finished(self):
        return self.frames >= self._seconds * self._fps

    def read(self, timeout):
        now = time.monotonic()
        self._next_at = max(self._next_at + 1 / self._fps / self.clock.speed, now - 0.05)
        if self._next_at > now:
            time.sleep(self._next_at - now)
        if self.clock.reading is not None:
            self.clock.reading += 1 / self._fps
        self.frames += 1
        if self.problem == "missing":
            return None
        return SimpleNamespace(image=self.image, seconds=self.clock.monotonic())

    def watch_aim(self, file, revision):
        pass

    def close(self):
        self.is_open, self.clock.reading = False, None

    def reset(self):
        pass

    def set_room(self, room):
        self._room, self._fits = room, None
        self._ids = tuple(seat.id for seat in room.seats if not seat.excluded)
        self._names = (*(target.id for target in room.targets), *BUILT_IN_TARGETS)
        count = len(self._ids)
        self._target, self._smiling = np.zeros(count, int), np.zeros(count, int)
        same, nowhere = np.full(count, 0.9), np.zeros((count, 3))
        self._seats = Seats(
            *(self._ids, self._names, self._target, same, self._smiling, same),
            *(np.arange(count), same * 14, same * -9, same * 40, nowhere, nowhere),
        )

    def process(self, image, seconds):
        if self._fits != image.shape:
            Layout(self._room, image.shape[::-1])
            self._fits = image.shape
        self._began = self._began or seconds
        if self._states:
            for row, (target, smiling) in enumerate(self._states(seconds - self._began, self._ids)):
                self._target[row], self._smiling[row] = self._names.index(target), smiling
        else:
            self._stir()
        return Reading(None, self._seats)

    def _stir(self):
        changes = len(self._ids) / self._hold / self._fps
        for _ in range(int(changes + self._random.random())):
            row = self._random.randrange(len(self._ids))
            if self._random.random() < 0.2:
                self._smiling[row] ^= 1
            else:  # any other target but unknown and absent
                choices = len(self._names) - 2
                step = self._random.randrange(1, choices)
                self._target[row] = (self._target[row] + step) % choices


class Slides(Script):
    """A camera for the real pipeline: it loops over a file of raw grey 1080p pictures."""

    def __init__(self, path, **options):
        super().__init__(**options)
        self._path, self._count = path, os.path.getsize(path) // (1080 * 1920)

    def read(self, timeout):
        slide, into = divmod(self.frames, round(PICTURE_SECONDS * self._fps))
        if not into:
            offset = slide % self._count * 1080 * 1920
            self.image = np.fromfile(self._path, np.uint8, 1080 * 1920, offset=offset)
            self.image = self.image.reshape(1080, 1920)
        return super().read(timeout)


def scripted(unit, script, survey=None):
    return Appliance(unit, script, script.open, survey, script.clock)


def note_what_is_made(appliance, note):
    """Calls `note(boot, message)` as each leaves the main loop, before any disk or network."""
    deliver, boot = appliance.courier.deliver, appliance.courier.outbox.boot.name

    def noting(messages):
        for message in messages:
            note(boot, message)
        deliver(messages)

    appliance.courier.deliver = noting


@contextlib.contextmanager
def running(unit, script, survey=None):
    """The appliance gains `.thread`, and `.made`: each (boot, message) so far."""
    appliance = scripted(unit, script, survey)
    appliance.made, crashes = [], []
    note_what_is_made(appliance, lambda *pair: appliance.made.append(pair))

    def run():
        try:
            appliance.run()
        except Exception as error:
            crashes.append(error)

    appliance.thread = threading.Thread(target=run, daemon=True)
    appliance.thread.start()
    try:
        yield appliance
    finally:
        appliance.stop()
        appliance.thread.join(60)
        if crashes:
            raise crashes[0]
    assert not appliance.thread.is_alive()


def played(unit, script):
    """Plays a script of limited `seconds` to its end, and returns each (boot, message) made."""
    with running(unit, script) as appliance:
        appliance.thread.join(60)
    return appliance.made


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("config")
    parser.add_argument("--made", help="appends a JSON line for each message made")
    for name, default in (("hold", 1), ("seconds", math.inf), ("fps", 10), ("speed", 1)):
        parser.add_argument(f"--{name}", type=float, default=default)
    parser.add_argument("--pictures", help="runs the real pipeline on these Slides")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO)
    unit, pace = (
        load_unit(args.config),
        {name: vars(args)[name] for name in ("seconds", "fps", "speed")},
    )
    if args.pictures:
        from edgevision.pipeline import Pipeline
        from edgevision.setup.survey import Survey
        from edgevision.vision.model import load_model

        slides, model = Slides(args.pictures, **pace), load_model()
        appliance = Appliance(unit, Pipeline(model), slides.open, Survey(model), slides.clock)
    else:
        appliance = scripted(unit, Script(args.hold, seed=random.random(), **pace))
    signal.signal(signal.SIGTERM, lambda *_: appliance.stop())
    with open(args.made or "/dev/null", "ab", buffering=0) as made:

        def note(boot, message):
            made.write(json.dumps([boot, time.time(), *message]).encode() + b"\n")

        note_what_is_made(appliance, note)
        appliance.run()


if __name__ == "__main__":
    main()
