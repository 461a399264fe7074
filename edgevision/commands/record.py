"""Store every unit's events, summaries and rooms, once each, and fetch any that the broker lost."""

import argparse
import signal

from edgevision.delivery.options import add_broker_arguments, broker_from, positive
from edgevision.recorder.database import DB_HELP, open_database
from edgevision.recorder.service import Recorder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--db", required=True, help=DB_HELP)
    parser.add_argument(
        "--keep-days", type=positive, metavar="DAYS", help="delete older data (default: keep all)"
    )
    add_broker_arguments(parser)


def main(args: argparse.Namespace) -> None:
    broker = broker_from(args)
    with open_database(args.db, create=True) as engine:
        recorder = Recorder(engine, broker, args.keep_days)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: recorder.stop())
        recorder.run()
