import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.recorder import erasing, schema
from edgevision.reports import spans, wording
from edgevision.reports.tally import Tally
from tests.support.broker import wait_until
from tests.support.recording import count, process
from tests.support.school_days import always, at, record
from tests.support.scripted_unit import room_of, unit_settings


def seconds(rows, **where):
    """Seat-seconds by state, of the class unless a seat is named, without the zeros."""
    found = {}
    for row in rows:
        if row.items() >= ({"seat": ""} | where).items() and float(row["seat_seconds"]):
            found[row["state"]] = found.get(row["state"], 0) + float(row["seat_seconds"])
    return found


def figures(rows, state):
    [row] = [row for row in rows if row["state"] == state and not row["seat"]]
    return [row[key] and float(row[key]) for key in ("share", "lower", "upper", "coverage")]


def test_a_lesson_with_a_recorder_outage_and_a_power_cut(tmp_path, broker, db, engine, report):
    unit_settings(tmp_path, broker.port, 3)
    recorder = ("edgevision", "record", "--db", db, "--broker", broker.url)
    unit = [sys.executable, "-m", "tests.reports.lesson_unit", tmp_path / "unit.yaml"]

    def has_summaries(wanted):
        wait_until(lambda: count(engine, schema.summaries) == wanted, 90, f"{wanted} summaries")

    with subprocess.Popen([*unit, "0", "155", "cut"], stdin=subprocess.PIPE) as first_boot:
        with process(*recorder):
            has_summaries(5)
        broker.kill()  # with the recorder's session, so that only a replay can fill the outage
        broker.start()
    assert first_boot.returncode == -signal.SIGKILL
    with subprocess.Popen([*unit, "180", "312", "stop"], stdin=subprocess.PIPE), process(*recorder):
        has_summaries(15 + 13)

    rows = report("--from", "2026-06-01 09:00", "--to", "2026-06-01 09:05", "--seats")
    # Nothing is known from the first boot's last summary, at 150 s, to the second boot, at 180 s.
    lost = {"not_recorded": 30}
    assert seconds(rows, seat="A1") == {"board": 73 + 100, "desk": 77 + 20, "smiling": 12} | lost
    assert (
        seconds(rows, seat="A2")
        == {"desk": 45, "away": 56, "unknown": 49 + 10, "board": 110} | lost
    )
    assert seconds(rows, seat="A3") == {"absent": 150 + 60, "board": 60} | lost
    assert seconds(rows) == {
        **{"board": 343, "desk": 142, "away": 56, "smiling": 12},
        **{"unknown": 59, "absent": 210, "not_recorded": 90},
    }
    expected = [343 / 541, 343 / 690, (343 + 149) / 690, 541 / 690]
    assert figures(rows, "board") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("db", ["sqlite", "postgresql"], indirect=True)
def test_a_timetable_follows_the_school_s_clock_over_its_change(tmp_path, engine, report):
    for day in ("2026-03-27", "2026-03-30"):  # the clocks go forward between them
        record(engine, f"{day} 08:59", 180, always("board", "desk"), room_of(2), step=60)
        record(engine, f"{day} 09:00", 60, always("away"), room_of(1), unit="lab", step=60)
    timetable = tmp_path / "timetable.csv"
    timetable.write_text(
        "lesson,day,start,end,unit\nOne,mon-sun,09:00,09:01,\nTwo,mon,09:01,09:03,room-101\n"
        "Trip,2026-03-27,14:00,14:01,room-101\n"
    )
    rows = report("--timetable", timetable, "--from", "2026-03-01")
    assert sorted({(row["start"], row["lesson"]) for row in rows}) == [
        ("2026-03-27T09:00:00+00:00", "One"),
        ("2026-03-27T14:00:00+00:00", "Trip"),
        ("2026-03-30T09:00:00+01:00", "One"),
        ("2026-03-30T09:01:00+01:00", "Two"),
    ]
    assert seconds(rows, lesson="One") == {"board": 120, "desk": 120, "away": 120}
    assert seconds(rows, lesson="Two") == {"board": 60, "desk": 60, "not_recorded": 120}
    assert seconds(rows, lesson="Trip") == {"not_recorded": 120}
    assert figures([row for row in rows if row["lesson"] == "Trip"], "board") == ["", 0, 1, 0]
    only = report("--timetable", timetable, "--lesson", "one", "--unit", "lab")
    assert seconds(only) == {"away": 60}


