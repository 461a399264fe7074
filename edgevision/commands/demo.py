"""Show the whole product on this computer: a unit, a broker, a subscriber, a recorder, a report.

It plays a drawn class, or your own video or camera, of which no picture is stored.
"""

import argparse
import logging
import tempfile
from importlib.util import find_spec
from pathlib import Path

from edgevision.demo.own_room import guess_room
from edgevision.demo.tour import film_class, give_tour
from edgevision.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", nargs="?", help="a file, /dev/video0, picamera or rtsp://...")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to make a new folder for the results (default: with temporary files)",
    )


def main(args: argparse.Namespace) -> None:
    if not find_spec("amqtt"):
        raise UserError("the demo needs its broker: pip install amqtt")
    logging.getLogger().setLevel(logging.WARNING)
    room = guess_room(args.video) if args.video else None
    if args.out:
        args.out.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="edgevision-demo-", dir=args.out)).resolve()
    if room:
        give_tour(args.video, room, folder)
    else:
        give_tour(*film_class(folder), folder)
