"""`make bench`: edgevision and the fastest CNN pipeline side by side, one thread each.

Arguments: SHARED PEER_WEIGHTS. The two take turns, and each keeps its best of a few rounds.
"""

import json
import subprocess
import sys
from pathlib import Path

from edgevision.benchmark import measure
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.vision.model import load_model
from tests.benchmarks.whole_process import measure_run

ROUNDS = 2
WORK = Path("build/bench")
EDGEVISION = Path(sys.executable).with_name("edgevision")


def output(*argv):
    return json.loads(
        subprocess.run(list(map(str, argv)), check=True, stdout=subprocess.PIPE).stdout
    )


def film(shared, name, *options):
    folder = WORK / name
    if not (folder / "markers.json").exists():
        script = shared / "tools" / "virtual_room.py"
        subprocess.run([sys.executable, script, folder, *options], check=True)
    return folder / "room.mp4", folder / "room.yaml"


def best(*jobs):
    rounds = [[job() for job in jobs] for _ in range(ROUNDS)]
    return [min(runs, key=lambda run: run["ms_per_frame"]) for runs in zip(*rounds, strict=True)]


def ours(video, room=None):
    return lambda: output(
        EDGEVISION, "bench", video, *(["--room", room] if room else []), "--threads", 1
    )


def drawn(seats, size):
    room = classroom(seats=seats, size=size)
    lesson = Lesson(room)
    return lambda: measure(load_model(lean=True), room, lesson.frames(6))


def row(work, figure, against=None, note=""):
    ratio = f"{against:7.2f} ms  {against / figure:5.1f} times" if against else " " * 23
    print(f"{work:<44}{figure:7.2f} ms  {ratio}  {note}", flush=True)


def main(shared, weights):
    def peer(video):
        return lambda: output(
            sys.executable, shared / "tools" / "peers.py", weights, "speed", video
        )

    full, empty = film(shared, "full"), film(shared, "empty", "--empty", "--scenes", "10")
    short = film(shared, "short", "--scenes", "2")
    clip = shared / "data" / "eval" / "classroom"

    room, theirs = best(ours(*full), peer(full[0]))
    print("edgevision", json.dumps(room), "\npeer", json.dumps(theirs), "\n")
    print(f"{'':<44}{'edgevision':>10}  {'against':>10}")
    ms = room["ms_per_frame"]
    row(
        "30 seats at 1080p, against the peer",
        ms,
        theirs["ms_per_frame"],
        f"{room['seats_tracked']} tracked",
    )
    row("  against its networks alone", ms, theirs["ms_networks_only"])
    row(
        "  the slowest 1% of frames",
        room["ms_p99"],
        note=f"{room['ms_p99'] / ms:.1f} times the mean",
    )
    whole, vacant = best(ours(short[0]), ours(*empty))
    row("  searched whole, against the peer", whole["ms_per_frame"], theirs["ms_full_search"])
    row("  empty, against full", vacant["ms_per_frame"], ms)
    real, theirs = best(
        ours(clip / "classroom.mp4", clip / "room.yaml"), peer(clip / "classroom.mp4")
    )
    row("The real clip's 4 seats, against the peer", real["ms_per_frame"], theirs["ms_per_frame"])
    for seats, size in (
        (1, (640, 480)),
        (30, (1920, 1080)),
        (30, (3840, 2160)),
        (300, (3840, 2160)),
    ):
        (run,) = best(drawn(seats, size))
        row(
            f"Drawn room of {seats} at {size[1]}p",
            run["ms_per_frame"],
            note=f"{run['seats_tracked']} tracked",
        )
    print("\nThe whole of `run`:", json.dumps(measure_run(*full)))


if __name__ == "__main__":
    if not Path(sys.argv[2]).is_dir():
        sys.exit(f"{sys.argv[2]}: no peer weights; docs/performance.md says how to get them")
    main(*map(Path, sys.argv[1:]))
