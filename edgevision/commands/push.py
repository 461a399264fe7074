"""Send a room file to a unit as its next revision, and wait for its answer.

A unit that is off takes the room when it is next online; the exit status is then 3.
"""

import argparse
import hashlib
import logging
from pathlib import Path

from edgevision.config.room import Room, load_room
from edgevision.delivery import topics
from edgevision.delivery.options import add_broker_arguments, add_timeout, broker_from, unit_id
from edgevision.delivery.remote import WAITING, RemoteUnit
from edgevision.errors import UserError
from edgevision.events import Fields
from edgevision.unit.calibration import LARGEST_STEP

LOOK_SECONDS = 2

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("unit", type=unit_id, help="the unit's id")
    parser.add_argument("room", type=Path, help="the room file")
    add_timeout(parser, 15)
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> int:
    room = load_room(args.room)
    names = (topics.ROOM_SET, topics.ROOM_ACTIVE, topics.ROOM_RESULT)
    with RemoteUnit(broker_from(args), args.unit, *names) as unit:
        room = _with_next_revision(room, unit)
        for _ in range(2):
            if (result := _send(room, unit, args.timeout)) is None:
                log.warning("%s; revision %d waits on the broker", unit.silence(), room.revision)
                return WAITING
            if result["accepted"]:
                print(f"{args.unit} is using revision {room.revision}")
                return 0
            errors = "; ".join(result["errors"])
            if (active := result.get("active_revision") or 0) < room.revision:
                break
            room = room.model_copy(update={"revision": active + 1})  # the broker knew an older one
        unit.tell(topics.ROOM_SET, "", retain=True)
    raise UserError(f"{args.unit} refused the room: {errors}")


def _with_next_revision(room: Room, unit: RemoteUnit) -> Room:
    """Above the active room, and above one that is still waiting for the unit."""
    known = {topics.ROOM_ACTIVE: 0, topics.ROOM_SET: 0}
    for name, fields in unit.hear(LOOK_SECONDS):
        if name == topics.STATUS:
            break
        if isinstance(fields.get("revision"), int):
            known[name] = fields["revision"]
    active, waiting = known[topics.ROOM_ACTIVE], known[topics.ROOM_SET]
    latest = waiting if active < waiting < active + LARGEST_STEP - 1 else active
    return room.model_copy(update={"revision": max(room.revision, latest + 1)})


def _send(room: Room, unit: RemoteUnit, seconds: float) -> Fields | None:
    payload = room.to_json()
    digest = hashlib.sha256(payload.encode()).hexdigest()
    unit.tell(topics.ROOM_SET, payload, retain=True)
    if unit.is_away:
        log.info("%s; waiting %g s for it", unit.silence(), seconds)
    answers = (fields for name, fields in unit.hear(seconds) if name == topics.ROOM_RESULT)
    return next((answer for answer in answers if answer.get("sha256") == digest), None)
