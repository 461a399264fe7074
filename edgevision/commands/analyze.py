"""Print the heads, poses, smiles and seats of an image, a folder or a video as JSON Lines."""

import argparse
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edgevision import overlay
from edgevision.config.room import load_room
from edgevision.errors import UserError
from edgevision.json_lines import reading_line
from edgevision.media import MediaWriter, Picture, frames
from edgevision.pipeline import Pipeline
from edgevision.vision.model import load_model
from edgevision.vision.options import add_pipeline_options, check_pipeline_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", type=Path, help="an image, a folder of images or a video")
    parser.add_argument("--room", type=Path, help="a room file; adds each seat's state")
    parser.add_argument(
        "--overlay",
        type=Path,
        metavar="OUT",
        help="also draw the results: an image, folder or video",
    )
    add_pipeline_options(parser)


def main(args: argparse.Namespace) -> None:
    check_pipeline_options(args)
    room = load_room(args.room) if args.room else None
    writer = MediaWriter(args.overlay, args.path) if args.overlay else None
    pipeline = Pipeline(load_model(args.model, lean=True), room, args.threads)
    with _writing_behind(writer) as write:
        for picture in _read_ahead(frames(args.path)):
            if picture.index == 0:
                pipeline.reset()
            try:
                reading = pipeline.process(picture.image, picture.seconds)
            except UserError as error:
                raise UserError(f"{picture.source}: {error}") from None
            if writer:
                write(picture, overlay.draw(picture.image, reading, pipeline.layout))
            print(reading_line(str(picture.source), picture.index, reading), flush=True)


@contextmanager
def _writing_behind(writer: MediaWriter | None) -> Iterator[Callable[[Picture, np.ndarray], None]]:
    """Encoding a frame takes as long as all the rest, so it overlaps with the next one."""
    writing: Future[None] | None = None

    def write(picture: Picture, image: np.ndarray) -> None:
        nonlocal writing
        assert writer
        if writing:
            writing.result()
        writing = encoder.submit(writer.write, picture, image)
        if picture.index == 0:  # an overlay that cannot be written stops the command at once
            writing.result()

    try:
        with ThreadPoolExecutor(1) as encoder:
            yield write
        if writing:
            writing.result()
    finally:
        if writer:
            writer.close()


def _read_ahead(pictures: Iterator[Picture]) -> Iterator[Picture]:
    """Decoding a frame takes longer than reading its seats, so the two overlap."""
    with ThreadPoolExecutor(1) as decoder:
        coming = decoder.submit(next, pictures, None)
        while picture := coming.result():
            coming = decoder.submit(next, pictures, None)
            yield picture
