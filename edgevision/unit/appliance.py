"""The main loop: camera to pipeline to events to the courier."""

from __future__ import annotations

import json
import logging
import math
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from edgevision import notify
from edgevision.config.room import Room
from edgevision.config.unit import Unit
from edgevision.delivery import topics
from edgevision.delivery.courier import Courier
from edgevision.errors import UserError
from edgevision.events import EventMaker, Fields, rfc3339, to_json, unreadable
from edgevision.readings import Seats
from edgevision.setup.hatch import Hatch
from edgevision.unit.calibration import Calibration
from edgevision.unit.clock import Clock
from edgevision.unit.health import SeatHealth, versions
from edgevision.unit.pace import Pace
from edgevision.unit.retention import Retention
from edgevision.unit.state_dir import claim

if TYPE_CHECKING:
    from edgevision.cameras import Camera, Frame
    from edgevision.pipeline import Pipeline
    from edgevision.setup.survey import Survey

TURN_SECONDS = 0.25
STOP_SECONDS = 3  # to deliver what a stop closes; the rest waits for the next start
CLOSED, STARTING, OK = "closed", "starting", "ok"

log = logging.getLogger(__name__)


class Appliance:
    """`pipeline` starts without a room. `open_camera` is called each time the schedule opens."""

    def __init__(
        self,
        unit: Unit,
        pipeline: Pipeline,
        open_camera: Callable[[], Camera],
        survey: Survey | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._unit, self._pipeline, self._open_camera = unit, pipeline, open_camera
        self._survey = survey if unit.privacy.level == "seats" else None
        self._clock = clock or Clock(unit.clock)
        if not self._clock.check():
            log.warning("the clock is not set yet; events will wait until it is")
        self._started = self._clock.monotonic()
        self._release_state_dir = claim(unit.state_dir)
        self._calibration = Calibration(unit)
        self.courier = Courier(
            unit,
            {topics.ROOM_SET: self._set_room, topics.ROOM_PROPOSE: self._propose},
            self._describe,
            Retention(unit.privacy, self._calibration.room, self._clock).enforce,
        )
        self._hatch = Hatch(unit.state_dir, lambda: self._calibration.room, self._set_room)
        self._events = EventMaker(unit.privacy.level, unit.privacy.smiles, self._clock.offset_ms)
        self._pace, self._seat_health = Pace(unit.capture.fps), SeatHealth()
        self._camera: Camera | None = None
        self._room: Room | None = None
        self._unseen = unreadable(())
        self._view = STARTING
        self._mismatch: str | None = None  # why the room does not fit the camera's frames
        self._tracking = self._stopping = False
        self._told: object = None
        self._review_at = 0.0

    def stop(self) -> None:
        """Safe in a signal handler, or on another thread."""
        self._stopping = True

    def run(self) -> None:
        """Returns after `stop`, or once a video file has played and its events are delivered."""
        try:
            self._follow_clock_and_schedule()
            self.courier.start()
            notify.ready()
            while not (self._stopping or (self._camera and self._camera.finished)):
                frame = self._next_frame()
                self._follow_clock_and_schedule()
                self._follow_calibration()
                if self._camera:
                    self._watch(self._camera, frame)
                self._review()
        except BaseException:
            self.stop()
            raise
        finally:
            self._shut_down()
        if self.courier.crash:
            raise self.courier.crash

    def _next_frame(self) -> Frame | None:
        early = self._pace.next_frame_at - self._clock.monotonic()
        if self._camera is None or early > TURN_SECONDS:
            time.sleep(TURN_SECONDS)
            return None
        if early > 0:
            time.sleep(early)
        return self._camera.read(TURN_SECONDS)

    def _follow_clock_and_schedule(self) -> None:
        was_set = self._clock.offset_ms is not None
        if self._clock.check() and (offset_ms := self._clock.offset_ms) is not None:
            self.courier.deliver(self._events.set_clock(offset_ms, self._clock.monotonic()))
            if not was_set:
                log.info("the clock is set")
                self.courier.set_times(offset_ms)
        schedule, now_ms = self._unit.privacy.schedule, self._clock.now_ms()
        if schedule is None or (now_ms is not None and schedule.is_open(now_ms)):
            if self._camera is None:
                self._camera, self._view, self._room = self._open_camera(), STARTING, None
        elif self._view != CLOSED:
            log.info("the camera is closed by the schedule")
            minute_began = self._clock.monotonic() - (now_ms or 0) % 60_000 / 1000
            self.courier.deliver(self._events.close(minute_began, "schedule"))
            self._hatch.show(None, "the schedule keeps the camera closed")
            self._close_camera()

    def _follow_calibration(self) -> None:
        room = self._calibration.room
        if room and room is not self._room and self._camera:
            self._room, self._mismatch = room, None
            self._unseen = unreadable(tuple(seat.id for seat in room.seats if not seat.excluded))
            self.courier.keep_room(room.revision, room.to_json())
            self._camera.watch_aim(self._unit.state_dir / "aim.json", room.revision)
            self._pipeline.set_room(room)

    def _watch(self, camera: Camera, frame: Frame | None) -> None:
        problem, seats, now = camera.problem, None, self._clock.monotonic()
        if frame:
            self._calibration.frame_size = frame.image.shape[1], frame.image.shape[0]
            self._hatch.show(frame.image)
        elif problem in ("missing", "stalled"):
            self._hatch.show(None, f"the camera is {problem}")
        if frame or problem:
            self._view = problem or OK
        if self._room is None:
            return
        if frame and not problem:
            seats = self._read(frame, self._room)
        if frame and seats:
            messages = self._events.update(seats, frame.seconds, self._room.revision)
            self._pace.count(now, self._clock.monotonic())
        elif frame or problem:
            seats, self._tracking = self._unseen, False
            messages = self._events.update(seats, now, self._room.revision)
        else:
            messages = self._events.tick(now)
        self.courier.deliver(messages)
        if seats and (now >= self._review_at or messages):
            self._seat_health.sample(seats, self._events.last_seats)

    def _read(self, frame: Frame, room: Room) -> Seats | None:
        """A live unit whose room does not fit its frames waits for a room that does."""
        if not self._tracking:
            self._pipeline.reset()
        try:
            seats = self._pipeline.process(frame.image, frame.seconds).seats
        except UserError as error:
            if self._unit.plays_a_file:
                raise
            if self._mismatch != str(error):
                log.error("%s", error)
            self._mismatch = str(error)
            return None
        self._tracking, self._mismatch = True, None
        if self._survey:
            # It copies the frames that it searches. Green is near enough grey, at a third the size.
            plane = frame.image[..., 1] if frame.image.ndim == 3 else frame.image
            self._survey.offer(plane, frame.seconds, room)
        return seats

    def _review(self) -> None:
        now = self._clock.monotonic()
        if now >= self._review_at:
            self._review_at = now + 1
            self._pace.review(now)
            notify.watchdog()
            if not self.courier.is_alive():
                self.stop()
        state = (self._view, self._mismatch, self._clock.offset_ms, self._pace.limited_by)
        if state != self._told:
            self._told = state
            self.courier.announce()

    def _close_camera(self) -> None:
        camera, self._camera, self._view, self._tracking = self._camera, None, CLOSED, False
        if camera:
            camera.close()

    def _shut_down(self) -> None:
        notify.stopping()
        self._hatch.close()
        self.courier.deliver(self._events.close(self._clock.monotonic(), "stop"))
        self.courier.finish(STOP_SECONDS if self._stopping else math.inf)
        self._close_camera()
        if not (self._stopping or self.courier.link.connected):
            log.info("the video has ended; waiting for the broker (Ctrl-C keeps the events queued)")
        while self.courier.is_alive():
            if self._stopping:
                self.courier.finish(STOP_SECONDS)
            notify.watchdog()
            self.courier.join(TURN_SECONDS)
        self._release_state_dir()

    # The rest runs on the courier's thread, or the hatch's.

    def _set_room(self, payload: bytes) -> Fields:
        result = self._calibration.offer(payload)
        if result["accepted"]:
            self.courier.announce()
        self.courier.post(topics.ROOM_RESULT, result, retain=True)
        return result

    def _propose(self, request: bytes) -> None:
        room = self._calibration.room
        answer: Fields = {"request": request[:64].decode(errors="replace")}
        try:
            if self._survey is None:
                raise UserError("at privacy level `room`, the unit does not tell where heads are")
            if room is None:
                raise UserError("the unit has no calibration yet")
            proposal = self._survey.proposal(room)
            answer |= {"room": json.loads(proposal.room.to_json()), "notes": proposal.notes}
        except UserError as error:
            answer["error"] = str(error)
        self.courier.post(topics.ROOM_PROPOSED, answer)

    def _describe(self) -> dict[str, str]:
        room, pace, privacy = self._calibration.room, self._pace, self._unit.privacy
        health = {
            "unit": self._unit.id,
            "time": rfc3339(self._clock.now_ms()),
            "uptime_seconds": round(self._clock.monotonic() - self._started),
            "versions": versions(),
            "camera": self._view,
            "clock": "unset" if self._clock.offset_ms is None else OK,
            "calibration": "missing" if room is None else "mismatch" if self._mismatch else OK,
            "calibration_problem": self._mismatch or self._calibration.problem,
            "revision": room and room.revision,
            "privacy": {"level": privacy.level, "smiles": privacy.smiles},
            "fps": pace.fps,
            "fps_wanted": pace.wanted_fps,
            "fps_limited_by": pace.limited_by,
            "ms_per_frame": pace.ms_per_frame,
            "temperature": pace.celsius,
            **self.courier.health(),
        }
        if privacy.level == "seats":
            health["seats"] = self._seat_health.report if self._view != CLOSED else {}
        active = {topics.ROOM_ACTIVE: room.to_json()} if room else {}
        return active | {topics.HEALTH: to_json(health)}
