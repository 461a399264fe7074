"""The capture thread, on a source that misbehaves to order."""

import contextlib
import threading
import time

import pytest

from edgevision.cameras import camera as module
from edgevision.cameras.camera import Camera
from edgevision.cameras.framing import Framing
from edgevision.cameras.source import CameraError
from tests.support.broker import wait_until
from tests.support.scenes import furnished, noisy, photograph

WALL = furnished(2)


class Scripted:
    frozen_seconds = 0.2

    def __init__(self):
        self.picture, self.plugged_in, self.stuck = photograph(WALL), True, False
        self.flowing = threading.Event()
        self.flowing.set()
        self.opened, self.closed, self.count = [], 0, 0

    def open(self):
        self.opened.append(time.monotonic())
        if not self.plugged_in:
            raise CameraError("not plugged in")
        return self

    def wait(self):
        time.sleep(0.01)
        self.flowing.wait()
        if not self.plugged_in:
            raise RuntimeError("the driver's own error")
        self.count += not self.stuck

    def take(self):
        return noisy(self.picture, self.count)

    def close(self):
        self.closed += 1


@pytest.fixture
def source(opened):
    return Scripted()


@contextlib.contextmanager
def running(source):
    with contextlib.closing(Camera(source.open, 100, Framing(None, 0, []))) as camera:
        try:
            yield camera
        finally:
            source.flowing.set()


def sees(camera, problem):
    wait_until(lambda: camera.read(0.05) and camera.problem == problem, what=problem)


def test_a_slow_reader_gets_the_newest_frame(source):
    with running(source) as camera:
        wait_until(lambda: source.count > 5)
        then, count = time.monotonic(), source.count
        wait_until(lambda: source.count > count + 5)
        assert camera.read(5).seconds > then
    assert source.closed == 1


def test_a_camera_missing_at_boot_is_tried_ever_less_often_and_logged_once(source, caplog):
    source.plugged_in = False
    with running(source) as camera:
        wait_until(lambda: len(source.opened) >= 5)
        assert (camera.read(0), camera.problem) == (None, "missing")
        assert source.opened[4] - source.opened[3] >= 0.4
        assert caplog.text.count("not plugged in") == 1
        source.plugged_in = True
        sees(camera, None)


def test_an_unplugged_camera_is_closed_and_found_again(source):
    with running(source) as camera:
        sees(camera, None)
        source.plugged_in = False
        wait_until(lambda: camera.problem == "missing")
        assert source.closed == 1
        source.plugged_in = True
        sees(camera, None)


def test_a_frozen_camera_is_reopened_and_stays_frozen_until_it_changes(source):
    with running(source) as camera:
        source.stuck = True
        sees(camera, "frozen")
        wait_until(lambda: len(source.opened) >= 4)
        assert source.opened[3] - source.opened[2] >= 0.4
        assert camera.read(5).problem == "frozen"
        source.stuck = False
        sees(camera, None)


def test_a_driver_that_hangs_is_a_stall_and_then_ends_the_process(source, monkeypatch):
    monkeypatch.setattr(module, "STALL_SECONDS", 0.2)
    with running(source) as camera:
        sees(camera, None)
        source.flowing.clear()
        wait_until(lambda: camera.problem == "stalled")
        camera.read(0)
        monkeypatch.setattr(module, "HUNG_SECONDS", 0.1)
        with pytest.raises(OSError, match="hung"):
            camera.read(0)


def test_a_knocked_camera_still_shows_its_picture_and_a_new_room_clears_it(source, tmp_path):
    file = tmp_path / "aim.json"
    with running(source) as camera:
        camera.watch_aim(file, 1)
        wait_until(file.exists)
    source.picture = photograph(WALL, pan=5)
    with running(source) as camera:
        camera.watch_aim(file, 1)
        sees(camera, "moved")
        camera.watch_aim(file, 2)
        sees(camera, None)
