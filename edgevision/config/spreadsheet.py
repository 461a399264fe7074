"""Reads a CSV file with named columns, as spreadsheets save it."""

import csv
import difflib
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from edgevision.config.yaml_file import MAX_BYTES
from edgevision.errors import UserError

DELIMITERS = ",;\t|"


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by column, without the empty ones


@dataclass(frozen=True)
class Spreadsheet:
    """One kind of file. Columns named in `remarks`, or starting with #, are passed over."""

    noun: str  # what a row stands for
    most_rows: int
    columns: Collection[str]
    required: tuple[str, ...]  # the first marks the header row
    other_names: Mapping[str, str]
    remarks: Collection[str]

    def read(self, path: Path) -> list[Row]:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UserError(f"{path}: larger than the limit of 1 MB")
        try:
            lines = io.StringIO(data.decode("utf-8-sig"), newline=None).readlines()
        except UnicodeError:
            raise UserError(f"{path}: not UTF-8 text; save it as CSV UTF-8") from None

        start, delimiter = self._find_header(path, lines)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        rows = []
        try:
            columns = self._columns(next(reader))
            for cells in reader:
                if named := self._named(columns, [cell.strip() for cell in cells]):
                    rows.append(Row(start + reader.line_num, named))
        except (csv.Error, ValueError) as error:
            raise UserError(f"{path}:{start + reader.line_num}: {error}") from None
        if not 0 < len(rows) <= self.most_rows:
            raise UserError(
                f"{path}: should list 1 to {self.most_rows} {self.noun}s under its header"
            )
        return rows

    def _column(self, heading: str) -> str:
        name = re.sub(r"[\s_-]+", "_", heading.strip().strip('"').strip().lower())
        return self.other_names.get(name, name)

    def _find_header(self, path: Path, lines: list[str]) -> tuple[int, str]:
        """The header's line, and what separates its cells. A title may stand above it."""
        for number, line in enumerate(lines[:50]):
            delimiter = max(DELIMITERS, key=line.count)
            if self.required[0] in map(self._column, line.split(delimiter)):
                return number, delimiter
        raise UserError(f"{path}: no header row with a column `{self.required[0]}` was found")

    def _columns(self, headings: list[str]) -> list[str]:
        """An unknown column is refused: it may be a misspelt one that matters."""
        columns = [self._column(heading) for heading in headings]
        for heading, column in zip(headings, columns, strict=True):
            if column in self.columns and columns.count(column) > 1:
                raise ValueError(f"there are two columns for {column}")
            if column and column not in self.columns and not self._is_remark(column):
                choices = difflib.get_close_matches(column, self.columns, 1) or self.columns
                raise ValueError(
                    f"unknown column {heading!r}; use {', '.join(choices)}, "
                    "or start its name with # to have it ignored"
                )
        return columns

    def _is_remark(self, column: str) -> bool:
        return column in self.remarks or column.startswith("#")

    def _named(self, columns: list[str], cells: list[str]) -> dict[str, str]:
        named = {}
        for index, cell in enumerate(cells):
            column = columns[index] if index < len(columns) else ""
            if "\n" in cell and any(cell.count(mark) >= len(columns) for mark in DELIMITERS):
                raise ValueError(
                    "a quotation mark is not closed, and has swallowed the rows below it"
                )
            if cell and not column:
                raise ValueError(
                    f"cell {index + 1} has no heading; quote a value that holds a comma"
                )
            if cell and not self._is_remark(column):
                named[column] = cell
        if [*map(self._column, named.values())] == [*named]:  # blank, or the header again
            return {}
        for column in self.required:
            if column not in named:
                raise ValueError(f"the {column} is missing")
        key = named[self.required[0]]
        if re.fullmatch(r"\W+|(grand |sub)?totals?:?", key, re.IGNORECASE):
            raise ValueError(f"{key!r} is not a {self.noun}; remove this row")
        return named
