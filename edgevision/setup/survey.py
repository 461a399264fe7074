"""Remembers where heads have been, by searching a whole frame now and then.

The seats' own windows cannot do this: a head at a desk that has moved is outside them. Only
coordinates are kept, and only in memory.
"""

import math
import threading
from collections import deque

import numpy as np

from edgevision.config.room import Room
from edgevision.geometry.blanking import blanked, excluded_boxes
from edgevision.pipeline import Pipeline
from edgevision.setup.proposals import Proposal, places, propose, sighting_of
from edgevision.vision.model import Model

KEPT_SIGHTINGS = 360  # two hours at the slowest pace


class Survey:
    """The pause between searches starts at a fortieth of `slowest_seconds`, and grows to it."""

    def __init__(self, model: Model, slowest_seconds: float = 20) -> None:
        self._pipeline = Pipeline(model)
        self._slowest_seconds = slowest_seconds
        self._sightings: deque[np.ndarray] = deque(maxlen=KEPT_SIGHTINGS)  # in picture widths
        self._places = places([])
        self._placed_up_to: np.ndarray | None = None
        self._searches = 0
        self._last_seconds = -math.inf
        self._worker: threading.Thread | None = None

    def offer(self, image: np.ndarray, seconds: float, room: Room | None) -> None:
        """Returns at once; if a search is due, it runs on a thread of its own."""
        pause = self._slowest_seconds * min(1, (self._searches + 1) / 40)
        if seconds - self._last_seconds < pause or (self._worker and self._worker.is_alive()):
            return
        self._last_seconds = seconds
        self._searches += 1
        image = blanked(image, excluded_boxes(room))
        self._worker = threading.Thread(target=self._search, args=(image,), name="survey")
        self._worker.start()

    def places(self, width: int) -> np.ndarray:
        """Nose u, nose v and face side, in pixels of a picture this wide."""
        sightings = list(self._sightings)
        if sightings and sightings[-1] is not self._placed_up_to:
            self._places, self._placed_up_to = places(sightings), sightings[-1]
        return self._places * width

    def proposal(self, room: Room) -> Proposal:
        return propose(room, self.places(room.camera.image_size[0]))

    def _search(self, image: np.ndarray) -> None:
        self._pipeline.reset()
        sighting = sighting_of(self._pipeline.process(image, 0).heads)
        if len(sighting):
            self._sightings.append(sighting / image.shape[1])
