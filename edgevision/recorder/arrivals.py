"""Checks what comes from the broker, and puts each topic's news in one form."""

import logging
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic import BaseModel, TypeAdapter, ValidationError

from edgevision.config.fields import TopicName
from edgevision.config.room import Room
from edgevision.delivery import replay, topics
from edgevision.events import Fields
from edgevision.recorder.rows import PAYLOADS, Payload

LARGEST_PAYLOAD_BYTES = 1_000_000

log = logging.getLogger(__name__)
_checked_unit = lru_cache(maxsize=20_000)(TypeAdapter(TopicName).validate_python)


@dataclass
class Arrival:
    """The unit is the topic's, which the broker's ACL vouches for, and never the payload's."""

    unit: str
    boot: str | None = None
    last: int = 0
    messages: list[tuple[str, Payload]] = field(default_factory=list)  # each with its kind
    covered: list[tuple[int, int]] | None = None  # only in an answer to a replay request
    rooms: dict[int, Fields | None] = field(default_factory=dict)
    confirms_erasure: str | None = None


class EraseResult(BaseModel):
    id: replay.BootName
    erased: bool


def parse(topic: str, payload: bytes) -> list[Arrival]:
    """Anything malformed is logged and passed over."""
    unit, name = topics.split(topic)
    try:
        if len(payload) > LARGEST_PAYLOAD_BYTES:
            raise ValueError("it is over 1 MB")
        return _parse(_checked_unit(unit), name, payload) if payload else []
    except ValueError as error:
        _log_refusal(topic, error)
        return []


def _parse(unit: str, name: str, payload: bytes) -> list[Arrival]:
    if (kind := name.rpartition("/")[2]) in PAYLOADS:
        message = PAYLOADS[kind].model_validate_json(payload)
        return [Arrival(unit, message.boot, messages=[(kind, message)])]
    if name == topics.REPLAY_LEDGER:
        boots = replay.Ledger.model_validate_json(payload).boots
        return [Arrival(unit, boot, last) for boot, last in boots.items()]
    if name == topics.REPLAY_DATA:
        return [_replayed(unit, replay.Batch.model_validate_json(payload))]
    if name == topics.ROOM_ACTIVE:
        room = Room.model_validate_json(payload)
        return [Arrival(unit, rooms={room.revision: room.model_dump(mode="json")})]
    if name == topics.ERASE_RESULT and (result := EraseResult.model_validate_json(payload)).erased:
        return [Arrival(unit, confirms_erasure=result.id)]
    return []


def _replayed(unit: str, batch: replay.Batch) -> Arrival:
    covered = [(first, last) for first, last in batch.covered if 1 <= first <= last]
    rooms = {
        key: room.model_dump(mode="json") if room else None for key, room in batch.rooms.items()
    }
    arrival = Arrival(unit, batch.boot, covered=covered, rooms=rooms)
    for name, fields in batch.messages:
        kind = name.rpartition("/")[2]
        try:
            if kind in PAYLOADS:
                arrival.messages.append((kind, PAYLOADS[kind].model_validate(fields)))
        except ValidationError as error:
            _log_refusal(topics.topic(unit, topics.REPLAY_DATA), error)
    return arrival


def _log_refusal(topic: str, error: ValueError) -> None:
    cause = str(error)
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))} {first['msg']}".strip()
    log.warning("ignored a message on %r: %r", topic[:200], cause[:200])
