"""Every way into the pipeline, as a user starts it, on drawn rooms from small to large.

`python -m tests.benchmarks.interfaces` prints Markdown. Times are of the whole process on the
processor, so they include decoding, and other work on the machine changes them little.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from edgevision.delivery.outbox import Outbox
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.events import ATTENTION, Message
from tests.benchmarks.whole_process import decoding_seconds, measure_run, running
from tests.support.broker import wait_until

ROOMS = ((1, (640, 480)), (30, (1920, 1080)), (300, (3840, 2160)))
FRAMES, SEARCHED_FRAMES = 100, 11
BACKLOGS = (1_000, 50_000)
WORK = Path("build/bench")


def film(seats, size):
    """The whole lesson, its start, and its first frame."""
    room, folder = classroom(seats, size), WORK / f"drawn-{seats}"
    videos = {count: folder / f"{count}.mp4" for count in (FRAMES, SEARCHED_FRAMES, 1)}
    if not (folder / "room.yaml").exists():
        folder.mkdir(parents=True, exist_ok=True)
        lesson = Lesson(room)
        for count, video in videos.items():
            lesson.film(video, count / 10)
        (folder / "room.yaml").write_text(room.to_yaml())
    return videos, folder / "room.yaml"


def cpu_ms(*arguments):
    before = sum(os.times()[2:4])
    command = [sys.executable, "-m", "edgevision", *arguments]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (sum(os.times()[2:4]) - before)


def measure(videos, room, scratch):
    def analyze(count, *options):
        first, every = (cpu_ms("analyze", videos[n], *options) for n in (1, count))
        return first, (every - first) / (count - 1)

    start, seated = analyze(FRAMES, "--room", room)
    overlaid = analyze(FRAMES, "--room", room, "--overlay", scratch / "overlay.mp4")[1]
    run = measure_run(videos[FRAMES], room)
    return {
        "Decoding alone, ms a frame": 1000 * decoding_seconds(videos[FRAMES])[0] / FRAMES,
        "`analyze --room`, ms a frame": seated,
        "The same with `--overlay`": overlaid,
        "`analyze` without a room, ms a frame": analyze(SEARCHED_FRAMES)[1],
        "`analyze --room`, ms to start and read one frame": start,
        "`run` in its first 10 s, ms a frame": run["cpu_ms_per_frame"],
        "`run`, ms on the clock to its first target": 1000 * run["seconds_to_first_event"],
        "`run`, peak MB": run["peak_mb"],
        "A new room, ms on the clock from `room/set` to its result": update_ms(videos, room),
    }


def update_ms(videos, room):
    with (
        tempfile.TemporaryDirectory() as folder,
        running(folder, videos[FRAMES], room) as (_, heard),
    ):
        (active, *_) = heard.wait("edgevision/bench/room/active")
        heard.wait("edgevision/bench/seat/+/attention")
        start = time.monotonic()
        heard.publish("edgevision/bench/room/set", json.dumps(active | {"revision": 99}))
        heard.wait("edgevision/bench/room/result", where=lambda result: result["revision"] == 99)
        return 1000 * (time.monotonic() - start)


def drained_per_second(videos, room, backlog):
    body = '{"target":"screen","previous":"desk","previous_seconds":1.5,"confidence":0.9}'
    with tempfile.TemporaryDirectory() as folder:
        (state := Path(folder, "state")).mkdir()
        outbox, now_ms = Outbox(state, "bench", 1e9), round(1000 * time.time())
        outbox.add([Message(n + 1, ATTENTION, "A1", n, now_ms, 1, body) for n in range(backlog)])
        outbox.close()
        unlimited = {"outbox": {"messages_per_second": 100_000}}
        with running(folder, videos[FRAMES], room, **unlimited) as (_, heard):
            wait_until(lambda: len(heard.messages) > backlog, 120)
            return backlog / (heard.messages[backlog].timestamp - heard.messages[0].timestamp)


def main():
    cv2.setNumThreads(1)
    films = [film(*room) for room in ROOMS]
    with tempfile.TemporaryDirectory() as scratch:
        columns = [measure(*filmed, Path(scratch)) for filmed in films]
    print("| |", " | ".join(f"{seats} at {size[1]}p" for seats, size in ROOMS), "|")
    print("|---" * (1 + len(ROOMS)) + "|")
    for name in columns[0]:
        print(f"| {name} |", " | ".join(f"{column[name]:.1f}" for column in columns), "|")
    for backlog in BACKLOGS:
        rate = drained_per_second(*films[0], backlog)
        print(f"\nA backlog of {backlog:,} drains at {rate:,.0f} messages a second.")


if __name__ == "__main__":
    main()
