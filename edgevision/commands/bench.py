"""Time the pipeline on a video, or on a drawn 30-seat room, and print the figures as JSON."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgevision import media
from edgevision.benchmark import measure
from edgevision.config.room import load_room
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.vision.model import load_model
from edgevision.vision.options import add_pipeline_options, check_pipeline_options

DRAWN_SECONDS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", type=Path, nargs="?", help="default: a drawn room at 1080p")
    parser.add_argument("--room", type=Path, help="without it, each frame is searched whole")
    add_pipeline_options(parser)


def main(args: argparse.Namespace) -> None:
    check_pipeline_options(args)
    room = load_room(args.room) if args.room else None
    frames: Iterator[tuple[np.ndarray, float]]
    if args.video:
        frames = ((picture.image, picture.seconds) for picture in media.frames(args.video))
    else:
        room = room or classroom(seats=30, size=(1920, 1080))
        frames = Lesson(room).frames(DRAWN_SECONDS)
    print(json.dumps(measure(load_model(args.model, lean=True), room, frames, args.threads)))
