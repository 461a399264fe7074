"""Calibrate a room in the browser, from a photo or video or on a running unit."""

import argparse
import logging
from pathlib import Path

from edgevision.config.broker import is_loopback
from edgevision.config.unit import load_unit
from edgevision.errors import UserError
from edgevision.setup.live import Live
from edgevision.setup.server import PageServer
from edgevision.setup.sites import Laptop, RunningUnit, Site
from edgevision.setup.tls import one_off_tls_context, tls_context
from edgevision.setup.workbench import Workbench
from edgevision.vision.model import load_model

log = logging.getLogger(__name__)

MAX_MINUTES = 240


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "media", nargs="?", type=Path, metavar="PHOTO_OR_VIDEO", help="taken by the mounted camera"
    )
    source.add_argument("--config", type=Path, help="the unit.yaml of a unit that is running here")
    add = parser.add_argument
    add("--room", type=Path, help="with a photo or video, the file to edit (default: room.yaml)")
    add("--listen", default="127.0.0.1", metavar="ADDRESS", help="any but loopback turns on TLS")
    add("--port", type=int, default=0, help="default: any that is free")
    add("--cert", type=Path, metavar="FILE", help="for TLS, in place of a self-signed certificate")
    add("--key", type=Path, metavar="FILE", help="that certificate's key")
    add("--minutes", type=float, default=30, help="until the page closes itself (default: 30)")
    add("--model", type=Path, metavar="FILE", help="in place of the shipped model")


def main(args: argparse.Namespace) -> None:
    if not 0 < args.minutes <= MAX_MINUTES:
        raise UserError(f"--minutes must be above 0 and at most {MAX_MINUTES}")
    if args.key and not args.cert:
        raise UserError("--key needs --cert")
    site = _site(args)
    live = Live(site, load_model(args.model))
    tls = tls_context(args.cert, args.key) if args.cert else None
    if not (tls or is_loopback(args.listen)):
        tls = one_off_tls_context()
    actions = Workbench(site, live).actions()
    try:
        server = PageServer((args.listen, args.port), tls, actions, 60 * args.minutes)
    except (OSError, OverflowError) as error:
        raise UserError(f"cannot listen on {args.listen} port {args.port}: {error}") from None
    with server:
        log.info("open this link; it works once, and the page closes in %g minutes", args.minutes)
        print(server.link, flush=True)
        server.serve_while(live.step)
    log.info("the page has closed")


def _site(args: argparse.Namespace) -> Site:
    if args.media:
        return Laptop(args.media, args.room or Path("room.yaml"))
    if args.room:
        raise UserError("--room is for a photo or video; a unit saves its own room")
    return RunningUnit(load_unit(args.config))
