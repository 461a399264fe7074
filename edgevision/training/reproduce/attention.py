"""Attention in the virtual room, with and without the prior state (2018, section 7.4)."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgevision import media
from edgevision.config.room import load_room
from edgevision.errors import UserError
from edgevision.pipeline import Pipeline
from edgevision.readings import AWAY, DESK
from edgevision.training.reproduce.lab import Lab
from edgevision.training.reproduce.smiles import aligning_stages
from edgevision.training.reproduce.table import Row, table
from edgevision.vision.model import Model, load_model

SEATS, SCENES = 8, 24  # the papers' classes had eight people
FRAMES, FPS = 15, 10  # the tool's, in a scene


def _film(tool: Path, out: Path, scenes: int) -> None:
    if not tool.is_file():
        raise UserError(f"{tool}: no such file; --room-tool names virtual_room.py")
    if not (out / "truth.json").exists():
        options = [f"--seats={SEATS}", f"--scenes={scenes}", "--split=train"]
        subprocess.run([sys.executable, tool, out, *options], check=True)


def _figures(model: Model, filmed: Path, prior_state: bool) -> list[float]:
    """Percent right after each scene's first second, and further changes in 100 seat-scenes."""
    pipeline = Pipeline(model, load_room(filmed / "room.yaml"), prior_state=prior_state)
    frames = []
    for picture in media.frames(filmed / "room.mp4"):
        seats = pipeline.process(picture.image, picture.seconds).seats
        assert seats
        frames.append(
            {id: seats.target_names[t] for id, t in zip(seats.ids, seats.target, strict=True)}
        )
    right, changes = [], []
    for case in json.loads((filmed / "truth.json").read_text()):
        first = case["first_frame"]
        said = np.array(
            [frame[case["seat"]] for frame in frames[max(first - 1, 0) : first + FRAMES]]
        )
        changes.append(max(0, int((said[1:] != said[:-1]).sum()) - 1))
        settled = said[FPS - FRAMES :]
        right.append(
            np.where(np.isin(settled, (DESK, AWAY)), "elsewhere", settled) == case["target"]
        )
    return [100 * float(np.mean(right)), 100 * float(np.mean(changes))]


def attention(data: Path, step: int, labs: Sequence[Lab], tool: Path, work: Path) -> str:
    scenes = max(2, SCENES // step)
    filmed = work / f"room-{scenes}"
    _film(tool, filmed, scenes)
    rows: list[Row] = [["2018, real classes", "with", 67.8, ""]]
    for lab in labs:
        model = load_model()  # which the default recipe made; others borrow its detector
        if lab.name != "default":
            model = replace(model, read=tuple(aligning_stages(lab, data, step)))
        for prior, word in ((True, "with"), (False, "without")):
            rows.append([lab.title, word, *_figures(model, filmed, prior)])
    header = ["", "Prior state", "Right, %", "Extra changes in 100 seat-scenes"]
    return table("Attention in the virtual room", header, rows)
