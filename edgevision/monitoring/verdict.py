"""Judges what was heard of a unit. The levels are the exit statuses of monitoring plugins."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from edgevision.delivery import topics
from edgevision.monitoring.census import SILENT, STALE, Word
from edgevision.monitoring.payloads import Health
from edgevision.monitoring.terminal import age, painted, plain

OK, WARNING, CRITICAL, UNKNOWN = range(4)
LEVELS = ("ok", "warning", "critical", "unknown")
STYLES = ("", "33", "1;31")
LARGE_BACKLOG = 1000  # some minutes of a full room
HEADINGS = ("UNIT", "STATE", "AGE", "CAMERA", "CLOCK", "REVISION", "ROOM", "BACKLOG", "VERSION")

Finding = tuple[int, str]


@dataclass(frozen=True)
class Verdict:
    """A line of `fleet --json`."""

    unit: str
    level: str
    state: str
    age_seconds: int | None
    camera: str | None
    clock: str | None
    revision: int | None
    pending: int | str | None
    refused: int | str | None
    backlog: int | None
    version: str | None
    problems: list[str]


def judge(unit: str, word: Word) -> Verdict:
    health, result, seconds = word.health, word.room_result, word.age_seconds
    pending, refused = word.pending(), None
    findings = list(_of_state(word))
    if health and word.state == topics.ONLINE:
        findings += _of_health(health)
    if pending is not None:
        findings.append((WARNING, f"a room is waiting for it (revision {pending})"))
    if result and not result.accepted:
        refused = "invalid" if result.revision is None else result.revision
        if result.revision is None or result.revision >= (word.revision or 0):
            findings.append((WARNING, f"it refused a room: {'; '.join(result.errors)}"))
    findings.sort(key=lambda finding: -finding[0])
    return Verdict(
        unit=unit,
        level=LEVELS[findings[0][0] if findings else OK],
        state=word.state,
        age_seconds=None if seconds is None else max(round(seconds), 0),
        camera=health.camera if health else None,
        clock="wrong" if word.skew_seconds else health.clock if health else None,
        revision=word.revision,
        pending=pending,
        refused=refused,
        backlog=health.queued if health else None,
        version=health.versions.get("edgevision") if health else None,
        problems=[text for _, text in findings],
    )


def _of_state(word: Word) -> Iterator[Finding]:
    if finding := {
        topics.STOPPED: (WARNING, "it was stopped"),
        topics.OFFLINE: (CRITICAL, "it lost power or its connection"),
        STALE: (CRITICAL, "it has stopped reporting"),
        SILENT: (CRITICAL, "nothing was heard from it"),
    }.get(word.state):
        yield finding
    if skew := word.skew_seconds:
        yield WARNING, f"its clock is {age(abs(skew))} {'ahead of' if skew > 0 else 'behind'} ours"
    if word.garbled:
        yield WARNING, f"its {word.garbled} could not be read"


def _of_health(health: Health) -> Iterator[Finding]:
    if health.camera not in ("ok", "starting", "closed"):
        yield CRITICAL, f"its camera is {health.camera}"
    if health.clock != "ok":
        yield CRITICAL, "its clock is not set, so its events are held back"
    if health.calibration != "ok":
        yield CRITICAL, health.calibration_problem or "it has no calibration"
    elif health.calibration_problem:
        yield WARNING, health.calibration_problem
    for level, what, why in (
        (CRITICAL, "it cannot write its outbox", health.outbox_problem),
        (CRITICAL, "its queue is held up", health.broker_refusal),
        (WARNING, "it set an outbox aside", health.outbox_set_aside),
        (WARNING, "its frame rate is held down", health.fps_limited_by),
    ):
        if why:
            yield level, f"{what}: {why}"
    if health.queued > LARGE_BACKLOG:
        yield WARNING, f"{health.queued} messages are waiting to be sent"
    if health.dropped:  # the count never goes down, so it must not raise an alarm for ever
        yield OK, f"it has dropped {health.dropped} messages in its life"


def worst(verdicts: list[Verdict]) -> int:
    return max(LEVELS.index(verdict.level) for verdict in verdicts)


def to_lines(verdicts: list[Verdict]) -> Iterator[str]:
    """The first line sums up, since that is the one that monitoring systems show."""
    counts = Counter(verdict.level for verdict in verdicts)
    tally = ", ".join(f"{counts[level]} {level}" for level in reversed(LEVELS) if counts[level])
    yield f"{LEVELS[worst(verdicts)].upper()}: {tally}"
    rows = [list(HEADINGS), *map(_cells, verdicts)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    styles = ["2", *(STYLES[LEVELS.index(verdict.level)] for verdict in verdicts)]
    yield ""
    for row, style in zip(rows, styles, strict=True):
        yield painted("  ".join(map(str.ljust, row, widths)).rstrip(), style)
    if problems := [f"{each.unit}: {text}" for each in verdicts for text in each.problems]:
        yield ""
        yield from map(plain, problems)


def _cells(verdict: Verdict) -> list[str]:
    rooms = (("pending", verdict.pending), ("refused", verdict.refused))
    cells = (
        *(verdict.unit, verdict.state),
        None if verdict.age_seconds is None else age(verdict.age_seconds),
        *(verdict.camera, verdict.clock, verdict.revision),
        ", ".join(f"{name} {revision}" for name, revision in rooms if revision is not None) or None,
        *(verdict.backlog, verdict.version),
    )
    return ["-" if cell is None else plain(str(cell))[:64] for cell in cells]
