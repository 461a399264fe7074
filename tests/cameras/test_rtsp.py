"""Network cameras, against a real RTSP server."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from edgevision.cameras import opencv
from tests.support.broker import free_port, wait_until

PASSWORD = "s3cr3t-word"
SETTINGS = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: camera, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}
paths: {{room: {{}}}}
"""


class IpCamera:
    def __init__(self, folder):
        port = free_port()
        self.url = f"rtsp://camera:{PASSWORD}@127.0.0.1:{port}/room"
        self.settings = folder / "mediamtx.yml"
        self.settings.write_text(SETTINGS.format(port=port, password=PASSWORD))
        self.processes = []

    def start(self, picture="testsrc2"):
        tools = Path(__file__).parents[2] / "build/tools/bin"
        server = shutil.which("mediamtx", path=f"{os.environ['PATH']}:{tools}")
        assert server, "run tests/system-packages.sh"
        self.processes = [subprocess.Popen([server, self.settings], cwd=self.settings.parent)]
        film = f"-v quiet -re -f lavfi -i {picture}=size=320x180:rate=20 -pix_fmt yuv420p"
        send = "-c:v libx264 -preset ultrafast -tune zerolatency -g 10 -rtsp_transport tcp -f rtsp"
        while len(self.processes) == 1:  # until the server is listening
            sender = subprocess.Popen(["ffmpeg", "-nostdin", *f"{film} {send}".split(), self.url])
            try:
                sender.wait(1.5)
                assert self.processes[0].poll() is None, "mediamtx has stopped"
            except subprocess.TimeoutExpired:
                self.processes.append(sender)

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


@pytest.fixture
def ip_camera(tmp_path, monkeypatch):
    monkeypatch.setattr(opencv, "TIMEOUT_SECONDS", 2)
    with contextlib.closing(IpCamera(tmp_path)) as ip_camera:
        yield ip_camera


def sees(camera):
    return wait_until(lambda: (frame := camera.read(0.1)) and not camera.problem and frame, 60)


def test_a_stream_that_is_late_then_silent_is_found_again(opened, ip_camera, caplog, capfd):
    camera = opened(ip_camera.url)
    wait_until(lambda: camera.problem == "missing")
    ip_camera.start()
    assert sees(camera).image.shape == (180, 320, 3)

    ip_camera.processes[0].send_signal(signal.SIGSTOP)  # the connection stays open
    wait_until(lambda: "stopped sending frames" in caplog.text)
    assert camera.problem in ("stalled", "missing")
    camera.read(0)
    ip_camera.close()
    ip_camera.start()
    sees(camera)
    assert PASSWORD not in caplog.text + capfd.readouterr().err


def test_a_wrong_password_is_named_but_not_shown(opened, ip_camera, caplog):
    ip_camera.start()
    camera = opened(ip_camera.url.replace(PASSWORD, "wr0ng-word"))
    wait_until(lambda: "password" in caplog.text)
    assert camera.problem == "missing" and "wr0ng-word" not in caplog.text


def test_a_stream_of_one_picture_is_frozen(opened, ip_camera, monkeypatch):
    monkeypatch.setattr(opencv.NetworkCamera, "frozen_seconds", 0.2)
    ip_camera.start("smptebars")
    camera = opened(ip_camera.url)
    assert wait_until(lambda: camera.read(0.1) and camera.problem, 60) == "frozen"


def test_a_stream_too_heavy_to_decode_is_dropped_before_delay_builds_up(
    opened, ip_camera, monkeypatch, caplog
):
    grab = opencv.Capture.wait
    monkeypatch.setattr(opencv.Capture, "wait", lambda self: (time.sleep(0.25), grab(self)))
    monkeypatch.setattr(opencv, "BEHIND_SECONDS", 0.2)
    ip_camera.start()
    opened(ip_camera.url)
    assert wait_until(lambda: "runs behind" in caplog.text, 60)
