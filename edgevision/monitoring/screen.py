"""Draws live units as lines of text: one room's seat map, or a line for each of many rooms."""

from collections import Counter

from edgevision.config.room import Room
from edgevision.delivery import topics
from edgevision.events import readable_seconds
from edgevision.monitoring.live import CURRENT_SECONDS, LiveUnit, SeatNow
from edgevision.monitoring.terminal import age, painted, plain
from edgevision.readings import ABSENT, AWAY, BUILT_IN_TARGETS, DESK, UNKNOWN

TARGET_COLOURS = (75, 43, 175, 105, 149, 123)  # of xterm's 256
BUILT_IN_COLOURS = {DESK: 178, AWAY: 209, UNKNOWN: 248, ABSENT: 242}
ROW_METRES = 0.45  # seats that are nearer than this, front to back, share a row
WIDEST_SEAT = 12
BAR_WIDTH = 30
DIM, BOLD = "2", "1"


def draw(units: dict[str, LiveUnit], problem: str | None, columns: int, rows: int) -> list[str]:
    if not units:
        lines = ["Waiting for a unit. Each reports at least every 30 s."]
    elif len(units) == 1:
        [(name, unit)] = units.items()
        lines = _one_room(name, unit, columns, rows - 2)
    else:
        width = max(map(len, units))
        lines = [_overview(name.ljust(width), units[name]) for name in sorted(units)[:rows]]
    hint = "Ctrl-C ends this." + " Name a unit to see its seats." * (len(units) > 1)
    if (hidden := max(len(lines), len(units)) - (rows - 2)) > 0:
        hint = f"{hidden} more lines do not fit. {hint}"
    return [*lines[: rows - 2], "", painted(plain(problem or hint), BOLD if problem else DIM)]


def _one_room(name: str, unit: LiveUnit, columns: int, rows: int) -> list[str]:
    facts = [unit.status or "heard"]
    if unit.health and unit.health.fps and unit.is_current:
        facts.append(f"{unit.health.fps:g} fps")
    if unit.room:
        facts.append(f"revision {unit.room.revision}")
    lines = [f"{painted(plain(name), BOLD)}  {plain(', '.join(facts))}", _caveat(unit)]
    seats = unit.seats if unit.is_current else {}
    if unit.totals is None:
        lines += _seat_map(seats, unit.room, columns, rows - 6)
    if counts := _counts(unit):
        labels = [
            f"{painted(' ', _fill(target, unit.room))} {plain(target)} {count:.3g}"
            for target, count in counts.items()
        ]
        if smiling := sum(bool(seat.smiling) for seat in seats.values()):
            labels.append(f":) {smiling}")
        lines += ["", _bar(counts, unit.room, min(columns, 2 * BAR_WIDTH)), "  ".join(labels)]
    return lines


def _overview(name: str, unit: LiveUnit) -> str:
    counts = _counts(unit)
    present = sum(counts.values()) - counts.get(ABSENT, 0)
    facing = sum(count for target, count in counts.items() if target not in BUILT_IN_TARGETS)
    words = f"{facing:.0f} face a target; {readable_seconds(counts):.0f} of {present:.0f} read"
    bar = _bar(counts, unit.room, BAR_WIDTH) if counts else " " * BAR_WIDTH
    return f"{plain(name)}  {bar}  {_caveat(unit) or (words if counts else '')}"


def _caveat(unit: LiveUnit) -> str:
    """Why the seats are not shown as they are now."""
    health, text = unit.health, ""
    if unit.status not in (None, topics.ONLINE) and not unit.is_current:
        text = f"the unit is {unit.status}"
    elif health and health.camera != "ok":
        text = f"the camera is {health.camera}"
    elif health and health.calibration != "ok":
        text = health.calibration_problem or "the unit has no calibration"
    elif health and health.clock != "ok":
        text = "the unit's clock is not set"
    elif not unit.is_current:
        text = "waiting for a summary"
    elif unit.late_seconds > CURRENT_SECONDS:
        text = f"catching up: this is {age(unit.late_seconds)} old"
    elif unit.totals and unit.totals.seat_seconds is None:
        text = "totals are withheld: fewer than five seats can be read"
    return text and painted(plain(text), "33")


