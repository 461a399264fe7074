"""Run the appliance: watch the camera, and publish each seat's events over MQTT."""

import argparse
import signal
from functools import partial
from pathlib import Path

from edgevision.cameras import open_camera
from edgevision.config.unit import load_unit
from edgevision.pipeline import Pipeline
from edgevision.setup.survey import Survey
from edgevision.unit.appliance import Appliance
from edgevision.vision.model import load_model
from edgevision.vision.options import add_pipeline_options, check_pipeline_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, required=True, metavar="FILE", help="unit.yaml")
    add_pipeline_options(parser)


def main(args: argparse.Namespace) -> None:
    check_pipeline_options(args)
    unit = load_unit(args.config)
    model, capture = load_model(args.model, lean=True), unit.capture
    camera = partial(
        open_camera, unit.source, capture.size, capture.fps, capture.rotation, unit.privacy.masks
    )
    appliance = Appliance(unit, Pipeline(model, None, args.threads), camera, Survey(model))
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: appliance.stop())
    appliance.run()
