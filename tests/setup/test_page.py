"""The page in Chromium, on a drawn classroom under a 102° distorting lens."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from playwright.sync_api import expect

from edgevision.config.room import Room, load_room, parse_room
from edgevision.demo.lesson import Lesson
from edgevision.demo.script import Cue
from edgevision.geometry.blanking import GREY
from tests.support.broker import Mosquitto, Subscriber, wait_until
from tests.support.projection import CAMERAS, room_of, seat_grid
from tests.support.setup_page import (
    PHONE,
    Installer,
    chromium,
    edgevision,
    link_of,
    uncalibrated_unit,
)

TRUE = CAMERAS["wide"]
NOSES = seat_grid(columns=4, rows=2, front=2.8, across=1.1, back=1.2)
NAMES = [row + number for row in "AB" for number in "1234"]
BOARDS = {"whiteboard": ((2, 0, 0.8), (6, 0, 2.4)), "screen": ((0, 0.5, 1), (0, 2, 2))}
SPOTS = [
    (0.8, 3, 0), (7, 3.2, 0), (3, 2.1, 0.75), (5.2, 2.1, 0.75),
    (0.5, 3.4, 1.8), (7.4, 3.6, 1.8), (2, 7, 2), (6, 7, 0),
]  # fmt: skip
MARKUP = "<img src=x onerror=reportError(1)>"


def exact_room(**changes_by_seat):
    seats = [
        {"id": name, "position": nose[:2].round(2).tolist()} | changes_by_seat.get(name, {})
        for name, nose in zip(NAMES, NOSES, strict=True)
    ]
    targets = [{"id": name, "corners": corners} for name, corners in BOARDS.items()]
    return Room(**room_of(TRUE.by_look_at(), seats=seats, targets=targets))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def lesson():
    return Lesson(exact_room(), [Cue(0, name, "whiteboard") for name in NAMES])


@pytest.fixture
def on_a_laptop(tmp_path, lesson):
    cv2.imwrite(str(tmp_path / "photo.jpg"), lesson.frame(0))

    def start(room, *options):
        (tmp_path / "room.yaml").write_text(f"# measured in May\n{room.to_yaml()}")
        return edgevision(
            "setup", tmp_path / "photo.jpg", "--room", tmp_path / "room.yaml", *options
        )

    return start


def is_filled(installer, pixel, grey):
    """Whether the picture that reached the browser is plain grey around a pixel."""
    script = """([u, v]) => [...document.querySelector("canvas").getContext("2d")
        .getImageData(u - 30, v - 30, 60, 60).data]"""
    patch = np.reshape(installer.page.evaluate(script, list(pixel)), (-1, 4))[:, :3]
    return np.abs(patch - grey).max() <= 3


def test_from_no_calibration_to_events_by_clicks(browser, lesson, tmp_path):
    lesson.film(tmp_path / "lesson.mp4", 4, fps=5)
    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        uncalibrated_unit(
            tmp_path, tmp_path / "lesson.mp4", broker, {"masks": [[0.4, 0, 0.1, 0.1]]}
        ) as config,
        edgevision("setup", "--config", config) as setup,
    ):
        installer = Installer(browser, link_of(setup), TRUE.size)
        assert is_filled(installer, (860, 50), 0)
        installer.calibrate(zip(TRUE.project(SPOTS), SPOTS, strict=True), BOARDS, len(NAMES))
        installer.save()
        for name in NAMES:
            topic = f"edgevision/room-101/seat/{name}/attention"
            heard.wait(topic, where=lambda event: event["target"] == "whiteboard")
        assert heard.wait("edgevision/room-101/room/result")[0]["accepted"]
        room = parse_room(json.dumps(heard.wait("edgevision/room-101/room/active")[0]).encode())

        def pull():
            command = ["pull", "room-101", "--proposed", "--broker", broker.url]
            done = subprocess.run(
                [sys.executable, "-m", "edgevision", *command], capture_output=True
            )
            return done.stdout

        proposed = parse_room(wait_until(pull))
        installer.press("Close")
        installer.sees("#curtain", "The page has closed")
        assert setup.wait(30) == 0

    assert installer.faults == []
    assert room.targets == exact_room().targets
    assert room.camera.horizontal_fov == pytest.approx(TRUE.fov, abs=1.5)
    assert room.camera.distortion[0] == pytest.approx(TRUE.distortion[0], abs=0.04)
    assert room.camera.solved.position == pytest.approx(TRUE.position, abs=0.08)
    for found in (room, proposed):
        assert [seat.id for seat in found.seats] == NAMES
        assert found.seat_positions() == pytest.approx(NOSES, abs=0.2)


def test_on_a_phone_over_tls_excluded_seats_stay_blank_and_ids_stay_text(
    browser, on_a_laptop, tmp_path
):
    first, second = TRUE.project(NOSES[:2])
    with on_a_laptop(exact_room(A1={"excluded": True}), "--listen", "0.0.0.0") as setup:
        scheme, _, port_and_token = link_of(setup).split(":")
        link = f"{scheme}://127.0.0.1:{port_and_token}"
        assert scheme == "https"
        installer = Installer(browser, link, TRUE.size, PHONE)
        page = installer.page
        assert is_filled(installer, first, GREY)
        assert not is_filled(installer, second, GREY)

        installer.go_to("Seats")
        for name in ("A1", "A2"):
            installer.press(name)
            page.get_by_label("Excluded").click()
        wait_until(lambda: is_filled(installer, second, GREY))
        assert is_filled(installer, first, GREY), "until the room without its exclusion is saved"

        installer.press("B1")
        page.locator("#seat").get_by_label("Name").fill(MARKUP)
        installer.go_to("Boards")
        page.locator("#boards").get_by_label("Name").first.fill(MARKUP)
        installer.sees("#legend", MARKUP)
        installer.save(revision=2)
        wait_until(lambda: not is_filled(installer, first, GREY))
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]

        stranger = browser.new_page(ignore_https_errors=True)
        stranger.goto(link)
        expect(stranger.locator("#curtain")).to_contain_text("has been used")
        page.close()

    room = load_room(tmp_path / "room.yaml")
    assert room.seats[4].id == room.targets[0].id == MARKUP
    assert [seat.id for seat in room.seats if seat.excluded] == ["A2"]
    assert (tmp_path / "room.yaml.previous").read_text().startswith("# measured in May")
    assert installer.faults == []


def test_seats_are_moved_flagged_measured_and_corrected(browser, on_a_laptop, tmp_path):
    room = exact_room(A2={"correction": (25, 0)}, B4={"position": (6.4, 4)})
    with on_a_laptop(room) as setup:
        installer = Installer(browser, link_of(setup), TRUE.size)
        page = installer.page
        installer.go_to("Seats")
        expect(page.locator(".sheet .grip")).to_have_count(len(NAMES))
        start, end = map(installer.in_picture, TRUE.project([(6.4, 4, 1.2), NOSES[-1]]))
        page.mouse.move(*start.tolist())
        page.mouse.down()
        page.mouse.move(*end.tolist(), steps=3)
        page.mouse.up()

        installer.tap(installer.in_picture(TRUE.project([(4, 7.5, 1.2)])[0]))
        installer.go_to("Save")
        installer.sees("#flags", "B5: too small to read")
        installer.go_to("Seats")
        installer.tap(installer.spot("#plan .floor", (0.05, 0.95)))
        installer.go_to("Save")
        installer.sees("#flags", "B6 is outside the 1920x1080 picture")
        expect(page.locator("#save")).to_be_disabled()
        installer.press("Undo")
        installer.sees("#summary", "9 seats")

        page.reload()
        installer.go_to("Check")
        installer.press("Measure")
        installer.sees("#aim-result", "B5: no face was read")
        installer.press("Correct ")
        installer.save(revision=2)
        saved = load_room(tmp_path / "room.yaml")

        (tmp_path / "room.yaml").write_text(room.to_yaml())
        installer.go_to("Check")
        installer.press("Remove")
        installer.go_to("Save")
        installer.press("Save room")
        installer.sees("#alert", "changed elsewhere")
        with page.expect_download() as download:
            installer.press("Download")
        assert len(load_room(download.value.path()).seats) == 9
        page.close()

    assert saved.seats[7].position == pytest.approx(NOSES[7, :2], abs=0.03)
    assert 0 < np.hypot(*saved.seats[1].correction) < 15, "the wrong 25° are measured away"
    assert installer.faults == []
