"""Show each unit's state, camera, clock, room, backlog and version.

The exit status suits monitoring: 0 all is well, 1 a warning, 2 a unit is not working, 3 could not
tell. Name the units, or give --rooms, so that one which has never connected is missed.
"""

import argparse
import json
import sys
from pathlib import Path

from edgevision.delivery.options import add_broker_arguments, add_timeout, broker_from, unit_id
from edgevision.errors import UserError
from edgevision.monitoring import verdict
from edgevision.monitoring.census import take_census
from edgevision.provisioning.sheet import read_sheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "units", nargs="*", type=unit_id, metavar="UNIT", help="default: all that the broker knows"
    )
    parser.add_argument("--rooms", type=Path, metavar="CSV", help="the units in provision's sheet")
    parser.add_argument("--json", action="store_true", help="a line of JSON for each unit")
    add_timeout(parser, 35)  # a unit reports every 30 s
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> int:
    try:
        listed = [unit_id(row.cells["id"]) for row in read_sheet(args.rooms)] if args.rooms else []
        words = take_census(broker_from(args), args.units + listed, args.timeout)
    except (UserError, OSError, argparse.ArgumentTypeError) as error:  # 1 would be a mere warning
        print(f"edgevision: {error}", file=sys.stderr)
        return verdict.UNKNOWN
    verdicts = [verdict.judge(unit, word) for unit, word in words.items()]
    as_json = (json.dumps(vars(each)) for each in verdicts)
    print(*(as_json if args.json else verdict.to_lines(verdicts)), sep="\n")
    return verdict.worst(verdicts)
