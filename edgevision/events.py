"""Turns each frame's seats into attention events, smile events and summaries.

Durations come from the monotonic clock, in whole milliseconds, so that they add up exactly.
"""

import json
import math
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from edgevision.readings import ABSENT, BUILT_IN_TARGETS, UNKNOWN, Seats

ATTENTION, SMILE, SUMMARY = "attention", "smile", "summary"
SUMMARY_MS = 10_000
FEWEST_SEATS_IN_TOTALS = 5
SMILING = {1: True, 0: False, -1: None}
EPOCH = datetime(1970, 1, 1)

Fields = dict[str, Any]
to_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


class Message(NamedTuple):
    """An event or a summary, without the unit and the boot that all its neighbours share."""

    seq: int
    kind: str
    seat: str | None
    uptime_ms: int
    time_ms: int | None  # Unix time; None while the clock is not set
    revision: int
    body: str  # the kind's own fields, as a JSON object; a summary's begin with its seconds


def rfc3339(time_ms: int | None) -> str | None:
    if time_ms is None:
        return None
    return (EPOCH + timedelta(milliseconds=time_ms)).isoformat(timespec="milliseconds") + "Z"


def serialise(message: Message, unit: str, boot: str) -> str:
    """The payload that subscribers receive."""
    time_ms = message.time_ms
    head = {
        "unit": unit,
        "time": rfc3339(time_ms),
        "revision": message.revision,
        "boot": boot,
        "seq": message.seq,
    }
    if message.kind == SUMMARY:
        length_ms = round(float(message.body[len('{"seconds":') : message.body.index(",")]) * 1000)
        head["start"] = rfc3339(None if time_ms is None else time_ms - length_ms)
    else:
        head["seat"] = message.seat
    return f"{to_json(head)[:-1]},{message.body[1:]}"


def with_totals(summary: Fields) -> Fields:
    """Works a summary's totals out from its seats."""
    seats = summary["seats"].values()
    by_target = dict.fromkeys(summary["seat_seconds"], 0.0)
    for seat in seats:
        for target, seconds in seat["seat_seconds"].items():
            by_target[target] = by_target.get(target, 0) + seconds
    totals = {
        key: round(sum(seat.get(key) or 0 for seat in seats), 3)
        for key in ("smile_seconds", "mouth_seconds")
        if summary.get(key) is not None
    }
    rounded = {target: round(seconds, 3) for target, seconds in by_target.items()}
    return summary | totals | {"seat_seconds": rounded}


def without_seats(summary: Fields, unwanted: Callable[[str], bool]) -> Fields:
    """The totals change too, or subtraction would give the seats back."""
    seats = summary.get("seats") or {}
    others = {name: seat for name, seat in seats.items() if not unwanted(name)}
    return summary if len(others) == len(seats) else with_totals(summary | {"seats": others})


def readable_seconds(seat_seconds: dict[str, float]) -> float:
    return sum(value for target, value in seat_seconds.items() if target not in (UNKNOWN, ABSENT))


def redact(kind: str, fields: Fields, level: str, smiles: bool) -> Fields | None:
    """What may leave the unit of a message, under these privacy settings."""
    if kind != SUMMARY:
        return fields if level == "seats" and (smiles or kind == ATTENTION) else None
    fields = dict(fields)
    no_smiles = {"smile_seconds": None, "mouth_seconds": None}
    if level == "room" and fields.pop("seats", None) is not None:
        enough_seconds = FEWEST_SEATS_IN_TOTALS * fields["seconds"] - 0.0005
        if readable_seconds(fields["seat_seconds"]) < enough_seconds:
            fields |= no_smiles | {"seat_seconds": None}
        elif (fields["mouth_seconds"] or 0) < enough_seconds:
            fields |= no_smiles
    if not smiles:
        fields |= no_smiles
        if "seats" in fields:
            fields["seats"] = {
                name: seat | no_smiles | {"smiling": None} for name, seat in fields["seats"].items()
            }
    return fields


