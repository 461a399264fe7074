"""Runs the unit's own pipeline on the site's pictures, with the draft as its room."""

import time
from collections import deque
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from edgevision.config.room import Room
from edgevision.errors import UserError
from edgevision.overlay import pointer_tips, target_colour, target_slices
from edgevision.pipeline import Pipeline
from edgevision.readings import Reading
from edgevision.setup.aim import AimCheck
from edgevision.setup.sites import Site
from edgevision.setup.survey import Survey
from edgevision.vision.model import Model

FRAME_SECONDS = 0.1
SURVEY_SECONDS = 5
REREAD_SECONDS = 1
JUDGED_FRAMES = 100  # a seat's readable share is over this many, once there are a third of them


@dataclass(frozen=True)
class View:
    image: np.ndarray | None = None  # excluded seats are not yet blanked
    problem: str | None = None
    seats: tuple[dict[str, Any], ...] = ()
    slices: tuple[dict[str, Any], ...] = ()


class Live:
    """Other threads set `room`, `saved_room` and `aim`, and read `view`."""

    def __init__(self, site: Site, model: Model) -> None:
        self.room: Room | None = None
        self.saved_room = site.room()
        self.aim: AimCheck | None = None
        self.view = View(problem="waiting for the first picture")
        self.survey = Survey(model, SURVEY_SECONDS)
        self._site, self._model = site, model
        self._reread_at = 0.0
        self._pipeline: Pipeline | None = None
        self._pipeline_room: Room | None = None
        self._read: deque[np.ndarray] = deque(maxlen=JUDGED_FRAMES)

    def step(self) -> float:
        """Looks at one picture. Returns the seconds until the next is due."""
        seconds = time.monotonic()
        try:
            if seconds > self._reread_at:  # a seat may be excluded from the office meanwhile
                self.saved_room, self._reread_at = self._site.room(), seconds + REREAD_SECONDS
            image = self._site.picture()
            self.survey.offer(image, seconds, self.saved_room)
            self.view = self._look(image, seconds)
        except UserError as error:
            self.view, self.aim = View(problem=str(error)), None
        return max(0, seconds + FRAME_SECONDS - time.monotonic())

    def _look(self, image: np.ndarray, seconds: float) -> View:
        room, aim = self.room, self.aim
        if room is None:
            return View(image)
        if self._pipeline is None:
            self._pipeline = Pipeline(self._model, room)
        if room is not self._pipeline_room:
            self._pipeline.set_room(room)
            self._pipeline_room = room
            self._read.clear()
        reading = self._pipeline.process(image, seconds)
        assert reading.seats
        if aim and not aim.is_done and aim.room is room:
            aim.add(reading.seats, seconds)
        self._read.append(np.isfinite(reading.seats.yaw))
        shares = np.mean(self._read, 0) * (1 if 3 * len(self._read) > JUDGED_FRAMES else np.nan)
        seats = _seat_states(reading, shares, room.camera.image_size[0] / image.shape[1])
        return View(image, None, seats, tuple(map(asdict, target_slices(reading.seats))))


def _seat_states(reading: Reading, shares: np.ndarray, scale: float) -> tuple[dict[str, Any], ...]:
    """`scale` turns the frame's pixels into the draft's."""
    heads, seats = reading.heads, reading.seats
    assert seats
    tips = pointer_tips(heads)
    states = []
    for index, (seat, head) in enumerate(zip(seats.ids, seats.head, strict=True)):
        state = {
            "id": seat,
            "target": seats.target_names[seats.target[index]],
            "colour": target_colour(seats.target_names, seats.target[index]),
            "smiling": seats.smiling[index] == 1,
            "readable": shares[index],
        }
        if head >= 0:
            state["ellipse"] = heads.ellipse[head] * (scale, scale, scale, scale, 1)
            state["pointer"] = np.array([heads.nose[head], tips[head]]) * scale
            state["ray"] = [seats.nose_position[index], seats.facing[index]]
        states.append(state)
    return tuple(states)
