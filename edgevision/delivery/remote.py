"""Asking one unit something from the school server."""

import json
from collections.abc import Iterator

from edgevision.config.broker import Broker
from edgevision.delivery import topics
from edgevision.delivery.link import PUBACK_SECONDS, Link
from edgevision.errors import UserError
from edgevision.events import Fields

WAITING = 3  # the exit status when a request has been left for a unit that did not answer


class RemoteUnit(Link):
    """A link that hears some of one unit's topics, and its status."""

    def __init__(self, broker: Broker, unit: str, *names: str) -> None:
        super().__init__(broker, {topics.topic(unit, name): 1 for name in (*names, topics.STATUS)})
        self.unit = unit
        self.status: str | None = None

    @property
    def is_away(self) -> bool:
        return self.status not in (None, topics.ONLINE)

    def tell(self, name: str, payload: str, retain: bool = False) -> None:
        self.publish(topics.topic(self.unit, name), payload, retain)
        if not self.flush(PUBACK_SECONDS):
            raise UserError(self.problem or f"broker {self.node} did not answer")

    def hear(self, seconds: float) -> Iterator[tuple[str, Fields]]:
        """Each topic's name with its JSON object. `status` has none, and is the last retained."""
        for message in self.listen(seconds):
            _, name = topics.split(message.topic)
            if name == topics.STATUS:
                self.status = message.payload.decode(errors="replace")
                yield name, {}
            elif message.retained and name == topics.ROOM_RESULT:
                continue  # the answer to somebody's earlier payload
            elif fields := json_object(message.payload):
                yield name, fields

    def silence(self) -> str:
        """The likeliest reason why the unit has not answered."""
        if self.problem:
            return self.problem
        if self.status is None:
            return f"the broker has no word of {self.unit}; check the id and this account's rights"
        return f"{self.unit} is {self.status if self.is_away else 'not answering'}"


def json_object(payload: bytes) -> Fields | None:
    try:
        value = json.loads(payload)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
