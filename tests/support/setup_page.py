"""`edgevision setup` as a process, and an installer who works its page with clicks and keys."""

import contextlib
import json
import shutil
import subprocess
import sys

import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.support.broker import wait_until

DESKTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 2, "has_touch": True}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=60_000)


@contextlib.contextmanager
def edgevision(*arguments):
    command = [sys.executable, "-m", "edgevision", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium is not installed"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


class Installer:
    """`faults` collects script errors, blocked content and requests to anywhere but the page."""

    def __init__(self, browser, link, image_size, screen=DESKTOP):
        self.page = browser.new_page(ignore_https_errors=True, **screen)
        self.image_size, self.is_phone = image_size, screen is PHONE
        self.faults = []
        own = link.partition("#")[0], "data:", "blob:"
        self.page.on("pageerror", self.faults.append)
        self.page.on("console", lambda m: "Policy" in m.text and self.faults.append(m.text))
        self.page.on("request", lambda r: r.url.startswith(own) or self.faults.append(r.url))
        self.page.goto(link)
        expect(self.page.locator("#countdown")).to_contain_text("Closes in")

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def go_to(self, step):
        self.page.locator("nav").get_by_role("button", name=step).click()

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def spot(self, selector, shares):
        """Whole screen pixels, as a mouse or a finger gives."""
        # In one step, since the plan's elements are replaced whenever it is drawn.
        script = """selector => new Promise(done => requestAnimationFrame(() => setTimeout(
            () => done(document.querySelector(selector).getBoundingClientRect().toJSON()))))"""
        box = self.page.evaluate(script, selector)
        return np.rint(
            np.multiply(shares, (box["width"], box["height"])) + np.array([box["x"], box["y"]])
        )

    def tap(self, spot):
        (self.page.touchscreen.tap if self.is_phone else self.page.mouse.click)(*spot.tolist())

    def in_picture(self, pixel):
        return self.spot(".sheet", np.divide(pixel, self.image_size))

    def mark_point(self, pixel, position):
        self.tap(self.in_picture(pixel))
        for axis, value in zip("xyz", position, strict=True):
            self.page.locator(".point").last.get_by_label(axis, exact=True).fill(f"{value:g}")

    def place_board(self, name, corners, floor=(8, 8)):
        for x, y, _ in corners:
            self.tap(self.spot("#plan .floor", (x / floor[0], 1 - y / floor[1])))
        card = self.page.locator("#boards .card").last
        card.get_by_label("Name").fill(name)
        card.get_by_label("Bottom edge").fill(f"{corners[0][2]:g}")
        card.get_by_label("Top edge").fill(f"{corners[1][2]:g}")

    def calibrate(self, points, boards, seat_count, floor=(8, 8)):
        """`points` are (pixel, position) pairs, and `boards` maps names to corners."""
        for pixel, position in points:
            self.mark_point(pixel, position)
        expect(self.page.locator(".miss").last).to_contain_text("cm")
        self.sees("#camera-result", "(solved)")
        self.press("Next: Boards")
        self.page.get_by_label("Room width").fill(f"{floor[0]:g}")
        self.page.get_by_label("Room depth").fill(f"{floor[1]:g}")
        for name, corners in boards.items():
            self.place_board(name, corners, floor)
        self.press("Next: Seats")
        self.sees("#propose", f"Accept {seat_count} proposed")
        self.press("Accept")
        expect(self.page.locator("#chips button")).to_have_count(seat_count)

    def save(self, revision=1):
        self.go_to("Save")
        self.press("Save room")
        self.sees("#saved", f"as revision {revision}.")


@contextlib.contextmanager
def uncalibrated_unit(folder, video, broker, privacy=None):
    """A running unit whose camera is a video on repeat. Yields its unit.yaml."""
    repeat = ["ffmpeg", "-loglevel", "error", "-stream_loop", "40", "-i", video, "-c", "copy"]
    subprocess.run([*repeat, folder / "camera.mp4"], check=True, stdin=subprocess.DEVNULL)
    settings = {
        "id": "room-101",
        "source": "camera.mp4",
        "state_dir": "state",
        "broker": {"host": "127.0.0.1", "port": broker.port},
        "privacy": privacy or {},
    }
    config = folder / "unit.yaml"
    config.write_text(json.dumps(settings))
    with edgevision("run", "--config", config):
        wait_until((folder / "state" / "setup.sock").exists, 60, "the unit to start")
        yield config


def link_of(setup):
    return setup.stdout.readline().strip()
