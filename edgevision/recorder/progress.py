"""How much of one boot the recorder has: which messages are settled, and which are still owed."""

import bisect
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sql

from edgevision.recorder import schema


@dataclass
class Progress:
    """A row of `boots`. A settled message is never stored again, even after it is erased."""

    id: int
    unit_id: int
    name: str
    heard_ms: int
    last: int = 0
    settled: list[list[int]] = field(default_factory=list)  # sorted, and never touching
    gone: int = 0
    revisions: dict[str, bool] = field(default_factory=dict)

    def settle(self, first: int, last: int) -> int:
        """Returns how many of these were not settled before."""
        low = bisect.bisect_left(self.settled, first - 1, key=lambda span: span[1])
        high = bisect.bisect_right(self.settled, last + 1, key=lambda span: span[0])
        joined = self.settled[low:high]
        if joined:
            first, last = min(first, joined[0][0]), max(last, joined[-1][1])
        self.settled[low:high] = [[first, last]]
        self.last = max(self.last, last)
        return last - first + 1 - sum(end - start + 1 for start, end in joined)

    def gaps(self) -> list[tuple[int, int]]:
        starts = [1, *(end + 1 for _, end in self.settled)]
        ends = [*(start - 1 for start, _ in self.settled), self.last]
        return [(start, end) for start, end in zip(starts, ends, strict=True) if start <= end]

    def missing_rooms(self) -> list[int]:
        return [int(revision) for revision, settled in self.revisions.items() if not settled]

    @property
    def complete(self) -> bool:
        return not self.gaps() and not self.missing_rooms()

    def columns(self) -> dict[str, Any]:
        columns = vars(self) | {"complete": self.complete}
        del columns["id"]
        return columns


def boots_where(connection: sql.Connection, *conditions: Any) -> list[Progress]:
    columns = [column for column in schema.boots.c if column.name != "complete"]
    return [Progress(*row) for row in connection.execute(sql.select(*columns).where(*conditions))]
