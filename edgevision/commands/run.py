"""Run the appliance: watch the camera, and publish each seat's events over MQTT."""

import argparse
import signal
from functools import partial
from pathlib import Path

from edgevision.cameras import open_camera
from edgevision.config.unit import load_unit
from edgevision.errors import UserError
from edgevision.pipeline import Pipeline
from edgevision.setup.survey import Survey
from edgevision.unit.appliance import Appliance
from edgevision.vision.model import load_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="unit.yaml")
    parser.add_argument("--model", type=Path, metavar="FILE", help="in place of the shipped model")
    parser.add_argument("--threads", type=int, default=1, help="for the forests (default: 1)")


def main(args: argparse.Namespace) -> None:
    if args.threads < 1:
        raise UserError("--threads must be 1 or more")
    unit = load_unit(args.config)
    model, capture = load_model(args.model, lean=True), unit.capture
    camera = partial(
        open_camera, unit.source, capture.size, capture.fps, capture.rotation, unit.privacy.masks
    )
    appliance = Appliance(unit, Pipeline(model, None, args.threads), camera, Survey(model))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: appliance.stop())
    appliance.run()
