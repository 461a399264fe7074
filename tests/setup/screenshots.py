"""Remakes the manual's pictures from the demo room: python -m tests.setup.screenshots"""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np

from edgevision import overlay
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.demo.script import Cue
from edgevision.pipeline import Pipeline
from edgevision.vision.model import load_model
from tests.support.setup_page import DESKTOP, PHONE, Installer, chromium, edgevision, link_of

IMAGES = Path(__file__).parents[2] / "docs" / "images"
ROOM = classroom(18)
FLOOR = (7, 9)
TARGETS = ["whiteboard", "screen", "whiteboard", "whiteboard", "desk", "screen", "away"]


def save(name, image):
    cv2.imwrite(str(IMAGES / f"{name}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 85])


def steps(browser, lesson, screen):
    """A screenshot of each step, by its name."""
    marks = lesson.marks()
    back = lesson.layout.seat_positions[:, 1].max() + 1.4
    notice_boards = [(0.45, back, 2), (4.35, back, 2)]
    spots = [marks[0, 0], marks[4, 1], marks[7, 1], marks[17, 1], *notice_boards]
    points = [(lesson.layout.camera.project(spot), spot) for spot in spots]
    with edgevision("setup", "demo-room.png", "--room", "room.yaml") as setup:
        installer = Installer(browser, link_of(setup), ROOM.camera.image_size, screen)
        boards = {target.id: target.corners for target in ROOM.targets}
        installer.calibrate(points, boards, len(ROOM.seats), FLOOR)
        shots = {}
        for step in ("Camera", "Boards", "Seats", "Check", "Save"):
            installer.go_to(step)
            if step == "Seats":
                installer.press("C5")
                installer.page.get_by_label("Excluded").check()
            if step == "Check":
                installer.press("Measure")
                installer.sees("#aim-result", "measured")
            installer.page.wait_for_timeout(1000)
            shots[step] = cv2.imdecode(np.frombuffer(installer.page.screenshot(), np.uint8), 1)
        installer.page.close()
        return shots


def main():
    IMAGES.mkdir(exist_ok=True)
    names = [seat.id for seat in ROOM.seats]
    cues = [Cue(0, name, "whiteboard", i % 5 == 0) for i, name in enumerate(names)]
    cues += [Cue(9, name, TARGETS[i % len(TARGETS)], i % 7 == 1) for i, name in enumerate(names)]
    lesson, pipeline = Lesson(ROOM, cues), Pipeline(load_model(), ROOM)
    for seconds in np.arange(8, 11, 0.1):
        reading = pipeline.process(frame := lesson.frame(seconds), seconds)
    save("overlay", overlay.draw(frame, reading, pipeline.layout))

    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        os.chdir(folder)
        cv2.imwrite("demo-room.png", lesson.frame(0))
        desktop, phone = (steps(browser, lesson, screen) for screen in (DESKTOP, PHONE))
    for step in ("Camera", "Boards", "Seats", "Check"):
        save(f"setup-{step.lower()}", desktop[step])
    framed = [np.pad(shot, ((20,), (20,), (0,)), constant_values=255) for shot in phone.values()]
    save(
        "setup-phone",
        cv2.resize(np.hstack(framed), None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    )


if __name__ == "__main__":
    main()
