"""The demo's clip, through `run` and a real mosquitto, against its script."""

import subprocess
import sys
from datetime import datetime

import pytest

from edgevision.demo.lesson import TURN_SECONDS
from edgevision.demo.tour import CLIP_SECONDS, demo_lesson
from tests.support.broker import Mosquitto, Subscriber

LATENCY_SECONDS = TURN_SECONDS + 1


@pytest.fixture(scope="module")
def lesson():
    return demo_lesson()


@pytest.fixture(scope="module")
def events(lesson, tmp_path_factory):
    """Each seat event, with its seconds into the clip."""
    folder = tmp_path_factory.mktemp("unit")
    lesson.film(folder / "clip.mp4", CLIP_SECONDS)
    (folder / "room.yaml").write_text(lesson.room.to_yaml())
    with Mosquitto(folder) as broker, Subscriber(broker.port) as heard:
        (folder / "unit.yaml").write_text(
            "{id: demo, source: clip.mp4, room: room.yaml, state_dir: state, clock: system,"
            f" broker: {{host: 127.0.0.1, port: {broker.port}}}}}"
        )
        command = [sys.executable, "-m", "edgevision", "run", "--config", folder / "unit.yaml"]
        subprocess.run(command, check=True)
        heard.wait("edgevision/demo/status", where=lambda status: status == "stopped")
        found = heard.payloads("edgevision/demo/seat/#")
    times = [datetime.strptime(event["time"], "%Y-%m-%dT%H:%M:%S.%f%z") for event in found]
    return [
        event | {"at": (time - times[0]).total_seconds()}
        for event, time in zip(found, times, strict=True)
        if "closed" not in event
    ]


def state_at(events, seat, field, seconds):
    states = [e[field] for e in events if e["seat"] == seat and field in e and e["at"] <= seconds]
    return states[-1] if states else None


def settled_moments(lesson):
    """Twice a second, each seat's cue, unless it is too new to have been reported."""
    for seconds in (step / 2 for step in range(2 * CLIP_SECONDS - 1)):
        for cue in lesson.truth(seconds + 0.2).values():
            if seconds >= cue.seconds + LATENCY_SECONDS:
                yield seconds, cue


def test_targets_are_the_scripts_within_a_second_of_each_turn(lesson, events):
    moments = list(settled_moments(lesson))
    wrong = [
        (t, cue) for t, cue in moments if state_at(events, cue.seat, "target", t) != cue.target
    ]
    assert len(wrong) <= 0.05 * len(moments), wrong
    assert {event.get("target") for event in events} >= {cue.target for cue in lesson.cues}


def test_smiles_are_the_scripts(lesson, events):
    for smiling in (True, False):
        moments = [(t, cue) for t, cue in settled_moments(lesson) if cue.smiling == smiling]
        wrong = [
            (t, c) for t, c in moments if bool(state_at(events, c.seat, "smiling", t)) != smiling
        ]
        assert len(wrong) <= 0.1 * len(moments) > 0, wrong


def test_students_who_hold_still_cause_few_events(lesson, events):
    turns = [event for event in events if "target" in event]
    unprompted = [
        event
        for event in turns
        if event["at"]
        > lesson.truth(event["at"] + 0.2)[event["seat"]].seconds + 2 * LATENCY_SECONDS
    ]
    assert len(unprompted) <= 0.1 * len(turns), unprompted
