"""Figures as Markdown, which reads well enough in a terminal."""

from collections.abc import Sequence

Row = Sequence[str | float]


def table(title: str, header: Sequence[str], rows: Sequence[Row]) -> str:
    cells = [[c if isinstance(c, str) else f"{c:.1f}" for c in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
    return "\n".join([f"### {title}", "", *lines, ""])
