"""A unit that plays part of a five-minute lesson, exactly to the second and much faster."""

import math
import os
import signal
import sys

from edgevision.config.unit import load_unit
from tests.support.broker import wait_until
from tests.support.school_days import at
from tests.support.scripted_unit import Script, note_what_is_made, scripted

BELL = at("2026-06-01 09:00")
# For each seat: the second at which it turns, where to, and whether it smiles.
TURNS = {
    "A1": [(0, "board", 0), (73, "desk", -1), (200, "board", 1), (212, "board", 0)],
    "A2": [(0, "desk", -1), (45, "away", 0), (101, "unknown", -1), (190, "board", 0)],
    "A3": [(0, "absent", -1), (240, "board", 0)],
}


def main(config, first, last, ending):
    """It waits for a line of input at second 60. Its `ending` is a stop or a power cut."""
    made = []

    def states(_, ids):
        now = round(script.clock.wall() - BELL)
        if now == 60:
            sys.stdin.readline()
        if now == int(last) and ending == "cut":
            outbox = appliance.courier.outbox
            wait_until(lambda: outbox.boot.last == len(made) and outbox.sync_due == math.inf)
            os.kill(os.getpid(), signal.SIGKILL)
        elif now == int(last):
            sys.stdin.readline()
            appliance.stop()
        return [max(turn for turn in TURNS[seat] if turn[0] <= now)[1:] for seat in ids]

    script = Script(fps=1, speed=200, states=states)
    script.clock.reading, script.clock.shift = 1000.0, BELL + int(first) - 1001
    appliance = scripted(load_unit(config), script)
    note_what_is_made(appliance, lambda _, message: made.append(message))
    appliance.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
