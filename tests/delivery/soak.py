"""Plays a school day of 30 seats through a unit, mosquitto and a recorder, and watches memory.

The unit runs the real pipeline on 1080p pictures of the demo classroom, ten a second of its clock.
"""

import argparse
import json
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

import cv2

from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.events import Message
from edgevision.recorder.database import open_database
from tests.support.broker import Mosquitto
from tests.support.recording import assert_holds_exactly, process
from tests.support.scripted_unit import PICTURE_SECONDS, unit_settings

LIMIT_MB, FLAT_MB = 150, 3


def film(path, room):
    lesson = Lesson(room)
    with open(path, "wb") as file:
        for second in range(0, 60, PICTURE_SECONDS):
            file.write(cv2.cvtColor(lesson.frame(second), cv2.COLOR_BGR2GRAY))
    return path


def watch(unit, made):
    """Each second, while it makes events: memory in MB, its peak, and MB written to disk."""
    samples = []
    while unit.poll() is None:
        text = "".join(Path(f"/proc/{unit.pid}/{name}").read_text() for name in ("status", "io"))
        now = {name: int(value) for name, value in re.findall(r"(?m)^(\w+):\s+(\d+)", text)}
        if "VmRSS" in now and made.stat().st_size:
            samples.append((now["VmRSS"] / 977, now["VmHWM"] / 977, now["write_bytes"] / 1e6))
        time.sleep(1)
    assert unit.returncode == 0
    return samples


def soak(args, folder, made):
    room, db = classroom(30), str(folder / "school.db")
    command = ["tests.support.scripted_unit", folder / "unit.yaml", "--made", made]
    command += ["--seconds", args.hours * 3600, "--speed", args.speed]
    command += ["--hold", 12] if args.scripted else ["--pictures", film(folder / "pictures", room)]
    with Mosquitto(folder) as broker, open_database(db, create=True) as engine:
        pace = {"messages_per_second": 5000}
        unit_settings(folder, broker.port, json.loads(room.to_json()), outbox=pace)
        with process("edgevision", "record", "--db", db, "--broker", broker.url):
            with process(*command, log=os.dup(2)) as unit:
                samples = watch(unit, made)
            lines = map(json.loads, made.read_text().splitlines())
            messages = [(boot, Message(*fields)) for boot, _, *fields in lines]
            assert_holds_exactly(engine, messages)
    print(
        f"{args.hours:g} h of 30 seats in {len(samples)} s; all {len(messages)} messages recorded"
    )
    print(f"outbox: {(folder / 'state/outbox.sqlite').stat().st_size / 1e6 / args.hours:.2f} MB/h")
    assert any('"target":"desk"' in message.body for _, message in messages), "no seat was read"
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument("--speed", type=float, default=200, help="at 1, it measures disk writes")
    parser.add_argument("--scripted", action="store_true", help="random seats, with no pipeline")
    args = parser.parse_args()
    # The list of messages made is kept in memory, so as not to count as written to the disk.
    with tempfile.TemporaryDirectory() as name, tempfile.NamedTemporaryFile(dir="/dev/shm") as made:
        resident, peak, written = zip(*soak(args, Path(name), Path(made.name)), strict=True)
    quarter = len(resident) // 4
    early, late = map(statistics.median, (resident[quarter : 2 * quarter], resident[-quarter:]))
    print(f"memory, MB: {early:.1f} in the 2nd quarter, {late:.1f} in the 4th, peak {peak[-1]:.1f}")
    if args.speed == 1:
        print(f"written to disk: {(written[-1] - written[0]) / args.hours:.0f} MB/h")
    assert peak[-1] < LIMIT_MB and late - early < FLAT_MB


if __name__ == "__main__":
    main()
