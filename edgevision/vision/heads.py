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
from edgevision.vision.evidence import calibrate
from edgevision.vision.model import Model, Stage
from edgevision.vision.plan import ReadingPlan

SMALLEST_POSED_PX, SMALLEST_SMILING_PX = 14, 17  # of the face; training has none much smaller
FACE_SEEN_ODDS = -3.0  # those odds are for a stray proposal, and this is known to be a head
MOUTH_SEEN_ODDS = -1.0
WIDEST_SMILING_YAW = 80
# A step right and down, and a growth, in face sizes; then a roll.
EITHER_SIDE = np.outer((1, -1), (0.02, -0.02, 0.04, 4))

Chain = tuple[tuple[Stage, ...], tuple[_core.Stage, ...], np.ndarray]  # with each one's seconds


class HeadReader:
    """Results are the same for any number of threads."""

    def __init__(self, model: Model, threads: int = 1) -> None:
        self.model = model
        self.clear_seconds()
        self.plan = ReadingPlan(model.read)
        self._readers = [_core.Reader() for _ in range(threads)]
        self._pool = ThreadPoolExecutor(max(1, threads - 1))

    def clear_seconds(self) -> None:
        self._scan_seconds = self._follow_seconds = 0.0
        self._chains: dict[tuple[int, ...], Chain] = {}

    def seconds(self) -> dict[str, float]:
        """Spent so far in following, and in each stage."""
        spent = {"follow": self._follow_seconds} | {stage.name: 0.0 for stage in self.model.stages}
        spent[self.model.scan.name] = self._scan_seconds
        for stages, _, times in self._chains.values():
            for stage, seconds in zip(stages, times.tolist(), strict=True):
                spent[stage.name] += seconds
        return spent

    def show(self, frame: np.ndarray) -> None:
        if max(frame.shape[:2]) > _core.LARGEST_SIDE:
            raise UserError(f"a frame's sides may be {_core.LARGEST_SIDE} pixels at most")
        if frame.strides[1] != frame[0, 0].size or frame.strides[-1] != 1:
            frame = np.ascontiguousarray(frame)
        for reader in self._readers:
            reader.show(frame)
        self.size = frame.shape[1], frame.shape[0]

    def propose(self, windows: np.ndarray, haste: float = 0) -> np.ndarray:
        """A window is the left, top, right and bottom of a head's centre, then its sizes."""
        start, scan = time.perf_counter(), self.model.scan
        found = np.concatenate(
            self._shared(lambda r, part: r.scan(scan.core, part, haste), windows, 1)
        )
        rows = f.placed(found[:, :2], found[:, 2])
        rows[:, f.HEAD_ODDS] = found[:, 3]
        self._scan_seconds += time.perf_counter() - start
        return rows

    def find(self, rows: np.ndarray) -> None:
        """Moves each row onto the nearest head, and gives the odds that it is one."""
        self.run(self.model.find, rows)
        calibrate(self.model, rows)

    def read(self, rows: np.ndarray) -> None:
        """The mean of two readings from either side, which errs less than one from the middle."""
        both = np.array([rows, rows])
        both[..., f.FACE] += EITHER_SIDE[:, None, :2] * rows[:, f.FACE_SIZE, None]
        both[..., f.FACE_SIZE] *= 1 + EITHER_SIDE[:, 2:3]
        both[..., f.ROLL] += EITHER_SIDE[:, 3:]
        self.run(self.model.read, both.reshape(-1, rows.shape[1]))
        rows[:] = (both[0] + both[1]) / 2

    def glimpse(self, rows: np.ndarray) -> np.ndarray:
        start, glimpses = time.perf_counter(), f.no_glimpses(len(rows))
        self._readers[0].glimpse(rows, glimpses)
        self._follow_seconds += time.perf_counter() - start
        return glimpses

    def follow(self, rows: np.ndarray, glimpses: np.ndarray) -> np.ndarray:
        """Moves each row along with its glimpse, and returns how much its picture has changed."""
        start, changes = time.perf_counter(), np.empty(len(rows), np.float32)
        self._readers[0].follow(rows, glimpses, changes)
        self._follow_seconds += time.perf_counter() - start
        return changes

    def read_again(self, rows: np.ndarray, found: np.ndarray) -> None:
        """Reads rows that were read before, but for those at `found`, which need every stage."""
        if not len(found):
            self.run(self.plan.every_frame, rows)
            return
        for lasting, stages in self.plan.runs:
            some = rows[found] if lasting else rows
            self.run(stages, some)
            if lasting:
                rows[found] = some

    def faces(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows' fields as doubles, and their smiles. Leaves out what cannot be read."""
        fields = rows.T.astype(float, order="C")
        size = fields[f.FACE_SIZE]
        unread = (size < SMALLEST_POSED_PX) | (fields[f.FACE_ODDS] < FACE_SEEN_ODDS)
        if np.count_nonzero(unread):
            fields[f.OF_FACE[:, None] & unread] = np.nan
        scale, shift = self.model.smile_calibration
        smile = f.probability(scale * fields[f.SMILE_ODDS] + shift)
        hidden = (fields[f.MOUTH_ODDS] < MOUTH_SEEN_ODDS) | (size < SMALLEST_SMILING_PX)
        smile[hidden | (abs(fields[f.YAW]) > WIDEST_SMILING_YAW)] = np.nan
        return fields, smile

    def report(self, rows: np.ndarray) -> Heads:
        fields, smile = self.faces(rows)
        rows = fields.T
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
        key = tuple(map(id, stages))
        if key not in self._chains:
            self._chains[key] = stages, tuple(s.core for s in stages), np.zeros(len(stages))
        _, cores, spent = self._chains[key]
        first = self._readers[0]
        if len(self._readers) == 1:
            first.run(cores, rows, None, False, spent)
        else:  # the time is this thread's
            self._shared(
                lambda r, part: r.run(cores, part, seconds=spent if r is first else None), rows, 4
            )

    def _shared(self, work: Callable[..., Any], rows: np.ndarray, least: int) -> list[Any]:
        """Gives each thread a run of at least `least` rows, and does the first run on this one."""
        first, *others = self._readers[: max(1, len(rows) // least)]
        if not others:
            return [work(first, rows)]
        own, *parts = np.array_split(rows, 1 + len(others))
        futures = [self._pool.submit(work, *job) for job in zip(others, parts, strict=True)]
        return [work(first, own), *(future.result() for future in futures)]
