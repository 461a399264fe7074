"""Many units in a few processes: the real main loop, outbox and link, on scripted seats."""

import contextlib
import logging
import math
import multiprocessing
import resource
import time
from dataclasses import dataclass, field

from tests.support.scripted_unit import Script, running, unit_settings

SEATS = 30
HOLD_SECONDS = 12  # between one seat's changes, on average
UNITS_PER_PROCESS = 50
WAITING, TEACHING, RESTING, ENDED = range(4)


class Lesson(Script):
    """Seats change only while the stage is TEACHING. It ends as a video does."""

    def __init__(self, stage, seed):
        super().__init__(hold=HOLD_SECONDS, fps=1, seed=seed)
        self._stage = stage

    @property
    def finished(self):
        return self._stage.value == ENDED

    def _stir(self):
        if self._stage.value == TEACHING:
            super()._stir()


@dataclass
class Outcome:
    made: list = field(default_factory=list)  # each (boot, message)
    moves: list = field(default_factory=list)  # each (time, unit, its node or None)


def name_of(number):
    return f"room-{number:03}"


def _run(folder, numbers, hosts, stage, online, results):
    logging.basicConfig(filename=folder / "units.log", format="%(asctime)s %(message)s")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    outcome, appliances, nodes = Outcome(), {}, {}
    with contextlib.ExitStack() as stack:
        for number in numbers:
            name = name_of(number)
            settings = {"id": name, "broker": {"host": hosts}, "capture": {"fps": 1}}
            unit = unit_settings(folder / name, None, SEATS, **settings)
            appliances[name] = stack.enter_context(running(unit, Lesson(stage, number)))
        while any(appliance.thread.is_alive() for appliance in appliances.values()):
            for name, appliance in appliances.items():
                link = appliance.courier.link
                if (node := link.node if link.connected else None) != nodes.get(name):
                    with online.get_lock():
                        online.value += bool(node) - bool(nodes.get(name))
                    nodes[name] = node
                    outcome.moves.append((time.time(), name, node))
            time.sleep(0.1)
    outcome.made = [pair for appliance in appliances.values() for pair in appliance.made]
    results.put(outcome)


class Units:
    def __init__(self, folder, count, hosts):
        context = multiprocessing.get_context("spawn")
        self.stage, self.online = context.RawValue("i", WAITING), context.Value("i", 0)
        self._results, groups = context.Queue(), math.ceil(count / UNITS_PER_PROCESS)
        shared = hosts, self.stage, self.online, self._results
        self._processes = [
            context.Process(target=_run, args=(folder, range(first, count, groups), *shared))
            for first in range(groups)
        ]

    def end(self):
        """Waits until the broker has everything."""
        self.stage.value, whole = ENDED, Outcome()
        for _ in self._processes:
            part = self._results.get(timeout=300)
            whole.made += part.made
            whole.moves += part.moves
        return whole

    def __enter__(self):
        for process in self._processes:
            process.start()
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.kill()
            process.join()
