"""Print the room that a unit is using, as YAML to edit and push back."""

import argparse
import json
import logging
import secrets

from edgevision.config.room import parse_room
from edgevision.delivery import topics
from edgevision.delivery.options import add_broker_arguments, add_timeout, broker_from, unit_id
from edgevision.delivery.remote import RemoteUnit
from edgevision.errors import UserError
from edgevision.events import Fields

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("unit", type=unit_id, help="the unit's id")
    parser.add_argument(
        "--proposed", action="store_true", help="with seats moved to where heads have lately been"
    )
    add_timeout(parser, 35)  # where retained messages are lost, the unit repeats them in 30 s
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> None:
    names = [topics.ROOM_PROPOSED] if args.proposed else [topics.ROOM_ACTIVE, topics.HEALTH]
    with RemoteUnit(broker_from(args), args.unit, *names) as unit:
        room = (_proposed if args.proposed else _active)(unit, args.timeout)
    print(parse_room(json.dumps(room, ensure_ascii=False).encode(), args.unit).to_yaml(), end="")


def _active(unit: RemoteUnit, seconds: float) -> Fields:
    for name, fields in unit.hear(seconds):
        if name == topics.ROOM_ACTIVE:
            return fields
        if name == topics.HEALTH and fields.get("calibration") == "missing":
            raise UserError(f"{unit.unit} has no calibration yet")
        if unit.is_away:
            break
    raise UserError(unit.silence())


def _proposed(unit: RemoteUnit, seconds: float) -> Fields:
    request = secrets.token_hex(8)
    unit.tell(topics.ROOM_PROPOSE, request)
    for _, answer in unit.hear(seconds):
        if answer.get("request") == request:
            if "error" in answer:
                raise UserError(f"{unit.unit}: {answer['error']}")
            for note in answer["notes"]:
                log.info("%s", note)
            return answer["room"]
        if unit.is_away:
            break
    raise UserError(unit.silence())
