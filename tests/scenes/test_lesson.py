"""What a teacher would check, on people held out of training (see lesson.py).

`pytest -m slow tests/scenes` needs the training sets. `-k analyze` leaves out the five minutes
that `run` takes to play the video, and `MODEL=FILE` tries another model.
"""

import json
import os
import subprocess
import sys
from collections import defaultdict
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from edgevision.readings import ABSENT, AWAY, DESK, UNKNOWN
from tests.benchmarks.whole_process import running
from tests.scenes.cast import Cast
from tests.scenes.lesson import ACTS, FPS, RETURNS, SECONDS, Lesson

SHARED = Path(os.environ.get("SHARED", Path(__file__).parents[3] / "shared")).absolute()
MODEL = ["--model", os.environ["MODEL"]] if "MODEL" in os.environ else []
EDGEVISION = [sys.executable, "-m", "edgevision"]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not (SHARED / "data" / "train").is_dir(), reason="needs the training sets"),
]


class Changes:
    """By seat: each change of target as (seconds, target), and the seconds of each smile event."""

    def __init__(self):
        self.targets, self.smiles = defaultdict(list), defaultdict(list)

    def between(self, seat, start, end):
        """The target at each tenth of a second."""
        times, targets = zip(*self.targets[seat], strict=True)
        at = np.searchsorted(times, np.arange(start, end, 0.1), "right") - 1
        return [targets[index] for index in at.clip(0)]


def analyze(folder):
    command = [*EDGEVISION, "analyze", folder / "room.mp4", "--room", folder / "room.yaml", *MODEL]
    changes, smiling = Changes(), defaultdict(bool)
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines():
        frame = json.loads(line)
        for seat, state in frame["seats"].items():
            if not changes.targets[seat] or changes.targets[seat][-1][1] != state["target"]:
                changes.targets[seat].append((frame["frame"] / FPS, state["target"]))
            if bool(state["smiling"]) != smiling[seat]:
                changes.smiles[seat].append(frame["frame"] / FPS)
            smiling[seat] = bool(state["smiling"])
    return changes


def run(folder):
    with running(folder, folder / "room.mp4", folder / "room.yaml", *MODEL) as (process, heard):
        assert process.wait() == 0
        heard.wait("edgevision/+/status", where=lambda status: status == "stopped")
        events = heard.payloads("edgevision/+/seat/+/+")
    times = [datetime.fromisoformat(event["time"][:-1]) for event in events]
    changes = Changes()
    for event, time in zip(events, times, strict=True):
        seconds = (time - times[0]).total_seconds()
        if "smiling" in event:
            changes.smiles[event["seat"]].append(seconds)
        elif "closed" not in event:
            changes.targets[event["seat"]].append((seconds, event["target"]))
    return changes


@pytest.fixture(scope="module")
def lesson():
    return Lesson(Cast(SHARED / "data" / "train"))


@pytest.fixture(scope="module")
def filmed(lesson, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lesson")
    lesson.film(folder / "room.mp4")
    (folder / "room.yaml").write_text(lesson.room.to_yaml())
    return folder


@pytest.fixture(scope="module", params=[analyze, run])
def command(request):
    return request.param


@pytest.fixture(scope="module")
def changes(command, filmed):
    return command(filmed)


def shares(changes, seats, targets, start=1, end=SECONDS - 1):
    found = {s: np.isin(changes.between(s, start, end), targets).mean().item() for s in seats}
    print(targets, {seat: round(share, 3) for seat, share in found.items()})
    return list(found.values())


def test_a_student_bowed_over_the_desk_reads_desk(lesson, changes):
    seats = lesson.seats("bows", "bows_deeply", "bowed")
    assert min(shares(changes, seats, [DESK], ACTS, RETURNS)) >= 0.85


def test_a_student_who_bows_or_turns_round_is_never_absent(lesson, changes):
    seats = lesson.seats("bows", "bows_deeply", "bowed", "turns")
    assert max(shares(changes, seats, [ABSENT])) == 0


def test_a_student_who_turns_round_faces_no_target(lesson, changes):
    assert min(shares(changes, lesson.seats("turns"), [AWAY, UNKNOWN], ACTS + 2, RETURNS)) == 1


def test_a_vacated_seat_is_absent_within_five_seconds_even_with_a_coat_left(lesson, changes):
    seats = lesson.seats("leaves", "leaves_coat", "vanishes")
    assert max(shares(changes, seats, [ABSENT], 1, ACTS - 1)) == 0
    assert min(shares(changes, seats, [ABSENT], ACTS + 5)) == 1


def test_five_still_minutes_cause_under_one_event_a_seat(lesson, changes):
    seats = lesson.seats("still", "small", "tall", "looks_away", "bowed")
    times = [t for s in seats for t in (*changes.smiles[s], *dict(changes.targets[s]))]
    events = sum(2 < seconds < SECONDS - 1 for seconds in times)
    print(events, "events at", len(seats), "seats")
    assert events < len(seats)


def test_a_poster_a_coat_and_people_walking_past_are_not_students(lesson, changes):
    assert min(shares(changes, lesson.seats("empty", "coat"), [ABSENT], start=0)) == 1


def test_small_and_tall_students_both_face_their_targets(lesson, changes):
    for seat in lesson.seats("small", "tall"):
        assert shares(changes, [seat], [lesson.faced[seat]])[0] >= 0.95


def test_a_student_who_always_looks_away_never_becomes_attentive(lesson, changes):
    assert max(shares(changes, lesson.seats("looks_away"), lesson.layout.target_ids)) == 0


def test_the_empty_virtual_room_shows_no_student(command, tmp_path):
    script = SHARED / "tools" / "virtual_room.py"
    subprocess.run([sys.executable, script, tmp_path, "--empty", "--scenes", "6"], check=True)
    seen = [target for seat in command(tmp_path).targets.values() for _, target in seat]
    assert seen == [ABSENT] * 30
