"""Runs on the emulated board: `bench`'s own loop over saved frames, with a mark before each."""

import ctypes
import json
import sys
from pathlib import Path

import numpy as np

from edgevision import _core
from edgevision.benchmark import measure
from edgevision.config.room import load_room
from edgevision.vision.model import load_model

GETPPID = 173


def marked(frames, fps):
    maps = Path("/proc/self/maps").read_text().splitlines()
    spans = [line.split()[0].split("-") for line in maps if line.endswith(_core.__file__)]
    core = [ctypes.c_uint64(int(address, 16)) for address in (spans[0][0], spans[-1][1])]
    syscall = ctypes.CDLL(None).syscall
    for index, frame in enumerate(frames):
        syscall(GETPPID, *core)
        yield frame, index / fps
    syscall(GETPPID, *core)


if __name__ == "__main__":
    folder, fps = Path(sys.argv[1]), float(sys.argv[2])
    frames = marked(np.load(folder / "frames.npy"), fps)
    print(json.dumps(measure(load_model(lean=True), load_room(folder / "room.yaml"), frames)))
