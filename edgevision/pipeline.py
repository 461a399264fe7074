"""One frame in, heads and seats out: the same for `run`, `analyze`, `bench` and the setup page."""

import numpy as np

from edgevision.config.room import Room
from edgevision.geometry.layout import Layout
from edgevision.readings import Reading
from edgevision.seats.classroom import Classroom
from edgevision.vision.heads import HeadReader
from edgevision.vision.model import Model
from edgevision.vision.persistence import Persistence
from edgevision.vision.search import search

FIRST_FRAME_SECONDS = 0.1  # what a frame with none before it counts for


class Pipeline:
    """Without `prior_state`, each frame's pose alone decides its target, for comparison."""

    def __init__(
        self, model: Model, room: Room | None = None, threads: int = 1, prior_state: bool = True
    ) -> None:
        self._prior_state = prior_state
        self.reader = HeadReader(model, threads)
        self.layout: Layout | None = None
        self._room = room
        self.reset()

    def reset(self) -> None:
        """Forgets every head and state: the next frame is unrelated to the last."""
        self._classroom: Classroom | None = None
        self._seconds: float | None = None
        self._persistence = Persistence()

    def set_room(self, room: Room) -> None:
        self._room = room

    def process(self, frame: np.ndarray, seconds: float) -> Reading:
        """`frame` is grey or BGR; `seconds` is on any clock that does not go back."""
        self.reader.show(frame)
        if self._room is None:
            rows = self._persistence.keep(search(self.reader), seconds)
            self.reader.read(rows)
            return Reading(self.reader.report(rows), None)
        classroom = self._classroom_for(self._room, (frame.shape[1], frame.shape[0]))
        elapsed = (
            FIRST_FRAME_SECONDS if self._seconds is None else max(seconds - self._seconds, 1e-3)
        )
        self._seconds = seconds
        return classroom.update(self.reader, frame, seconds, elapsed)

    def _classroom_for(self, room: Room, size: tuple[int, int]) -> Classroom:
        if self.layout is None or self.layout.room is not room or self.layout.frame_size != size:
            self.layout = Layout(room, size)
        earlier = self._classroom
        if earlier is not None and earlier.layout is self.layout:
            return earlier
        self._classroom = Classroom(self.layout, self._prior_state)
        if earlier is not None:
            self._classroom.inherit(earlier)
        return self._classroom
