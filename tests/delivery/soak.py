"""Plays a school day of 30 seats through a unit, mosquitto and a recorder, and watches memory.

With `--speed 1` it also measures what a day writes to the disk.
"""

import argparse
import json
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

from edgevision.events import Message
from edgevision.recorder.database import open_database
from tests.support.broker import Mosquitto
from tests.support.recording import assert_holds_exactly, process
from tests.support.scripted_unit import unit_settings

LIMIT_MB, FLAT_MB = 150, 3


def figure(pid, file, name):
    found = re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.MULTILINE)
    return found and int(found[1])


def watch(unit, made):
    """Each second, while it makes events: memory in MB, its peak, and MB written to disk."""
    samples = []
    while unit.poll() is None:
        resident, peak = (figure(unit.pid, "status", name) for name in ("VmRSS", "VmHWM"))
        if resident and peak and made.exists() and made.stat().st_size:
            samples.append(
                (resident / 977, peak / 977, figure(unit.pid, "io", "write_bytes") / 1e6)
            )
        time.sleep(1)
    return samples


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=8)
    parser.add_argument(
        "--speed", type=float, default=200, help="at most this many times real time"
    )
    args = parser.parse_args()
    in_memory = "/dev/shm" if os.path.isdir("/dev/shm") else None  # so as not to count as written
    with tempfile.TemporaryDirectory() as name, tempfile.TemporaryDirectory(dir=in_memory) as other:
        folder, made = Path(name), Path(other, "made")
        with Mosquitto(folder) as broker, open_database(f"{name}/school.db", True) as engine:
            unit_settings(folder, broker.port, 30, outbox={"messages_per_second": 5000})
            options = ["--seconds", args.hours * 3600, "--speed", args.speed, "--hold", 12]
            with (
                process(
                    "edgevision", "record", "--db", f"{name}/school.db", "--broker", broker.url
                ),
                process(
                    "tests.support.scripted_unit", folder / "unit.yaml", "--made", made, *options
                ) as unit,
            ):
                resident, peak, written = zip(*watch(unit, made), strict=True)
                assert unit.returncode == 0
                lines = map(json.loads, made.read_text().splitlines())
                messages = [(boot, Message(*fields)) for boot, _, *fields in lines]
                assert_holds_exactly(engine, messages)
            outbox_mb = (folder / "state/outbox.sqlite").stat().st_size / 1e6
    quarter = len(resident) // 4
    early, late = map(statistics.median, (resident[quarter : 2 * quarter], resident[-quarter:]))
    print(
        f"{args.hours:g} h of 30 seats in {len(resident)} s: {len(messages)} messages, all recorded"
    )
    print(
        f"memory: {early:.1f} MB in the 2nd quarter, {late:.1f} in the 4th, {peak[-1]:.1f} at most"
    )
    print(f"outbox: {outbox_mb / args.hours:.2f} MB an hour")
    if args.speed == 1:
        print(f"written to disk: {(written[-1] - written[0]) / args.hours:.0f} MB an hour")
    assert peak[-1] < LIMIT_MB and late - early < FLAT_MB


if __name__ == "__main__":
    main()
