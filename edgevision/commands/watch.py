"""Watch a room's seats live in the terminal, or print units' messages as JSON Lines.

With several units, the terminal shows a line for each. Into a pipe or a file, it prints JSON Lines.
"""

import argparse
import contextlib
import logging
import math
import signal
import sys
import time

from edgevision.delivery.options import add_broker_arguments, broker_from, positive, unit_id
from edgevision.monitoring.watcher import Watcher


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("units", nargs="*", type=unit_id, metavar="UNIT", help="default: all")
    parser.add_argument("--json", action="store_true", help="JSON Lines, even in a terminal")
    parser.add_argument("--seconds", type=positive, help="end after this long (default: at Ctrl-C)")
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the terminal is restored
    with Watcher(broker_from(args), args.units) as watcher, contextlib.suppress(KeyboardInterrupt):
        if args.json or not sys.stdout.isatty():
            watcher.print_lines(args.seconds or math.inf)
        else:
            logging.disable()  # the screen's last line tells of the broker's troubles
            watcher.show_until(time.monotonic() + (args.seconds or math.inf))