def unreadable(ids: tuple[str, ...]) -> Seats:
    """The seats as they are while the camera has no view."""
    nothing, none = np.full(len(ids), np.nan), np.full(len(ids), -1)
    nowhere = np.full((len(ids), 3), np.nan)
    target = np.full(len(ids), BUILT_IN_TARGETS.index(UNKNOWN))
    return Seats(
        ids, BUILT_IN_TARGETS, target, nothing, none, nothing, none, *[nothing] * 3, *[nowhere] * 2
    )


def number(value: float, digits: int) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


class SeatState:
    """One seat's state, since when it has held, and its time since the last summary."""

    def __init__(self, now_ms: int) -> None:
        self.target: str | None = None
        self.smiling: bool | None = None
        self.target_since_ms = self.smile_since_ms = self.counted_ms = now_ms
        self.target_ms: dict[str | None, int] = {}
        self.smile_ms = self.mouth_ms = 0

    def count(self, now_ms: int) -> None:
        if elapsed_ms := now_ms - self.counted_ms:
            self.target_ms[self.target] = self.target_ms.get(self.target, 0) + elapsed_ms
            self.smile_ms += elapsed_ms * bool(self.smiling)
            self.mouth_ms += elapsed_ms * (self.smiling is not None)
            self.counted_ms = now_ms

    def summarise(self, now_ms: int) -> Fields:
        self.count(now_ms)
        fields = {
            "seat_seconds": {target: ms / 1000 for target, ms in self.target_ms.items()},
            "smile_seconds": self.smile_ms / 1000,
            "mouth_seconds": self.mouth_ms / 1000,
            "target": self.target,
            "smiling": self.smiling,
        }
        self.target_ms.clear()
        self.smile_ms = self.mouth_ms = 0
        return fields


