"""Follows units on the broker, onto the screen or into JSON Lines."""

import json
import logging
import shutil
import time
from collections.abc import Iterator

from edgevision.config.broker import Broker
from edgevision.delivery import topics
from edgevision.delivery.link import Link, Received
from edgevision.delivery.remote import json_object
from edgevision.monitoring import screen
from edgevision.monitoring.live import HEARD, LiveUnit
from edgevision.monitoring.terminal import full_screen

FRAME_SECONDS = 0.1

log = logging.getLogger(__name__)


class Watcher(Link):
    """With no names, it follows every unit."""

    def __init__(self, broker: Broker, names: list[str]) -> None:
        wanted = {topics.topic(unit, name): 1 for unit in names or ["+"] for name in HEARD}
        super().__init__(broker, wanted)
        self.units = {name: LiveUnit() for name in names}

    def print_lines(self, seconds: float) -> None:
        """The unit is the topic's, which the broker's ACL vouches for."""
        for message in self._news(seconds):
            unit, name = topics.split(message.topic)
            head = {"topic": message.topic, "unit": unit}
            if name == topics.STATUS:
                print(json.dumps(head | {"status": message.payload.decode()}), flush=True)
            elif name != topics.ROOM_ACTIVE:
                print(json.dumps(head | (json_object(message.payload) or {}) | head), flush=True)

    def show_until(self, deadline: float) -> None:
        with full_screen() as show:
            while time.monotonic() < deadline:
                list(self._news(FRAME_SECONDS))
                show(screen.draw(self.units, self.problem, *shutil.get_terminal_size()))

    def _news(self, seconds: float) -> Iterator[Received]:
        """Each message once, after `units` has taken it in."""
        for message in self.listen(seconds):
            name, rest = topics.split(message.topic)
            unit = self.units.get(name) or LiveUnit()
            try:
                if not (message.payload and unit.hear(rest, message.payload)):
                    continue
            except ValueError:
                log.warning("ignored a malformed message on %r", message.topic[:200])
                continue
            self.units[name] = unit
            yield message
