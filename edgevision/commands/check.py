"""Validate unit and room files, and print each seat's face size in pixels."""

import argparse
import sys
from pathlib import Path

from edgevision.config.room import Room, load_room
from edgevision.config.unit import Unit, load_unit
from edgevision.config.yaml_file import FileError, read_document
from edgevision.errors import UserError
from edgevision.geometry.layout import Layout
from edgevision.geometry.sight import Masks, sight_warnings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="unit or room files")


def main(args: argparse.Namespace) -> int:
    status = 0
    for path in args.files:
        try:
            _check(path)
        except FileError as error:
            print(*error.errors, sep="\n", file=sys.stderr)
            status = 1
    return status


def _check(path: Path) -> None:
    document = read_document(path)
    keys = document.value.keys()
    if len(keys & Unit.model_fields) <= len(keys & Room.model_fields):
        _print_room(path, Layout(document.validate(Room)), ())
        return
    unit = load_unit(path)
    layout = None
    if unit.room:
        room = load_room(unit.room)
        size = unit.capture.size
        try:
            layout = Layout(room, size[::-1] if size and unit.capture.rotation % 180 else size)
        except UserError as error:
            raise FileError(str(path), [(document.line(("capture", "size")), str(error))]) from None
    print(f"{path}: valid unit {unit.id}" + ("" if unit.room else ", which waits for a room"))
    if unit.room and layout:
        _print_room(unit.room, layout, unit.privacy.masks)


def _print_room(path: Path, layout: Layout, masks: Masks) -> None:
    camera, (width, height) = layout.camera, layout.frame_size
    print(f"{path}: valid room, revision {layout.room.revision}")
    print("  camera at [{:.2f}, {:.2f}, {:.2f}]".format(*camera.position.round(2) + 0.0))
    print(f"  targets: {', '.join(layout.target_ids) or 'none'}")
    print(f"  faces at {width}x{height}:")
    warnings = sight_warnings(camera, layout.seat_ids, layout.seat_positions, masks)
    column = max(map(len, layout.seat_ids))
    for index, seat in enumerate(layout.seat_ids):
        notes = "excluded" if layout.excluded[index] else "; ".join(warnings[index])
        print(f"    {seat:{column}}  {int(layout.face_px[index]):3d} px  {notes}".rstrip())
