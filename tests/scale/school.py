"""Runs a school of simulated units against a broker and a recorder, and fails if an event is lost.

With RabbitMQ, the node that the recorder is connected to is killed halfway, and stays dead.
"""

import argparse
import bisect
import contextlib
import json
import os
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import sqlalchemy as sql

from edgevision.events import serialise
from edgevision.recorder import schema
from edgevision.recorder.database import open_database
from edgevision.recorder.progress import boots_where
from tests.scale.units import RESTING, SEATS, TEACHING, Units, name_of
from tests.support.broker import Mosquitto, wait_until
from tests.support.postgres import PostgreSQL
from tests.support.rabbitmq import ROOT, Cluster
from tests.support.recording import assert_holds_exactly, count, process

PATIENCE_SECONDS = 600


def shipped_mosquitto(folder):
    """With the limits that we ship, but neither TLS nor accounts."""
    text = (ROOT / "configs/mosquitto/edgevision.conf").read_text()
    lines = re.findall(r"^(?:max_|persist|autosave).*", text, re.MULTILINE)
    return Mosquitto(folder, "\n".join([*lines, f"persistence_location {folder}/"]))


def usage(*pids):
    """Processor seconds and resident MB, of these processes and their descendants."""
    seconds = megabytes = 0
    for pid in pids:
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            tasks = Path(f"/proc/{pid}/task").glob("*/children")
            below = usage(*(child for task in tasks for child in task.read_text().split()))
            seconds += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK") + below[0]
            megabytes += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6 + below[1]
    return seconds, megabytes


def progress(engine):
    """The time, and how far each boot is stored without a gap."""
    with engine.connect() as connection:
        boots = boots_where(connection)
    return time.time(), {
        boot.name: boot.settled[0][1] for boot in boots if boot.settled and boot.settled[0][0] == 1
    }


def watch(engine, seconds):
    samples, deadline = [], time.monotonic() + seconds
    while time.monotonic() < deadline:
        time.sleep(0.25)
        samples.append(progress(engine))
    return samples


def has_caught_up(engine, units, since):
    """Whether every unit's recording is whole, and reaches past a moment."""
    time.sleep(0.5)
    column = schema.summaries.c
    reached = sql.select(sql.func.count(column.unit_id.distinct()))
    with engine.connect() as connection:
        ahead = connection.scalar(reached.where(column.time_ms > since * 1000))
    return ahead == units and not count(engine, schema.boots, ~schema.boots.c.complete)


def delays(made, samples, start, end):
    """For each message made in this time, the seconds until a sample showed it stored."""
    by_boot = defaultdict(list)
    for _, stored in samples:
        for boot, seq in stored.items():
            by_boot[boot].append(seq)
    found = []
    for boot, message in made:
        if start <= message.time_ms / 1000 < end:
            at = bisect.bisect_left(by_boot[boot], message.seq) - len(by_boot[boot])
            found.append((samples[at][0] if at else time.time()) - message.time_ms / 1000)
    return found


def spread(values):
    return f"median {statistics.median(values):.1f} s, {min(values):.1f} to {max(values):.1f} s"


def failovers(moves, dead, killed_at):
    """For each unit that was on the dead node, the seconds until it was on another."""
    before, after = {}, {}
    for when, unit, node in sorted(moves, key=lambda move: move[0]):
        if when < killed_at:
            before[unit] = node
        elif node and node != dead:
            after.setdefault(unit, when - killed_at)
    return [after[unit] for unit, node in before.items() if node == dead]


def stored_bytes(engine):
    with engine.connect() as connection:
        if engine.dialect.name == "sqlite":
            size = "page_count * page_size FROM pragma_page_count, pragma_page_size"
        else:
            size = "pg_total_relation_size('events') + pg_total_relation_size('summaries')"
        return connection.scalar(sql.text(f"SELECT {size}"))


def check_fleet(hosts, units):
    began, names = time.monotonic(), [name_of(number) for number in range(units)]
    command = [sys.executable, "-m", "edgevision", "fleet", *names, "--json", "--broker"]
    lines = subprocess.run([*command, ",".join(hosts)], stdout=subprocess.PIPE).stdout.splitlines()
    assert [json.loads(line)["state"] for line in lines] == ["online"] * units
    print(f"  fleet found them all online in {time.monotonic() - began:.1f} s")


