from pathlib import Path

import pytest

from edgevision.errors import UserError
from edgevision.reports.timetable import Lesson, read_timetable

HEADER = "lesson,day,start,end\n"


def read(tmp_path, text):
    (tmp_path / "timetable.csv").write_text(text)
    return read_timetable(tmp_path / "timetable.csv")


def test_the_example_is_read():
    lessons = read_timetable(Path(__file__).parents[2] / "configs/school/timetable.csv")
    assert lessons[-1] == Lesson("Science club", frozenset([4]), 51600, 54000, "room-101")


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "Period 3,mon,11:20,13:05\n",
        HEADER + "Period  3 ,Monday,11.20,13.05\n\n,,,\nPeriod 3,mon,11:20,13:05",
        "\ufeffYear 9\r\nPeriod;Teacher;Days;From;To\r\nPeriod 3;X;MON;11:20:00 AM;1:05 p.m.\r\n",
    ],
)
def test_as_people_and_spreadsheets_write_it(tmp_path, text):
    assert read(tmp_path, text) == [Lesson("Period 3", frozenset([0]), 40800, 47100, None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("One,mon,12:30,1:30", "24-hour clock"),
        ("One,mon,1:30,2:30", "may be the afternoon"),
        ("One,mon,1:30,2:30 pm", "may be the afternoon"),
        ("One,mon,9:00,25:00", "write the time '25:00'"),
        ("One,02/03/2026,9:00,10:00", "2026-03-02"),
        ("One,someday,9:00,10:00", "is not a day"),
        ("One,mon,9:00,", "the end is missing"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_line(tmp_path, row, cause):
    with pytest.raises(UserError, match=f"timetable.csv:2: .*{cause}"):
        read(tmp_path, HEADER + row)
