"""Reads rooms.csv, as spreadsheets save it."""

import csv
import difflib
import io
import re
from dataclasses import dataclass
from pathlib import Path

from edgevision.config.yaml_file import MAX_BYTES
from edgevision.errors import UserError

# Where each column goes in unit.yaml.
COLUMNS = {
    "id": ("id",),
    "broker": ("broker", "host"),
    "source": ("source",),
    "rotation": ("capture", "rotation"),
    "fps": ("capture", "fps"),
    "room_file": ("room",),
    "level": ("privacy", "level"),
    "smiles": ("privacy", "smiles"),
    "keep_days": ("privacy", "keep_days"),
    "time_zone": ("privacy", "schedule", "time_zone"),
    "hours": ("privacy", "schedule", "hours"),
}
OTHER_NAMES = {"unit": "id", "unit_id": "id", "timezone": "time_zone", "privacy": "level"}
REMARKS = ("name", "note", "notes", "comment", "comments", "remark", "remarks")
DELIMITERS = ",;\t|"
MAX_ROOMS = 2000


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by column, without the empty ones


def read_sheet(path: Path) -> list[Row]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path}: larger than the limit of 1 MB")
    try:
        lines = io.StringIO(data.decode("utf-8-sig"), newline=None).readlines()
    except UnicodeError:
        raise UserError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None

    start, delimiter = _find_header(path, lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        columns = _columns(next(reader))
        for cells in reader:
            named = _named(columns, [cell.strip() for cell in cells])
            if named:
                rows.append(Row(start + reader.line_num, named))
    except (csv.Error, ValueError) as error:
        raise UserError(f"{path}:{start + reader.line_num}: {error}") from None
    if not 0 < len(rows) <= MAX_ROOMS:
        raise UserError(f"{path}: should list 1 to {MAX_ROOMS} rooms under its header")
    return rows


def _column(heading: str) -> str:
    name = re.sub(r"[\s_-]+", "_", heading.strip().strip('"').strip().lower())
    return OTHER_NAMES.get(name, name)


def _find_header(path: Path, lines: list[str]) -> tuple[int, str]:
    """The first line with an `id` cell, and what separates its cells. A title may stand above."""
    for number, line in enumerate(lines[:50]):
        delimiter = max(DELIMITERS, key=line.count)
        if "id" in map(_column, line.split(delimiter)):
            return number, delimiter
    raise UserError(f"{path}: no header row with a column `id` was found")


def _columns(headings: list[str]) -> list[str]:
    """An unknown column is refused: it may be a misspelt privacy setting."""
    columns = [_column(heading) for heading in headings]
    for heading, column in zip(headings, columns, strict=True):
        if column in COLUMNS and columns.count(column) > 1:
            raise ValueError(f"there are two columns for {column}")
        if column and column not in COLUMNS and not _is_remark(column):
            choices = difflib.get_close_matches(column, COLUMNS, 1) or COLUMNS
            raise ValueError(
                f"unknown column {heading!r}; use {', '.join(choices)}, "
                "or start its name with # to have it ignored"
            )
    return columns


def _is_remark(column: str) -> bool:
    return column in REMARKS or column.startswith("#")


def _named(columns: list[str], cells: list[str]) -> dict[str, str]:
    named = {}
    for index, cell in enumerate(cells):
        column = columns[index] if index < len(columns) else ""
        if "\n" in cell and any(cell.count(mark) >= len(columns) for mark in DELIMITERS):
            raise ValueError("a quotation mark is not closed, and has swallowed the rows below it")
        if cell and not column:
            raise ValueError(f"cell {index + 1} has no heading; quote a value that holds a comma")
        if cell and not _is_remark(column):
            named[column] = cell
    if [*map(_column, named.values())] == [*named]:  # blank, or the header again
        return {}
    if "id" not in named:
        raise ValueError("the id is missing")
    if re.fullmatch(r"\W+|(grand |sub)?totals?:?", named["id"], re.IGNORECASE):
        raise ValueError(f"{named['id']!r} is not a room; remove this row")
    return named
