"""What each student does, and when: the truth that readings of a drawn lesson are held to."""

import random
from dataclasses import dataclass

from edgevision.config.room import Room
from edgevision.readings import AWAY, DESK


@dataclass(frozen=True)
class Cue:
    """From `seconds` on, a seat faces `target`: one of the room's, `desk`, `away` or `absent`."""

    seconds: float
    seat: str
    target: str
    smiling: bool = False


def improvised(room: Room, seconds: float, seed: int = 0) -> list[Cue]:
    """Students mostly face the room's targets, and each does something new every 5 to 12 s."""
    rng, cues = random.Random(seed), []
    boards = [target.id for target in room.targets] or [AWAY]
    targets, weights = [*boards, DESK, AWAY], [6 / len(boards)] * len(boards) + [1, 1]
    for seat in room.seats:
        cue = Cue(0, seat.id, rng.choice(boards), rng.random() < 0.25)
        at = rng.uniform(2.5, 9)
        cues.append(cue)
        while at < seconds - 2:
            target = rng.choices(targets, weights)[0]
            smiling = target in boards and rng.random() < 0.35
            if (target, smiling) != (cue.target, cue.smiling):
                cue = Cue(round(at, 1), seat.id, target, smiling)
                cues.append(cue)
                at += rng.uniform(5, 12)
            else:
                at += 0.1
    return sorted(cues, key=lambda cue: cue.seconds)