def run(folder, broker, db, units_wanted, seconds):
    cluster = broker if isinstance(broker, Cluster) else None
    hosts = [f"127.0.0.1:{port}" for port in (cluster.ports if cluster else [broker.port])]
    nodes = [node.pid for node in (cluster.processes.values() if cluster else [broker.process])]
    log, options = folder / "recorder.log", ["--db", db, "--broker", ",".join(hosts)]

    def recorder_nodes():
        return re.findall(r"connected to broker (\S+)", log.read_text())

    with contextlib.ExitStack() as stack:
        engine = stack.enter_context(open_database(db, create=True))
        recorder = stack.enter_context(process("edgevision", "record", *options, log=log))
        wait_until(recorder_nodes, PATIENCE_SECONDS)
        began = time.time()
        units = stack.enter_context(Units(folder, units_wanted, hosts))
        wait_until(lambda: units.online.value == units_wanted, PATIENCE_SECONDS, "units to connect")
        online = time.time()
        wait_until(lambda: has_caught_up(engine, units_wanted, online), PATIENCE_SECONDS)
        print(f"  all units online in {online - began:.0f} s", flush=True)

        units.stage.value, start = TEACHING, time.time()
        before = usage(recorder.pid), usage(*nodes)
        samples = [progress(engine), *watch(engine, seconds / 2)]
        handled = sum(samples[-1][1].values()) - sum(samples[0][1].values())
        after, halfway = (usage(recorder.pid), usage(*nodes)), time.time()
        if cluster:
            dead = recorder_nodes()[-1]
            cluster.kill(int(dead.rpartition(":")[2]))
        samples += watch(engine, seconds / 2)
        units.stage.value, end = RESTING, time.time()
        while not has_caught_up(engine, units_wanted, end):
            assert time.time() < end + PATIENCE_SECONDS, "the recorder did not catch up"
            samples.append(progress(engine))
        samples.append(progress(engine))
        check_fleet(hosts, units_wanted)
        outcome = units.end()
        assert_holds_exactly(engine, outcome.made, PATIENCE_SECONDS)
        size = stored_bytes(engine)

    made = outcome.made
    first, second = delays(made, samples, start, halfway), delays(made, samples, halfway, end)
    payload = statistics.mean(len(serialise(message, "room-101", boot)) for boot, message in made)
    print(f"  {len(made)} messages made; each recorded once, unchanged")
    print(f"  {(len(first) + len(second)) / (end - start):.0f} a second during the lesson")
    print(f"  a message: {payload:.0f} bytes of payload, {size / len(made):.0f} in the database")
    print(f"  made to stored, first half: {spread(first)}; second half: {spread(second)}")
    for name, (earlier, _), (later, megabytes) in zip(
        ("recorder", "broker"), before, after, strict=True
    ):
        cost = (later - earlier) / max(handled, 1) * 1000
        print(f"  {name}: {cost:.2f} ms of processor a stored message, {megabytes:.0f} MB")
    if cluster:
        moved = failovers(outcome.moves, dead, halfway)
        assert moved and recorder_nodes()[-1] != dead
        print(f"  {len(moved)} units left the dead node: {spread(moved)}")
    print(f"  load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--broker", choices=["mosquitto", "rabbitmq"], help="default: both")
    parser.add_argument("--units", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=60, help="the lesson's length")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave logs and databases")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    for name in [args.broker] if args.broker else ["mosquitto", "rabbitmq"]:
        with contextlib.ExitStack() as stack:
            if args.keep:
                folder = Path(tempfile.mkdtemp(prefix=name, dir=args.keep.absolute()))
            else:
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            if name == "mosquitto":
                broker, db = shipped_mosquitto(folder), str(folder / "school.db")
            else:
                broker, db = Cluster(folder), stack.enter_context(PostgreSQL()).new_database()
            store = "PostgreSQL" if "://" in db else "SQLite"
            print(f"{args.units} units of {SEATS} seats, {name}, {store}:", flush=True)
            run(folder, stack.enter_context(broker), db, args.units, args.seconds)


if __name__ == "__main__":
    main()
