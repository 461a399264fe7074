"""Pi, Jetson and USB cameras, as far as they can be tested without one."""

import os
import sys

import pytest

from edgevision.cameras import picamera
from tests.support.broker import wait_until
from tests.support.picamera_double import IMX219, IMX708, Board, libcamera


@pytest.fixture
def board(monkeypatch):
    board = Board(IMX219)
    monkeypatch.setitem(sys.modules, "picamera2", board.module)
    monkeypatch.setitem(sys.modules, "libcamera", libcamera)
    monkeypatch.setattr(picamera, "TIMEOUT_SECONDS", 0.1)
    return board


@pytest.mark.parametrize(
    ("modes", "size", "mode", "shape"),
    [
        (IMX219, None, (1640, 1232), (1232, 1640)),
        (IMX219, (1920, 1080), (3280, 2464), (1080, 1920)),
        (IMX708, None, (2304, 1296), (1296, 2304)),
        (IMX708, (1001, 563), (2304, 1296), (562, 1000)),
    ],
)
def test_a_pi_gives_the_whole_view_without_padding(opened, board, modes, size, mode, shape):
    board.modes = modes
    image = opened("picamera", size).read(30).image
    assert board.configuration["sensor"]["output_size"] == mode
    assert image.shape == shape and image.min() == image.max() < 100


def test_a_pi_keeps_its_focus_and_frame_rate(opened, board):
    board.modes = IMX708
    opened("picamera", fps=10).read(30)
    assert board.configuration["controls"] == {
        "FrameDurationLimits": (100_000, 100_000),
        "AfMode": 0,
        "LensPosition": 0.25,
    }


def test_a_pi_recovers_from_no_module_a_refusal_and_a_loose_cable(opened, board, caplog):
    board.attached, board.refuses = False, True
    camera = opened("picamera")
    wait_until(lambda: "no camera module" in caplog.text)
    board.attached = True
    wait_until(lambda: "Configuration failed" in caplog.text)
    board.refuses = False
    assert camera.read(30)
    board.cable_loose = True
    wait_until(lambda: "stopped sending frames" in caplog.text)
    camera.read(0)
    assert camera.problem in ("stalled", "missing")
    board.cable_loose = False
    assert camera.read(30)
    camera.close()
    assert board.owner is None


def test_without_picamera2_the_log_says_what_to_install(opened, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    camera = opened("picamera")
    wait_until(lambda: "install python3-picamera2" in caplog.text)
    assert camera.problem == "missing"


GST_LAUNCH = r"""
import os, re, sys, time
pipeline = " ".join(sys.argv)
print("GST_ARGUS: Available Sensor modes :")
print("GST_ARGUS: 1920 x 1080 FR = 29,999999 fps Duration = 33333334 ;")
print("GST_ARGUS: 3280 x 2464 FR = 21,000000 fps Duration = 47619048 ;", flush=True)
if "fakesink" not in pipeline:
    number = lambda name: int(re.search(name + r"=(\d+)", pipeline)[1])
    assert (number("sensor-mode"), number("framerate")) == (1, 21)
    pixels = number("width") * number("height")
    with os.fdopen(number("fd"), "wb", 0) as sink:
        for shade in range(50, 55):
            sink.write(bytes([shade]) * pixels + bytes([128]) * (pixels // 2))
            time.sleep(0.1)
"""


def test_a_jetson_gives_whole_frames_and_restarts_gstreamer(opened, tmp_path, monkeypatch, caplog):
    program = tmp_path / "gst-launch-1.0"
    program.write_text(f"#!{sys.executable}\n{GST_LAUNCH}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    camera = opened("jetson", (644, 600), fps=30)
    wait_until(lambda: "GStreamer stopped" in caplog.text)
    for _ in range(3):
        image = camera.read(30).image
        assert image.shape == (480, 640) and 50 <= image.min() == image.max() < 55


def test_a_usb_camera_that_is_not_there_is_waited_for(opened, caplog):
    camera = opened("/dev/v4l/by-id/no-such-camera")
    wait_until(lambda: "not plugged in" in caplog.text)
    assert camera.problem == "missing" and not camera.finished
