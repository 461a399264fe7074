"""A room whose heads are scripted, so that the logic of seats is tested apart from any forest."""

import json
from dataclasses import dataclass, field

import numpy as np
import pytest

from edgevision.config.room import parse_room
from edgevision.pipeline import Pipeline
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader
from edgevision.vision.model import Model
from tests.support.projection import TrueCamera

CAMERA = TrueCamera(position=(4, 0.2, 2.6), pan=0, tilt=20)
TARGETS = {
    "left": [[1.4, 0, 0.9], [4, 0, 2.3]],
    "right": [[4, 0, 0.9], [6.6, 0, 2.3]],
    "side": [[8, 2, 0.9], [8, 5, 2.1]],
}
FRAME = np.tile(np.arange(1920, dtype=np.uint8), (1080, 1))


def room_of(seats, targets=TARGETS, revision=1):
    ahead = np.add(CAMERA.position, CAMERA.rotation[2]).tolist()
    camera = {"image_size": CAMERA.size, "horizontal_fov": CAMERA.fov}
    room = {
        "revision": revision,
        "camera": camera | {"position": CAMERA.position, "look_at": ahead},
        "seats": [{"id": name} | seat for name, seat in seats.items()],
        "targets": [{"id": name, "corners": corners} for name, corners in targets.items()],
    }
    return parse_room(json.dumps(room).encode(), "room")


@dataclass
class Student:
    nose: tuple
    looks_at: tuple | None = (2.7, 0, 1.6)  # None shows no face
    smile: float = -4  # odds
    odds: float = 5
    noise: float = 0  # degrees
    stirs: bool = True

    def row(self, rng):
        ((u, v, side),) = CAMERA.sighting(np.array([self.nose]))
        size = f.HEAD_PER_FACE * side
        row = f.placed(np.array([[u, v - 0.17 * size]]), np.array([size]))[0]
        row[f.HEAD_ODDS], row[f.FACE_ODDS] = self.odds, -9
        if self.looks_at:
            row[[f.YAW, f.PITCH]] = CAMERA.pose(self.nose, self.looks_at) + rng.normal(
                0, self.noise, 2
            )
            row[f.NOSE], row[f.FACE_SIZE], row[f.FACE_ODDS] = (u, v), side, self.odds
            row[f.SMILE_ODDS], row[f.MOUTH_ODDS] = self.smile + rng.normal(0, self.noise / 6), 4
        return row


class ScriptedReader(HeadReader):
    def __init__(self):
        super().__init__(Model(None, (), ()))
        self.truth, self.stirring, self.searched, self.was_read = f.blank(0), [], [], []

    def propose(self, windows):
        self.searched.append(len(windows))
        centres = self.truth[None, :, f.HEAD]
        inside = ((centres >= windows[:, None, :2]) & (centres <= windows[:, None, 2:4])).all(2)
        return self.truth[np.nonzero(inside)[1]]

    def find(self, rows):
        for row in rows:
            distance = np.linalg.norm(self.truth[:, f.HEAD] - row[f.HEAD], axis=1)
            if len(distance) and distance.min() < 0.6 * row[f.HEAD_SIZE]:
                row[:] = self.truth[distance.argmin()]
            else:
                row[f.HEAD_ODDS] = -9

    def glimpse(self, rows):
        return np.full_like(f.no_glimpses(len(rows)), 20 * len(self.truth))

    def follow(self, rows, glimpses):
        """As if the picture changed wherever a head stirs, or did on the last frame."""
        near = np.concatenate(self.stirring[-2:])[:, f.HEAD] - rows[:, None, f.HEAD]
        size = rows[:, f.HEAD_SIZE]
        return 0 * size + (np.linalg.norm(near, axis=2) < 0.6 * size[:, None]).any(1)

    def read_again(self, rows, found):
        self.was_read += [row[f.HEAD].tolist() for row in rows if not np.isnan(row[f.HEAD_SIZE])]


@dataclass
class Class:
    """Plays students through the pipeline, and keeps each seat's changes."""

    seats: dict
    fps: float = 10
    prior_state: bool = True
    frames: int = 0
    changes: dict = field(default_factory=dict)
    smiles: dict = field(default_factory=dict)
    room_of = staticmethod(room_of)
    Student = Student

    def __post_init__(self):
        self.pipeline = Pipeline(Model(None, (), ()), room_of(self.seats), 1, self.prior_state)
        self.reader = self.pipeline.reader = ScriptedReader()
        self.rng = np.random.default_rng(0)

    @property
    def seconds(self):
        return self.frames / self.fps

    def play(self, seconds, *students, frame=FRAME):
        for _ in range(round(seconds * self.fps)):
            rows = [student.row(self.rng) for student in students]
            self.reader.truth = np.array(rows) if rows else f.blank(0)
            stirs = np.array([student.stirs for student in students], bool)
            self.reader.stirring.append(self.reader.truth[stirs])
            self.reading = self.pipeline.process(frame, self.seconds)
            seats = self.reading.seats
            for name, target, smiling in zip(seats.ids, seats.target, seats.smiling, strict=True):
                for log, state in (
                    (self.changes, seats.target_names[target]),
                    (self.smiles, smiling),
                ):
                    if not log.setdefault(name, []) or log[name][-1] != state:
                        log[name].append(state)
            self.frames += 1
        return {name: self.changes[name][-1] for name in seats.ids}


@pytest.fixture
def a_class():
    return Class
