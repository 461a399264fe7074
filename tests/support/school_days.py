"""Fills a recording with lessons of known durations, through the real events and intake."""

import json
import random
from datetime import datetime
from zoneinfo import ZoneInfo

from edgevision.config.room import Room
from edgevision.delivery import topics
from edgevision.events import EventMaker, serialise
from edgevision.recorder.arrivals import parse
from edgevision.recorder.intake import Intake
from tests.support.scripted_unit import Script

ZONE = "Europe/London"


def at(text):
    """Unix seconds of a time at the school."""
    return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(ZONE)).timestamp()


def record(engine, start, seconds, states, room, unit="room-101", step=1, **privacy):
    """One boot. `states(seconds, ids)` gives each seat's (target, smiling), every `step`."""
    room, start, script = Room.model_validate(room), at(start), Script(states=states)
    maker, messages = EventMaker(offset_ms=round((start - 1) * 1000), **privacy), []
    script.set_room(room)
    for now in range(1, seconds + 1, step):
        messages += maker.update(script.process(script.image, now).seats, now, room.revision)
    messages += maker.close(seconds + 1, "stop")
    boot = f"boot-{start:.0f}-{room.revision}"
    batch = {"boot": boot, "covered": [], "messages": []}
    batch["rooms"] = {room.revision: json.loads(room.to_json())}
    arrivals = parse(topics.topic(unit, topics.REPLAY_DATA), json.dumps(batch).encode())
    for message in messages:
        payload = serialise(message, unit, boot).encode()
        arrivals += parse(topics.topic(unit, topics.name_of(message)), payload)
    Intake(engine, arrivals)


def always(*targets):
    """Each seat keeps to its own target, and does not smile."""
    return lambda *_: [(target, -(target in ("unknown", "absent"))) for target in targets]


def lively(boards=("board",), seed=0):
    """A class that goes between the boards and its desks every few minutes."""
    chance, now = random.Random(seed), {}

    def states(seconds, ids):
        phase = random.Random(seed + seconds // 420).random()
        on_boards = 1 + 12 * phase**2
        weights = [on_boards / len(boards) / (1 + at) for at in range(len(boards))]
        for row, seat in enumerate(ids):
            if seat not in now or chance.random() < 0.25:
                others = [6 - 5 * phase, 0.8, 0.2 + row / 20]
                [target] = chance.choices([*boards, "desk", "away", "unknown"], weights + others)
                target = "absent" if row % 13 == 9 else target
                hidden = target in ("desk", "unknown", "absent")
                now[seat] = target, -1 if hidden else int(chance.random() < 0.08)
        return [now[seat] for seat in ids]

    return states
