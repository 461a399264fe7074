"""The core's door: what it refuses, what it keeps alive, and the GIL."""

import sys
import threading
import weakref

import numpy as np
import pytest

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import Stage
from tests.support import forests

RNG = np.random.default_rng(0)
SCAN = forests.random_model(RNG).scan.core
IMAGE, HEADS = forests.picture(RNG, colour=True), forests.random_heads(RNG, 4)
GREY, INDICES = IMAGE[..., 0].copy(), np.zeros(4, np.int32)
WINDOWS = np.array([[0, 0, 50, 50, 20, 30]] * 2, np.float32)
OUT = np.zeros((SCAN.features, 4), np.uint8)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


REFUSED = {
    "a float frame": lambda r: r.show(IMAGE.astype(np.float32)),
    "a 16-bit frame": lambda r: r.show(GREY.astype(np.uint16)),
    "a list for a frame": lambda r: r.show(GREY.tolist()),
    "a flat frame": lambda r: r.show(GREY.ravel()),
    "four channels": lambda r: r.show(np.zeros((9, 9, 4), np.uint8)),
    "an empty frame": lambda r: r.show(GREY[:0]),
    "a frame too wide": lambda r: r.show(np.zeros((1, _core.LARGEST_SIDE + 1), np.uint8)),
    "every other column": lambda r: r.show(GREY[:, ::2]),
    "one channel of three": lambda r: r.show(IMAGE[..., 1]),
    "reversed channels": lambda r: r.show(IMAGE[..., ::-1]),
    "a transposed frame": lambda r: r.show(GREY.T),
    "a stack of two axes": lambda r: r.show_stack(GREY),
    "a strided stack": lambda r: r.show_stack(IMAGE[:, ::2]),
    "an empty stack": lambda r: (r.show_stack(IMAGE[:0]), r.run([SCAN], HEADS.copy())),
    "no frame": lambda r: _core.Reader().run([SCAN], HEADS.copy()),
    "no frame to scan": lambda r: _core.Reader().scan(SCAN, WINDOWS),
    "heads of doubles": lambda r: r.run([SCAN], HEADS.astype(float)),
    "byte-swapped heads": lambda r: r.run([SCAN], HEADS.astype(">f4")),
    "a missing field": lambda r: r.run([SCAN], HEADS[:, 1:].copy()),
    "one flat head": lambda r: r.run([SCAN], HEADS[0].copy()),
    "every other head": lambda r: r.run([SCAN], HEADS[::2]),
    "heads by columns": lambda r: r.run([SCAN], np.asfortranarray(HEADS)),
    "read-only heads": lambda r: r.run([SCAN], read_only(HEADS)),
    "None for a stage": lambda r: r.run([None], HEADS.copy()),
    "too few images": lambda r: r.run([SCAN], HEADS.copy(), INDICES[:3]),
    "64-bit images": lambda r: r.run([SCAN], HEADS.copy(), INDICES.astype(np.int64)),
    "an image past the end": lambda r: r.run([SCAN], HEADS.copy(), INDICES + 1),
    "image -1": lambda r: r.run([SCAN], HEADS.copy(), INDICES - 1),
    "windows of doubles": lambda r: r.scan(SCAN, WINDOWS.astype(float)),
    "negative haste": lambda r: r.scan(SCAN, WINDOWS, -1),
    "short windows": lambda r: r.scan(SCAN, WINDOWS[:, :5].copy()),
    "a window of NaN": lambda r: r.scan(SCAN, WINDOWS * np.float32("nan")),
    "a stage without floors": lambda r: r.scan(Stage("", forests.layout()).core, WINDOWS),
    "too few samples": lambda r: r.sample(SCAN, HEADS, INDICES, INDICES, OUT[1:]),
    "strided samples": lambda r: r.sample(SCAN, HEADS, INDICES, INDICES, np.asfortranarray(OUT)),
    "read-only samples": lambda r: r.sample(SCAN, HEADS, INDICES, INDICES, read_only(OUT)),
    "no such patch": lambda r: r.sample(SCAN, HEADS, INDICES, INDICES + 1, OUT),
    "a sample of no head": lambda r: r.sample(SCAN, HEADS * np.nan, INDICES, INDICES, OUT),
    "too few glimpses": lambda r: r.glimpse(HEADS, f.no_glimpses(3)),
    "read-only glimpses": lambda r: r.glimpse(HEADS, read_only(f.no_glimpses(4))),
    "short glimpses": lambda r: r.follow(HEADS.copy(), OUT[:4], np.zeros(4, np.float32)),
    "too few changes": lambda r: r.follow(HEADS.copy(), f.no_glimpses(4), np.zeros(3, np.float32)),
    "too few seconds": lambda r: r.run([SCAN], HEADS.copy(), seconds=np.zeros(0)),
    "unlike views": lambda r: SCAN.in_view(HEADS, HEADS[:3]),
    "doubles to set apart": lambda r: _core.best_apart(HEADS.astype(float), 0.5, 2),
}


@pytest.mark.parametrize("mistake", REFUSED)
def test_a_wrong_shape_type_stride_or_index_is_refused(mistake):
    with pytest.raises((TypeError, ValueError)):
        REFUSED[mistake](forests.showing(IMAGE))


def test_no_heads_and_no_windows_are_no_work():
    reader = forests.showing(IMAGE)
    reader.run([SCAN], HEADS[:0])
    assert reader.scan(SCAN, WINDOWS[:0]).shape == (0, 5)


def test_a_reader_keeps_its_frame_alive_until_the_next():
    frame = IMAGE.copy()
    reader, alive = forests.showing(frame), weakref.ref(frame)
    del frame
    assert alive() is not None
    reader.show(GREY)
    assert alive() is None


@pytest.mark.parametrize("call", ["run", "scan", "sample"])
def test_other_threads_run_during_a_call(call):
    """With the interpreter's own switching off, only a call that lets go can let another in."""
    reader, heads = forests.showing(IMAGE), HEADS.copy()
    arguments = {
        "run": ([SCAN], heads),
        "scan": (SCAN, WINDOWS),
        "sample": (SCAN, heads, INDICES, INDICES, OUT),
    }[call]
    gate, ran = threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(gate.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.set()
        for _ in range(50_000):
            if ran:
                break
            getattr(reader, call)(*arguments)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()
