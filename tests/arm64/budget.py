"""An estimate of a frame's time on one core of a Raspberry Pi 4, from counted instructions.

`python -m tests.arm64.budget [--seats N]` prints it as Markdown. The counts are exact. The rates
at which they run are assumptions, which docs/arm64.md explains.
"""

import argparse
import json
import re
import tempfile
from pathlib import Path

import cv2
import numpy as np

from edgevision.benchmark import WARM_UP_SECONDS
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.seats.tracking import BUSY_SECONDS
from edgevision.vision.model import load_model
from edgevision.vision.plan import ReadingPlan
from tests.arm64.board import QEMU, Board, output_of

FPS, SECONDS = 10, 5
CLOCK_HZ = 1.5e9
# Instructions a cycle in the core, and in Python and NumPy; then bytes a second from main memory.
ASSUMED = {"Hopeful": (1.5, 0.8, 4e9), "Cautious": (0.8, 0.4, 2e9)}
HEAD_SIDES = 3  # the side, in face sizes, of the square that is read around each seat


def count(lesson, folder):
    """By frame, core or rest, and kind (see count.c); and what `bench` says of the same run."""
    board, here, plugin = Board(), Path(__file__).parent, folder / "count.so"
    _ = board.wheel
    major = int(re.search(r"version (\d+)", output_of(QEMU[0], "--version"))[1])
    version = f"-DPLUGIN_VERSION={1 if major < 9 else 2}"
    output_of("cc", "-O2", "-shared", "-fPIC", version, here / "count.c", "-o", plugin)
    frames = [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image, _ in lesson.frames(SECONDS, FPS)]
    np.save(folder / "frames.npy", frames)  # grey, as a Pi camera gives them
    (folder / "room.yaml").write_text(lesson.room.to_yaml())
    options = "-plugin", plugin, "-d", "plugin", "-D", folder / "counts"
    said = board.python(here / "counted.py", folder, str(FPS), qemu=options)
    counts = np.loadtxt(folder / "counts").reshape(-1, 2, 3)
    return counts[-round((SECONDS - WARM_UP_SECONDS) * FPS) :], json.loads(said)


def streamed_bytes(lesson):
    """As if nothing stayed in the 1 MB cache: each head's pixels, and for each 16 heads the forests
    of every frame. The others are read in each round, some three times a second."""
    model, face_px = load_model(), lesson.layout.face_px

    def trees(stages):
        return sum(t.tests.nbytes + t.leaves.nbytes for stage in stages for t in stage.forests)

    always = trees(ReadingPlan(model.read).every_frame)
    in_rounds = (trees(model.stages) - always) / (BUSY_SECONDS * FPS)
    return (always + in_rounds) * np.ceil(len(face_px) / 16) + ((HEAD_SIDES * face_px) ** 2).sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seats", type=int, default=30)
    seats = parser.parse_args().seats
    lesson = Lesson(classroom(seats))
    with tempfile.TemporaryDirectory() as folder:
        counts, bench = count(lesson, Path(folder))
    streamed = streamed_bytes(lesson)

    print(
        f"Counted: {len(counts)} frames at 1080p, {bench['seats_tracked']} of {seats} seats read."
    )
    print("\n| Millions of instructions a frame | All | Vector or float | Loads and stores |")
    print("|---|---|---|---|")
    for name, kinds in zip(("The core", "Python, NumPy, libc"), counts.mean(0) / 1e6, strict=True):
        print("| {} | {:.1f} | {:.1f} | {:.1f} |".format(name, *kinds))
    print(
        f"\nAn estimate, for one core at {CLOCK_HZ / 1e9} GHz and {streamed / 1e6:.1f} MB a frame:"
    )
    print(f"\n| Case | IPC, core | IPC, rest | GB/s | Mean ms | Worst ms | Load at {FPS} fps |")
    print("|---|---|---|---|---|---|---|")
    for name, (core, rest, bandwidth) in ASSUMED.items():
        ms = 1000 * ((counts[..., 0] / (core, rest)).sum(1) / CLOCK_HZ + streamed / bandwidth)
        figures = f"{ms.mean():.0f} | {ms.max():.0f} | {ms.mean() * FPS / 1000:.0%}"
        print(f"| {name} | {core} | {rest} | {bandwidth / 1e9:g} | {figures} |")


if __name__ == "__main__":
    main()
