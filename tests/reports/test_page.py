"""The report in Chromium."""

import pytest

from edgevision.recorder import schema
from tests.support.school_days import always, lively, record
from tests.support.scripted_unit import room_of
from tests.support.setup_page import DESKTOP, PHONE, chromium

MARKUP = "<img src=x onerror=alert(1)>\"'"


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path, report):
    """Opens a report, which must fetch nothing, log nothing and fit the screen's width."""

    def run(*arguments, screen=DESKTOP):
        out, page, noise = tmp_path / "report.html", browser.new_page(**screen), []
        assert report("--out", out, *arguments) == []
        page.on("console", lambda message: noise.append(message.text))
        page.on("request", lambda request: noise.append(request.url))
        page.goto(out.as_uri())
        assert noise == [out.as_uri()]
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return run


def test_the_page_draws_what_was_recorded(engine, show):
    record(engine, "2026-03-02 09:00", 60, always("board", "board", "desk", "unknown"), room_of(4))
    room = room_of(4, revision=2)
    room["seats"][3]["excluded"] = True
    room["seats"][0]["position"] = [6, 5]
    record(engine, "2026-03-02 09:01:30", 30, always("board", "away", "absent"), room)
    page = show()
    answer = page.inner_text(
        ".answer"
    )  # 150 of 240 s read; 60 s unknown, and 4 seats for 30 s lost
    assert "faced “board” for 62%" in answer and "57% of the time" in answer and "35–79%" in answer
    assert "09:01:00–09:01:30 (30 s)" in page.inner_text(".gaps")

    chart = page.locator(".timeline > svg").bounding_box()
    gaps = [gap.bounding_box() for gap in page.locator(".timeline rect.gap").all()]
    assert (gaps[0]["x"] - chart["x"]) / chart["width"] == pytest.approx(0.5, abs=0.01)
    area = sum(gap["width"] * gap["height"] for gap in gaps)
    assert area / chart["width"] / chart["height"] == pytest.approx(0.25, abs=0.01)

    page.locator(".pie").scroll_into_view_if_needed()
    pie = page.locator(".pie").bounding_box()
    for x, y, tone in ((0.88, 0.5, "target-0"), (0.42, 0.87, "away"), (0.23, 0.23, "gap")):
        point = [pie["x"] + x * pie["width"], pie["y"] + y * pie["height"]]
        assert tone in page.evaluate(
            "at => document.elementFromPoint(...at).classList.value", point
        )

    before, after = ([*each.locator(".seat").all()] for each in page.locator(".map").all())
    assert (len(before), len(after)) == (4, 3)
    for seats, is_left in ((before, True), (after, False)):
        assert (seats[0].bounding_box()["x"] < seats[1].bounding_box()["x"]) == is_left
    assert page.locator(".map .slice").count() == 0 and "By seat" not in page.inner_text("main")
    assert show("--seats").locator(".map .slice.target-0").count() == 3


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_many_rooms_days_and_lessons_fit_and_names_stay_text(tmp_path, engine, show, screen):
    room = room_of([MARKUP, *"BCDEFG"])
    room["targets"][0]["id"] = MARKUP
    for day in ("02", "04"):
        record(engine, f"2026-03-{day} 09:00", 120, lively([MARKUP]), room, unit=MARKUP, step=10)
    record(engine, "2026-03-02 09:00", 60, always("desk"), room_of(1, targets=[]), unit="hall")
    record(engine, "2026-03-02 09:00", 60, always("desk"), room_of(1), unit="lab", level="room")
    record(engine, "2026-01-05 09:00", 10, always("desk"), room_of(1), unit="shut")
    timetable = tmp_path / "timetable.csv"
    timetable.write_text("lesson,day,start,end\n<b>One,mon-fri,9:00,9:01\nBoth,mon-fri,9:00,9:02\n")
    page = show("--from", "2026-03-01", "--timetable", timetable, "--seats", screen=screen)
    text = page.inner_text("main")
    assert page.locator("img, th b").count() == 0 and MARKUP in text and "<b>One" in text
    assert "Nothing was recorded in this time by shut" in text and "No figures left" in text
    assert "4 min of 4 min" in text  # lessons that overlap are not counted twice


def test_a_room_that_never_reached_the_recorder_is_said_to_be_missing(engine, show):
    record(engine, "2026-03-02 09:00", 3, always("unknown"), room_of(1))
    with engine.begin() as connection:
        connection.execute(schema.rooms.delete())
    text = show("--seats").inner_text("main")
    assert "no copy of this room" in text and "No head could be read" in text
