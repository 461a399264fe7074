"""Keeps a source open on a thread of its own, and hands over only its newest frame."""

import contextlib
import logging
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgevision.cameras.aim import AimWatch
from edgevision.cameras.framing import Framing
from edgevision.cameras.opencv import VideoFile
from edgevision.cameras.source import TIMEOUT_SECONDS, Source
from edgevision.cameras.view import View

log = logging.getLogger(__name__)

STALL_SECONDS = 2.0
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 15.0
LAST_THAW_SECONDS = 600.0
HUNG_SECONDS = 90.0


@dataclass(frozen=True)
class Frame:
    image: np.ndarray  # grey or BGR, upright, with the masks blanked
    seconds: float  # when it arrived, on the monotonic clock
    problem: str | None = None  # dark, covered, frozen or moved: fit to show, but not to analyse


class Camera:
    def __init__(
        self, source: Callable[[], Source] | VideoFile, fps: float, framing: Framing
    ) -> None:
        self._period, self._framing, self._view = 1 / fps, framing, View(framing)
        self._live = not isinstance(source, VideoFile)
        self._closing = threading.Event()
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._ended = False
        self._crash: Exception | None = None
        self._outage: str | None = None  # why no frames are coming
        self._view_problem: str | None = None  # of the frame that was read last
        self._due = -math.inf
        self._alive_at = time.monotonic()
        self._frame_at: float | None = None
        self._video_start: float | None = None
        self._thread = threading.Thread(target=self._run, args=[source], name="camera", daemon=True)
        self._thread.start()

    def read(self, timeout: float) -> Frame | None:
        """The newest frame not yet read, or None if none comes in time."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._ended, timeout)
            frame, self._newest = self._newest, None
            if frame and not self._live and self._video_start is None:
                self._video_start = time.monotonic()
                frame = replace(frame, seconds=self._video_start)
            self._changed.notify_all()
        if frame:
            self._view_problem = frame.problem
        elif self._crash:
            raise self._crash
        elif self._live and not self._ended and time.monotonic() - self._alive_at > HUNG_SECONDS:
            raise OSError("the camera's driver has hung; only a restart can free it")
        return frame

    @property
    def problem(self) -> str | None:
        """Why there is no usable view: missing, stalled, frozen, dark, covered or moved."""
        if self._outage:
            return self._outage
        patience = max(STALL_SECONDS, 3 * self._period)
        if self._live and self._frame_at and time.monotonic() - self._frame_at > patience:
            return "stalled"
        return self._view_problem

    @property
    def finished(self) -> bool:
        """A video file has played to its end, and its last frame has been read."""
        return self._ended and not self._newest and not self._crash

    def watch_aim(self, file: Path, revision: int) -> None:
        """Reports `moved` when the view is no longer the one first seen under this calibration.

        Call it after opening and with each new room. `file` carries the knowledge over restarts.
        """
        self._view.aim = AimWatch(file, revision)

    def close(self) -> None:
        with self._changed:
            self._closing.set()
            self._changed.notify_all()
        self._thread.join(3 * TIMEOUT_SECONDS)
        self._newest = None

    def _run(self, source: Callable[[], Source] | VideoFile) -> None:
        try:
            if isinstance(source, VideoFile):
                with contextlib.closing(source):
                    self._play(source)
            else:
                self._keep_open(source)
        except Exception as error:
            self._crash = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _play(self, video: VideoFile) -> None:
        # The video's clock starts when its first frame is read, however long start-up takes.
        self._wanted(0.0)
        self._offer(video, time.monotonic())
        with self._changed:
            self._changed.wait_for(lambda: self._video_start or self._closing.is_set())
        start = self._video_start or 0.0
        while video.advance():
            if self._wanted(video.seconds):
                if self._closing.wait(start + video.seconds - time.monotonic()):
                    return
                self._offer(video, start + video.seconds)
        self._closing.wait(start + video.seconds - time.monotonic())

    def _keep_open(self, open_source: Callable[[], Source]) -> None:
        retry_seconds, thaw_seconds, logged = FIRST_RETRY_SECONDS, 0.0, ""
        while not self._closing.is_set():
            opened_at = self._alive_at = time.monotonic()
            try:
                with contextlib.closing(open_source()) as source:
                    thaw_seconds = self._stream(source, thaw_seconds)
            except Exception as error:  # drivers raise all sorts, and the cure is the same
                had_frames = self._frame_at is not None and self._frame_at > opened_at
                self._outage = "stalled" if had_frames else "missing"
                if had_frames and self._alive_at - opened_at > LAST_RETRY_SECONDS:
                    retry_seconds, logged = FIRST_RETRY_SECONDS, ""
                if str(error) != logged:
                    logged = str(error)
                    log.warning("The camera is %s: %s. Trying again.", self._outage, error)
                self._closing.wait(retry_seconds)
                retry_seconds = min(2 * retry_seconds, LAST_RETRY_SECONDS)

    def _stream(self, source: Source, thaw_seconds: float) -> float:
        """Passes frames on. Returns, with a longer `thaw_seconds`, when the source has frozen.

        A frozen source stays open for that long before it is reopened, in case it recovers.
        """
        opened_at = time.monotonic()
        while not self._closing.is_set():
            source.wait()
            now = self._alive_at = time.monotonic()
            if not self._wanted(now):
                continue
            self._offer(source, now)
            if self._view.still_seconds < source.frozen_seconds:
                if now - opened_at > 2 * source.frozen_seconds:
                    thaw_seconds = 0.0
            elif now - opened_at >= thaw_seconds:
                log.warning("The camera repeats one picture. Reopening it.")
                break
        return min(max(2 * thaw_seconds, source.frozen_seconds), LAST_THAW_SECONDS)

    def _wanted(self, seconds: float) -> bool:
        """Thins a faster source to the frame rate, without losing a frame to jitter."""
        if seconds < self._due - 0.3 * self._period:
            return False
        in_step = seconds < self._due + 0.7 * self._period
        self._due = (self._due if in_step else seconds) + self._period
        return True

    def _offer(self, source: Source, seconds: float) -> None:
        image = self._framing.apply(source.take())
        frame = Frame(image, seconds, self._view.judge(image, seconds, source.frozen_seconds))
        with self._changed:
            self._newest, self._frame_at, self._outage = frame, seconds, None
            self._changed.notify_all()