def test_by_default_it_is_the_last_day_s_hours_and_the_class_alone(engine, report):
    record(engine, "2026-03-02 09:00", 60, always("desk"), room_of(1))
    record(engine, "2026-03-03 09:00:03", 60, always("board"), room_of(1))
    record(engine, "2026-03-03 09:02", 5, always("board"), room_of(1))
    record(engine, "2999-03-03 09:00", 60, always("away"), room_of(1), unit="wrong-clock")
    rows = report()
    assert seconds(rows) == {"board": 65, "not_recorded": 57}
    assert {row["seat"] for row in rows} == {""}
    assert seconds(report("--from", "0002-01-01", "--to", "2026-03-02")) == {"desk": 60}
    assert seconds(report("--from", "2026-03-02 09:00:14", "--to", "2026-03-02 09:02")) == {
        "desk": 46,
        "not_recorded": 60,
    }


def test_lessons_that_are_still_to_come_are_not_gaps(tmp_path, engine, report, monkeypatch):
    record(engine, "2026-03-02 09:00", 60, always("board"), room_of(1))
    monkeypatch.setattr(spans, "now_ms", lambda: round(at("2026-03-02 09:01:05") * 1000))
    timetable = tmp_path / "timetable.csv"
    timetable.write_text("lesson,day,start,end\nOne,mon,09:00,10:00\nTwo,mon,10:00,11:00\n")
    assert seconds(report("--timetable", timetable)) == {"board": 60, "not_recorded": 5}


def test_withheld_totals_widen_the_bounds_and_smiles_can_be_off(engine, report):
    privacy = {"level": "room", "smiles": False}
    record(engine, "2026-03-02 09:00", 60, always(*["board"] * 6), room_of(6), **privacy)
    few = always("desk", *["absent"] * 5)
    record(engine, "2026-03-02 09:01", 20, few, room_of(6), **privacy)
    rows = report()
    assert seconds(rows) == {"board": 360, "withheld": 120}
    assert figures(rows, "board") == [1, 0.75, 1, 0.75]
    assert "smiling" not in {row["state"] for row in rows}


def test_an_erased_seat_is_a_gap_for_itself_and_no_part_of_the_class(engine, report):
    record(engine, "2026-03-02 09:00", 60, always("board", "away"), room_of(2))
    erasing.erase(engine, 1, "A2", 0, round(at("2026-03-02 09:00:40") * 1000))
    rows = report("--seats")
    assert seconds(rows) == {"board": 60, "away": 20}
    assert seconds(rows, seat="A2") == {"away": 20, "not_recorded": 40}


def test_names_are_not_formulas(tmp_path, engine, report):
    record(engine, "2026-03-02 09:00", 10, always("board"), room_of(["=Zoë()"]), unit="@lab")
    report("--seats", "--out", tmp_path / "out.csv")
    text = (tmp_path / "out.csv").read_text()
    assert text.startswith("\ufeffunit,") and "\n'@lab," in text and ",'=Zoë()," in text


def test_mistakes_are_named_and_overwrite_nothing(tmp_path, db, engine, report):
    assert "nothing to report" in report()
    record(engine, "2026-03-02 09:00", 60, always("board"), room_of(1))
    timetable = tmp_path / "timetable.csv"
    timetable.write_text("lesson,day,start,end\nOne,tue,09:00,10:00\n")
    assert "runs from 2026-03-02 09:00 to 2026-03-02 09:01 GMT" in report("--from", "2026-04-01")
    assert "it has room-101" in report("--unit", "room-1")
    assert "needs a --timetable" in report("--lesson", "One")
    assert "no lesson falls" in report("--timetable", timetable)
    assert "it has One" in report("--timetable", timetable, "--lesson", "Two")
    assert "made from" in report("--timetable", timetable, "--out", timetable)
    assert ".html or .csv" in report("--out", db)
    rows = "".join(f"Class {number},mon,09:00,10:00\n" for number in range(101))
    timetable.write_text(f"lesson,day,start,end\n{rows}")
    assert "in the column `unit`" in report("--timetable", timetable)
    assert "no folder" in report("--out", tmp_path / "missing/report.html")


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["board", "desk", "absent"]), st.booleans()), max_size=40)
)
def test_the_true_share_lies_within_the_bounds_as_printed(seats):
    tally, truth = Tally(), [target for target, _ in seats if target != "absent"]
    for target, is_read in seats:
        tally.count({"seat_seconds": {target if is_read else "unknown": 10}}, 1)
    if truth:
        lower, upper = map(int, wording.bounds(tally.facing("board"))[:-1].split("–"))
        assert lower * len(truth) <= 100 * truth.count("board") <= upper * len(truth)
