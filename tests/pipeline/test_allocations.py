"""Once its buffers have grown, the core and its bindings take nothing from the heap."""

import json
import os
import subprocess
import sys
from pathlib import Path

COUNT = """
import ctypes, json, sys
import numpy as np
from edgevision import _core
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.pipeline import Pipeline
from edgevision.vision import fields as f
from edgevision.vision.model import load_model

library = ctypes.CDLL(sys.argv[1])
allocations, news = (ctypes.c_long.in_dll(library, name) for name in ("allocations", "news"))
model, room = load_model(lean=True), classroom(20, (960, 540))
frames = list(Lesson(room).frames(6, 4))
seated, whole, reader = Pipeline(model, room), Pipeline(model), _core.Reader()
rows, glimpses = f.placed(np.full((20, 2), 300), np.arange(20, 40)), f.no_glimpses(20)
heads, changes = rows.copy(), np.zeros(20, np.float32)
cores, seconds = tuple(stage.core for stage in model.stages[1:]), np.zeros(len(model.stages) - 1)

def pipelines():
    seated.reset()
    for frame in frames:
        seated.process(*frame)
    whole.process(*frames[0])

def calls():
    for image, _ in frames[:4]:
        heads[:] = rows
        reader.show(image)
        reader.glimpse(heads, glimpses)
        reader.follow(heads, glimpses, changes)
        reader.run(cores, heads, None, False, seconds)

def counts(work, counter):
    marks = []
    for _ in range(4):
        before = counter.value
        work()
        marks.append(counter.value - before)
    return marks[0], marks[-1]

print(json.dumps([counts(pipelines, news), counts(calls, allocations)]))
"""


def test_a_frame_allocates_nothing_in_the_core(tmp_path):
    """Whole pipelines may not use C++'s heap, and the calls of every frame may not use any."""
    counter, source = tmp_path / "allocations.so", Path(__file__).with_name("allocations.c")
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", source, "-o", counter], check=True)
    printed = subprocess.check_output(
        [sys.executable, "-c", COUNT, counter], env=os.environ | {"LD_PRELOAD": str(counter)}
    )
    for at_first, later in json.loads(printed):
        assert at_first > 0 and later == 0
