"""Seat time by state, and the shares that follow from it. One seat for a second is a seat-second.

Students who face away are the likeliest to be unreadable, so a share of what was read may flatter.
Its bounds give every unread second first against it, then to it. They hold as well if some of the
unread seats were empty.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from edgevision.events import Fields, readable_seconds
from edgevision.readings import ABSENT, BUILT_IN_TARGETS, UNKNOWN


class Share(NamedTuple):
    seconds: float
    read_seconds: float
    unread_seconds: float

    @property
    def value(self) -> float | None:
        return self.seconds / self.read_seconds if self.read_seconds else None

    @property
    def coverage(self) -> float | None:
        return self._of_all(self.read_seconds)

    @property
    def lower(self) -> float | None:
        return self._of_all(self.seconds)

    @property
    def upper(self) -> float | None:
        return self._of_all(self.seconds + self.unread_seconds)

    def _of_all(self, seconds: float) -> float | None:
        whole = self.read_seconds + self.unread_seconds
        return min(seconds / whole, 1) if whole else None


@dataclass
class Tally:
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    withheld_seconds: float = 0  # by privacy level `room`
    gap_seconds: float = 0  # with no summary
    smile_seconds: float = 0
    mouth_seconds: float = 0
    has_smiles: bool = False

    def count(self, summary: Fields, part: float) -> None:
        """Adds this part of a summary's totals, or of one of its seats."""
        for target, seconds in summary["seat_seconds"].items():
            self.seconds[target] += seconds * part
        if summary.get("mouth_seconds") is not None:
            self.smile_seconds += (summary.get("smile_seconds") or 0) * part
            self.mouth_seconds += summary["mouth_seconds"] * part
            self.has_smiles = True

    def add(self, other: "Tally") -> None:
        for target, seconds in other.seconds.items():
            self.seconds[target] += seconds
        self.withheld_seconds += other.withheld_seconds
        self.gap_seconds += other.gap_seconds
        self.smile_seconds += other.smile_seconds
        self.mouth_seconds += other.mouth_seconds
        self.has_smiles |= other.has_smiles

    @property
    def targets(self) -> list[str]:
        """The room's own, such as boards."""
        return [target for target in self.seconds if target not in BUILT_IN_TARGETS]

    @property
    def read_seconds(self) -> float:
        return readable_seconds(self.seconds)

    @property
    def unread_seconds(self) -> float:
        return self.seconds.get(UNKNOWN, 0) + self.withheld_seconds + self.gap_seconds

    @property
    def all_seconds(self) -> float:
        return self.read_seconds + self.unread_seconds + self.seconds.get(ABSENT, 0)

    def facing(self, *targets: str) -> Share:
        seconds = sum(self.seconds.get(target, 0) for target in targets)
        return Share(seconds, self.read_seconds, self.unread_seconds)

    def smiling(self) -> Share:
        unread = round(self.read_seconds + self.unread_seconds - self.mouth_seconds, 3)
        return Share(self.smile_seconds, self.mouth_seconds, max(unread, 0))
