"""Runs a model's stages on a frame: propose places, find heads there, and read each one."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from edgevision import _core
from edgevision.errors import UserError
from edgevision.readings import Heads
from edgevision.vision import fields as f
from edgevision.vision.model import Model, Stage
from edgevision.vision.plan import ReadingPlan
from edgevision.vision.search import calibrate

SMALLEST_POSED_PX, SMALLEST_SMILING_PX = 14, 17  # of the face; training has none much smaller
FACE_SEEN_ODDS = -3.0  # those odds are for a stray proposal, and this is known to be a head
MOUTH_SEEN_ODDS = -1.0
WIDEST_SMILING_YAW = 80
FOLLOW = "follow"  # beside the stages' names, in `seconds`


class HeadReader:
    """Results are the same for any number of threads."""

    def __init__(self, model: Model, threads: int = 1) -> None:
        self.model = model
        self.clear_seconds()
        self.plan = ReadingPlan(model.read)
        self._readers = [_core.Reader() for _ in range(threads)]
        self._pool = ThreadPoolExecutor(max(1, threads - 1))

    def clear_seconds(self) -> None:
        self.seconds = {FOLLOW: 0.0} | {s.name: 0.0 for s in self.model.stages if s}  # spent so far

    def show(self, frame: np.ndarray) -> None:
        if max(frame.shape[:2]) > _core.LARGEST_SIDE:
            raise UserError(f"a frame's sides may be {_core.LARGEST_SIDE} pixels at most")
        if frame.strides[1] != frame[0, 0].size or frame.strides[-1] != 1:
            frame = np.ascontiguousarray(frame)
        for reader in self._readers:
            reader.show(frame)
        self.size = frame.shape[1], frame.shape[0]

    def propose(self, windows: np.ndarray) -> np.ndarray:
        """A window is the left, top, right and bottom of a head's centre, then its sizes."""
        start, scan = time.perf_counter(), self.model.scan
        found = np.concatenate(self._shared(lambda r, part: r.scan(scan.core, part), windows, 1))
        rows = f.placed(found[:, :2], found[:, 2])
        rows[:, f.HEAD_ODDS] = found[:, 3]
        self.seconds[scan.name] += time.perf_counter() - start
        return rows

    def find(self, rows: np.ndarray) -> None:
        """Moves each row onto the nearest head, and gives the odds that it is one."""
        self.run(self.model.find, rows)
        calibrate(self.model, rows)

    def read(self, rows: np.ndarray) -> None:
        self.run(self.model.read, rows)

    def glimpse(self, rows: np.ndarray) -> np.ndarray:
        start, glimpses = time.perf_counter(), f.no_glimpses(len(rows))
        self._readers[0].glimpse(rows, glimpses)
        self.seconds[FOLLOW] += time.perf_counter() - start
        return glimpses

    def follow(self, rows: np.ndarray, glimpses: np.ndarray) -> np.ndarray:
        """Moves each row along with its glimpse, and returns how much its picture has changed."""
        start, changes = time.perf_counter(), np.empty(len(rows), np.float32)
        self._readers[0].follow(rows, glimpses, changes)
        self.seconds[FOLLOW] += time.perf_counter() - start
        return changes

    def read_again(self, followed: np.ndarray, found: np.ndarray | None = None) -> np.ndarray:
        """Reads a copy of rows that have been read before, but for those at the indices `found`.

        What lasts is read only of those, and is kept in `followed`.
        """
        rows = followed.copy()
        if found is None or not len(found):
            self.run(self.plan.every_frame, rows)
            return rows
        for lasting, stages in self.plan.runs:
            some = rows[found] if lasting else rows
            self.run(stages, some)
            if lasting:
                rows[found] = some
        np.copyto(followed, rows, where=self.plan.lasting)
        return rows

    def report(self, rows: np.ndarray) -> Heads:
        """Leaves out what cannot be read."""
        rows = rows.astype(float)
        unread = (rows[:, f.FACE_SIZE] < SMALLEST_POSED_PX) | (
            rows[:, f.FACE_ODDS] < FACE_SEEN_ODDS
        )
        rows[unread[:, None] & f.OF_FACE] = np.nan
        scale, shift = self.model.smile_calibration
        smile = f.probability(scale * rows[:, f.SMILE_ODDS] + shift)
        hidden = (rows[:, f.MOUTH_ODDS] < MOUTH_SEEN_ODDS) | (
            abs(rows[:, f.YAW]) > WIDEST_SMILING_YAW
        )
        smile[hidden | ~(rows[:, f.FACE_SIZE] >= SMALLEST_SMILING_PX)] = np.nan
        half = rows[:, f.HEAD_SIZE, None] * f.HALF_HEAD
        ellipse = rows[:, f.ELLIPSE_FIELDS]
        ellipse[np.isnan(ellipse[:, 4]), 4] = 0
        return Heads(
            box=np.concatenate([rows[:, f.HEAD] - half, 2 * half], axis=1),
            score=f.probability(rows[:, f.HEAD_ODDS]),
            ellipse=ellipse,
            nose=rows[:, f.NOSE],
            face_px=rows[:, f.FACE_SIZE],
            yaw=rows[:, f.YAW],
            pitch=rows[:, f.PITCH],
            roll=rows[:, f.ROLL],
            smile=smile,
        )

    def run(self, stages: tuple[Stage, ...], rows: np.ndarray) -> None:
        cores = [stage.core for stage in stages]
        spent = self._shared(lambda reader, part: reader.run(cores, part), rows, 4)[0]
        for stage, seconds in zip(stages, spent, strict=True):
            self.seconds[stage.name] += seconds

    def _shared(self, work: Callable[..., Any], rows: np.ndarray, least: int) -> list[Any]:
        """Gives each thread a run of at least `least` rows, and does the first run on this one."""
        first, *others = self._readers[: max(1, len(rows) // least)]
        if not others:
            return [work(first, rows)]
        own, *parts = np.array_split(rows, 1 + len(others))
        futures = [self._pool.submit(work, *job) for job in zip(others, parts, strict=True)]
        return [work(first, own), *(future.result() for future in futures)]