class EventMaker:
    """Call `update` on every frame and `close` when watching ends; each returns new messages."""

    def __init__(self, level: str = "seats", smiles: bool = True, offset_ms: int | None = 0):
        self.last_seats: dict[str, Fields] = {}  # the latest summary's, for `health`
        self._level, self._smiles = level, smiles
        self._offset_ms = offset_ms  # Unix time less monotonic time
        self._seq = self._now_ms = self._start_ms = self._revision = 0
        self._due_ms = math.inf
        self._states: dict[str, SeatState] = {}
        self._seats: Seats | None = None
        self._targets = self._smilings = b""
        self._out: list[Message] = []

    def update(self, seats: Seats, seconds: float, revision: int = 0) -> list[Message]:
        self._advance(seconds)
        before = self._seats
        targets, smilings = seats.target.tobytes(), seats.smiling.tobytes()
        if (
            before is None
            or revision != self._revision
            or seats.ids != before.ids
            or seats.target_names != before.target_names
        ):
            self._arrange(seats, revision)
            self._note(seats, list(range(len(seats.ids))))
        elif targets != self._targets or smilings != self._smilings:
            # Compared with our own bytes, since the pipeline may reuse its arrays.
            changed = seats.target != np.frombuffer(self._targets, before.target.dtype)
            changed |= seats.smiling != np.frombuffer(self._smilings, before.smiling.dtype)
            self._note(seats, changed.nonzero()[0].tolist())
        self._seats, self._targets, self._smilings = seats, targets, smilings
        return self._take()

    def tick(self, seconds: float) -> list[Message]:
        """Lets time pass without a frame."""
        self._advance(seconds)
        return self._take()

    def close(self, seconds: float, why: str) -> list[Message]:
        self._advance(seconds)
        if self._seats is not None:
            self._summarise()
            for seat in list(self._states):
                self._close_seat(seat, why)
            self._seats, self._due_ms, self.last_seats = None, math.inf, {}
        return self._take()

    def set_clock(self, offset_ms: int | None, seconds: float) -> list[Message]:
        """Ends the summary under way by the old clock, so that none spans a jump."""
        self._advance(seconds)
        if self._seats is not None:
            self._summarise()
        self._offset_ms = offset_ms
        if self._seats is not None:
            self._open_summary()
        return self._take()

    def _take(self) -> list[Message]:
        out, self._out = self._out, []
        return out

    def _advance(self, seconds: float) -> None:
        now_ms = round(seconds * 1000)
        while now_ms >= self._due_ms:
            self._now_ms = int(self._due_ms)
            self._summarise()
        self._now_ms = max(self._now_ms, now_ms)

    def _arrange(self, seats: Seats, revision: int) -> None:
        if self._seats is None:
            self._open_summary()
        elif revision != self._revision or seats.ids != self._seats.ids:
            self._summarise()  # a summary belongs to one room
        kept = set(seats.ids)
        for seat in [seat for seat in self._states if seat not in kept]:
            self._close_seat(seat, "removed")
        self._states = {
            seat: self._states.get(seat) or SeatState(self._now_ms) for seat in seats.ids
        }
        self._revision = revision

    def _note(self, seats: Seats, rows: list[int]) -> None:
        for row in rows:
            seat = seats.ids[row]
            state = self._states[seat]
            state.count(self._now_ms)
            target = seats.target_names[seats.target[row]]
            if target != state.target:
                self._attend(
                    seat,
                    target,
                    confidence=number(seats.confidence[row], 2),
                    yaw=number(seats.yaw[row], 1),
                    pitch=number(seats.pitch[row], 1),
                )
            self._smile(seat, SMILING[int(seats.smiling[row])], seats.smile_confidence[row])

    def _attend(self, seat: str, target: str, **details: Any) -> None:
        state = self._states[seat]
        held_ms = self._now_ms - state.target_since_ms
        fields = {
            "target": target,
            "previous": state.target,
            "previous_seconds": None if state.target is None else held_ms / 1000,
        }
        self._emit(ATTENTION, seat, fields | details)
        state.target, state.target_since_ms = target, self._now_ms

    def _smile(self, seat: str, smiling: bool | None, confidence: float) -> None:
        state = self._states[seat]
        if bool(smiling) != bool(state.smiling):
            fields = {
                "smiling": smiling,
                "confidence": None if smiling is None else number(confidence, 2),
            }
            if not smiling:
                fields["seconds"] = (self._now_ms - state.smile_since_ms) / 1000
            self._emit(SMILE, seat, fields)
            state.smile_since_ms = self._now_ms
        state.smiling = smiling

    def _close_seat(self, seat: str, why: str) -> None:
        self._smile(seat, None, math.nan)
        self._attend(seat, UNKNOWN, confidence=None, yaw=None, pitch=None, closed=why)
        del self._states[seat]

    def _open_summary(self) -> None:
        self._start_ms = self._now_ms
        into_period_ms = (self._now_ms + (self._offset_ms or 0)) % SUMMARY_MS
        self._due_ms = self._now_ms - into_period_ms + SUMMARY_MS

    def _summarise(self) -> None:
        assert self._seats is not None
        if length_ms := self._now_ms - self._start_ms:
            self.last_seats = {
                seat: state.summarise(self._now_ms) for seat, state in self._states.items()
            }
            summary = {
                "seconds": length_ms / 1000,
                "seat_seconds": self._seats.target_names,
                "smile_seconds": 0,
                "mouth_seconds": 0,
                "seats": self.last_seats,
            }
            self._emit(SUMMARY, None, with_totals(summary))
        self._open_summary()

    def _emit(self, kind: str, seat: str | None, fields: Fields) -> None:
        if (allowed := redact(kind, fields, self._level, self._smiles)) is not None:
            self._seq += 1
            time_ms = None if self._offset_ms is None else self._now_ms + self._offset_ms
            body = to_json(allowed)
            self._out.append(
                Message(self._seq, kind, seat, self._now_ms, time_ms, self._revision, body)
            )
