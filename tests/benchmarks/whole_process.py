"""`edgevision run` as a user starts it: a video file in real time, and a real broker."""

import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2

from tests.support.broker import Mosquitto, Subscriber


def decoding_seconds(video):
    capture, frames, start = cv2.VideoCapture(str(video)), 0, time.process_time()
    while capture.read()[0]:
        frames += 1
    return time.process_time() - start, frames


@contextmanager
def running(folder, video, room, *options, **settings):
    """The process, and a subscriber to its broker. The unit's id is `bench`."""
    folder = Path(folder)
    with Mosquitto(folder, "max_queued_messages 0") as broker, Subscriber(broker.port) as heard:
        unit = {"id": "bench", "source": str(video.resolve()), "room": str(room.resolve())}
        unit |= {"state_dir": "state", "clock": "system"}
        unit |= {"broker": {"host": "127.0.0.1", "port": broker.port}, **settings}
        (folder / "unit.yaml").write_text(json.dumps(unit))
        command = [sys.executable, "-m", "edgevision", "run", "--config", folder / "unit.yaml"]
        with subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL) as process:
            try:
                yield process, heard
            finally:
                process.terminate()


def measure_run(video, room):
    with tempfile.TemporaryDirectory() as folder, running(folder, video, room) as (process, heard):
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
        heard.wait("edgevision/bench/seat/+/attention", where=lambda e: e["yaw"] is not None)
        first, peak_kb = time.monotonic() - start, 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak_kb = max([peak_kb, *map(int, re.findall(r"VmHWM:\s*(\d+)", status))])
            time.sleep(0.2)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    decoding, frames = decoding_seconds(video)
    return {
        "seconds_to_first_event": round(first, 2),
        "peak_mb": round(peak_kb * 1.024 / 1000),
        "cpu_ms_per_frame": round(1000 * (sum(after[:2]) - sum(before[:2])) / frames, 1),
        "of_which_decoding": round(1000 * decoding / frames, 1),
    }
