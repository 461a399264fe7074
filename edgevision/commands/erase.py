"""Delete a unit's data, or one seat's, from the recording and from the unit, for good.

With --broker it waits for the unit, and exits with status 3 if the unit has not answered. In any
case, a running `record` passes the erasure on until the unit has carried it out.
"""

import argparse
import logging
import sys
import time
from datetime import datetime

import sqlalchemy as sql

from edgevision.config.broker import Broker
from edgevision.delivery import topics
from edgevision.delivery.erasure import Erasure
from edgevision.delivery.options import (
    add_broker_arguments,
    add_timeout,
    broker_from,
    broker_urls,
    unit_id,
)
from edgevision.delivery.remote import WAITING, RemoteUnit
from edgevision.errors import UserError
from edgevision.recorder import erasing, reading
from edgevision.recorder.database import DB_HELP, compact, open_database, writing
from edgevision.recorder.period import add_period_arguments, period_from, zone_from

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--db", required=True, help=DB_HELP)
    parser.add_argument("--unit", required=True, type=unit_id, help="the unit's id")
    parser.add_argument("--seat", type=unit_id, help="only this seat (default: the whole room)")
    add_period_arguments(parser)
    parser.add_argument("--yes", action="store_true", help="at a terminal, do not ask first")
    add_timeout(parser, 60)
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> int:
    broker = broker_from(args) if broker_urls(args) else None
    start_ms, end_ms = _past_period(args)
    with open_database(args.db) as engine:
        unit = _find(engine, args)
        what = _in_words(args, start_ms, end_ms)
        at_terminal = sys.stdin and sys.stdin.isatty() and not args.yes
        if at_terminal and input(f"Erase {what}, for good? [y/N] ").lower() not in ("y", "yes"):
            raise UserError("nothing was erased")
        erasure, events, summaries = erasing.erase(engine, unit, args.seat, start_ms, end_ms)
        compact(engine)
        print(f"erased {what}: {events} events, and its part in {summaries} summaries", flush=True)
        if broker and _erase_on_unit(broker, args.unit, erasure, args.timeout):
            with writing(engine) as connection:
                erasing.confirm(connection, unit, erasure.id)
            print(f"{args.unit} has erased its own copy")
            return 0
    print(f"{args.unit} will erase its own copy when it and `edgevision record` are both running")
    return WAITING if broker else 0


def _past_period(args: argparse.Namespace) -> tuple[int, int]:
    now_ms = round(time.time() * 1000)
    start_ms, end_ms = period_from(args)
    if (start_ms or 0) >= now_ms:
        raise UserError("--from is in the future; to stop recording a seat, exclude it in its room")
    return max(start_ms or 0, 0), now_ms if end_ms is None else min(max(end_ms, 0), now_ms)


def _find(engine: sql.Engine, args: argparse.Namespace) -> int:
    """A misspelt seat must not pass for an erased one."""
    with engine.connect() as connection:
        unit = reading.find_unit(connection, args.unit)
        if args.seat and not reading.has_seat(connection, unit, args.seat):
            raise UserError(f"{args.unit} has no seat {args.seat!r} in any recorded room or event")
    return unit


def _in_words(args: argparse.Namespace, start_ms: int, end_ms: int) -> str:
    start, end = (
        f"{datetime.fromtimestamp(ms / 1000).astimezone(zone_from(args)):%Y-%m-%d %H:%M:%S %Z}"
        for ms in (start_ms, end_ms)
    )
    seats = f"seat {args.seat}" if args.seat else "every seat"
    return f"{seats} of {args.unit} from {start if start_ms else 'the beginning'} to {end}"


def _erase_on_unit(broker: Broker, name: str, erasure: Erasure, seconds: float) -> bool:
    try:
        with RemoteUnit(broker, name, topics.ERASE_RESULT) as unit:
            unit.tell(topics.ERASE_REQUEST, erasure.model_dump_json())
            for _, result in unit.hear(seconds):
                if result.get("id") == erasure.id:
                    if not result["erased"]:
                        raise UserError(f"{name} could not erase: {result['error']}")
                    return True
                if unit.is_away:
                    break
            raise UserError(unit.silence())
    except UserError as error:
        log.warning("%s", error)
        return False
