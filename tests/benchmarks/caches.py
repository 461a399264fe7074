"""Each stage's working set against a Cortex-A72's caches, in cachegrind's simulator.

`python -m tests.benchmarks.caches [MODEL]` prints Markdown. It fails if a stage, on a full vector
of heads, fetches more from memory than reading its forest, features and pixels once would.
Callgrind runs the simulator, since it can report between marks.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import load_model

LINE, LANES, HEAD_PX = 64, 16, 56
A72 = [f"--I1={48 << 10},3,{LINE}", f"--D1={32 << 10},2,{LINE}", f"--LL={1 << 20},16,{LINE}"]
SEAT = np.array([[500, 500, 500 + 3 * HEAD_PX, 500 + 3 * HEAD_PX, HEAD_PX, HEAD_PX]], np.float32)


def marked(path):
    """Runs under the simulator. Caches do not care what the picture shows."""
    model, reader = load_model(path, lean=True), _core.Reader()
    reader.show(np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8))
    heads = np.zeros((LANES, len(_core.FIELDS)), np.float32)
    heads[:, f.POINTS] = np.tile(200 + 220 * np.indices((8, 2)).reshape(2, -1).T, 6)
    heads[:, f.SIZES] = HEAD_PX * np.array([1, 1 / f.HEAD_PER_FACE, *f.HALF_HEAD])
    heads[:, f.ROLL], heads[:, f.FACE_ODDS] = 5, -2  # in doubt, so that every stage runs
    for _ in range(2):  # the first time makes the buffers and the pyramid
        os.getppid()
        reader.scan(model.scan.core, SEAT)
        for stage in model.stages[1:]:
            os.getppid()
            reader.run((stage.core,), heads.copy())
    os.getppid()


def read_once(stage):
    """Bytes: the largest forest, then the features in both layouts and the pixels."""
    forest = max(t.tests.nbytes + t.leaves.nbytes + t.children.nbytes for t in stage.forests)
    side, crops = stage.layout["size"], LANES
    if stage.floors:  # one crop, as wide as a seat's window and the patch together
        side, crops = (3 / stage.layout["span"] + 1.5) * side, 1
    planes = 1 + len(stage.layout["rectangles"])
    pixels = (1.6 * side + LINE) * 1.6 * side  # a level has at most 1.6 for each of the crop's
    return forest, crops * (planes * stage.core.channels * side * side / 4 + pixels)


def simulate(path):
    with tempfile.TemporaryDirectory() as folder:
        options = "--tool=callgrind", "--cache-sim=yes", *A72, "--dump-before=getppid", "-q"
        code = f"from tests.benchmarks.caches import marked; marked({path!r})"
        command = ["valgrind", *options, f"--callgrind-out-file={folder}/out", sys.executable]
        subprocess.run([*command, "-c", code], check=True)
        for dump in sorted(Path(folder).glob("out.*"), key=lambda dump: int(dump.suffix[1:])):
            names, totals = re.findall(r"^(?:events|totals): (.*)", dump.read_text(), re.MULTILINE)
            yield dict.fromkeys(names.split(), 0) | dict(
                zip(names.split(), map(int, totals.split()), strict=False)
            )


def main(path=None):
    stages, too_large = load_model(path).stages, []
    print("| Stage | Instructions, 1000s | L1 misses | Forest, kB | Other data, kB | Fetched, kB |")
    print("|---|---|---|---|---|---|")
    for stage, count in zip(stages, list(simulate(path))[-len(stages) :], strict=True):
        missed = (count["D1mr"] + count["D1mw"]) / (count["Dr"] + count["Dw"])
        sizes = *read_once(stage), LINE * (count["DLmr"] + count["DLmw"])
        kilobytes = " | ".join(f"{size / 1000:.0f}" for size in sizes)
        print(f"| `{stage.name}` | {count['Ir'] // 1000} | {missed:.0%} | {kilobytes} |")
        if sizes[2] > sizes[0] + sizes[1]:
            too_large.append(stage.name)
    return f"Too large for the caches: {', '.join(too_large)}" if too_large else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