def _counts(unit: LiveUnit) -> dict[str, float]:
    """Seats by target: now, or at privacy level `room` on average over the last summary."""
    counts: dict[str, float] = {}
    if unit.is_current and unit.totals and unit.totals.seconds:
        seat_seconds = unit.totals.seat_seconds or {}
        counts = {
            name: value / unit.totals.seconds for name, value in seat_seconds.items() if value
        }
    elif unit.is_current:
        counts = dict(Counter(seat.target for seat in unit.seats.values() if seat.target))
    order = [*sorted(counts.keys() - BUILT_IN_TARGETS), *BUILT_IN_TARGETS]
    return {target: counts[target] for target in order if target in counts}


def _fill(target: str, room: Room | None) -> str:
    names = [each.id for each in room.targets] if room else []
    own = TARGET_COLOURS[names.index(target) % len(TARGET_COLOURS) if target in names else 0]
    return f"38;5;16;48;5;{BUILT_IN_COLOURS.get(target, own)}"


def _bar(counts: dict[str, float], room: Room | None, width: int) -> str:
    text, drawn, so_far = "", 0, 0.0
    for target, count in counts.items():
        so_far += count
        size = round(width * so_far / sum(counts.values())) - drawn
        label = plain(target) if len(target) < size else ""
        text += painted(label.ljust(size), _fill(target, room))
        drawn += size
    return text


def _seat_rows(seats: dict[str, SeatNow], room: Room | None) -> list[list[tuple[float, str]]]:
    """From the back to the front: each seat's x and id, from left to right."""
    if room is None:
        placed = [(-(at // 6), at % 6, seat) for at, seat in enumerate(seats)]
    else:
        noses = zip(room.seats, room.seat_positions().tolist(), strict=True)
        placed = [(y, x, seat.id) for seat, (x, y, _) in noses if not seat.excluded]
    rows: dict[float, list[tuple[float, str]]] = {}
    for y, x, seat in sorted(placed, reverse=True):
        row_y = next(reversed(rows), y)
        rows.setdefault(row_y if row_y - y < ROW_METRES else y, []).append((x, seat))
    return [sorted(row) for row in rows.values()]


def _seat_map(seats: dict[str, SeatNow], room: Room | None, columns: int, height: int) -> list[str]:
    if not (rows := _seat_rows(seats, room)):
        return []
    most = max(map(len, rows))
    pitch = max(min(columns // most, WIDEST_SEAT + 1), 3)
    width = min(columns, pitch * most)
    left, right = min(row[0][0] for row in rows), max(row[-1][0] for row in rows)
    tall = min(max(height // len(rows), 1), 3)  # lines a row: the id, the target, and a blank
    lines = []
    for row in rows:
        texts, used = [""] * tall, 0
        for at, (x, seat) in enumerate(row):
            wanted = round((x - left) / (right - left or 1) * (width - pitch))
            start = max(min(wanted, width - pitch * (len(row) - at)), used)
            state = seats.get(seat, SeatNow())
            style = _fill(state.target, room) if state.target else DIM
            for line, text in enumerate(_seat_text(seat, state, pitch - 1, tall)):
                texts[line] += " " * (start - used) + painted(text, style) + " "
            used = start + pitch
        lines += texts
    return [*lines, painted(" front ".center(width - 1, "-"), DIM)] if room else lines


def _seat_text(seat: str, state: SeatNow, width: int, tall: int) -> list[str]:
    target, smile = plain(state.target or "-"), ":)" * bool(state.smiling)
    if len(target) > width:  # board_1 and board_2 differ at the end
        target = target[: width - 1] + target[-1]
    name = plain(seat) if tall > 1 else f"{plain(seat)} {target}"
    first = name[: width - len(smile)].ljust(width - len(smile)) + smile
    return [first, target.ljust(width)][:tall]
