"""The unit's delivery thread. It owns the disk and the network, so neither holds up a frame."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from queue import SimpleQueue

from pydantic import ValidationError

from edgevision.config.unit import Unit
from edgevision.delivery import replay, topics
from edgevision.delivery.erasure import Erasure
from edgevision.delivery.link import Answered, Link, Received
from edgevision.delivery.outbox import Outbox
from edgevision.delivery.sender import Sender
from edgevision.events import Fields, Message, to_json

ANNOUNCE_SECONDS = 30
CHORE_SECONDS = 60
LINGER_SECONDS = 0.5  # for a recorder to ask for what it missed, before the unit leaves
REPLAY_SPEED_UP = 4  # over the live pace: a recorder asks for each batch, so is never flooded
LARGEST_REQUEST_BYTES = 20_000

log = logging.getLogger(__name__)


class Courier(threading.Thread):
    """Other threads may call the public methods, none of which waits.

    `handlers` take the payloads of more topics; `describe` gives the retained topics' payloads;
    `chores` looks after the outbox, at the start and then each minute, and says if it has more to
    do. All three run on this thread.
    """

    def __init__(
        self,
        unit: Unit,
        handlers: Mapping[str, Callable[[bytes], object]],
        describe: Callable[[], Mapping[str, str]],
        chores: Callable[[Outbox], bool],
    ) -> None:
        super().__init__(name="courier", daemon=True)
        self.crash: Exception | None = None
        self._topic = partial(topics.topic, unit.id)
        self._handlers = {
            **handlers,
            topics.REPLAY_REQUEST: self._on_replay_request,
            topics.ERASE_REQUEST: self._on_erase_request,
        }
        self.link = Link(
            unit.broker,
            # All at QoS 1: a QoS 0 subscription would tie the session to one RabbitMQ node.
            dict.fromkeys(map(self._topic, self._handlers), 1),
            session=f"edgevision-unit-{unit.id}",
            will=(self._topic(topics.STATUS), topics.OFFLINE),
        )
        self.outbox = Outbox(unit.state_dir, unit.id, unit.outbox.max_mb * 1e6)
        self._sender = Sender(self.outbox, self.link, unit.outbox.messages_per_second)
        self._replays_per_second = REPLAY_SPEED_UP * unit.outbox.messages_per_second
        self._describe, self._chores = describe, chores
        self._inbox: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._posts: dict[str, tuple[str, bool]] = {}
        self._requests: deque[replay.Request] = deque(maxlen=8)
        self._erased: set[Erasure] = set()
        self._announce_at = self._chores_at = self._replay_at = self._asked_at = 0.0
        self._troubles: object = None
        self._finishing, self._leave_by = False, math.inf

    def deliver(self, messages: list[Message]) -> None:
        if messages:
            self._later(self.outbox.add, messages)

    def keep_room(self, revision: int, room: str) -> None:
        self._later(self.outbox.add_room, revision, room)

    def set_times(self, offset_ms: int) -> None:
        self._later(self.outbox.set_times, offset_ms)

    def post(self, name: str, payload: Fields, retain: bool = False) -> None:
        """Publishes once connected. A later payload for the topic replaces one still waiting."""
        self._later(self._post, name, (to_json(payload), retain))

    def announce(self) -> None:
        """Sends the retained topics now."""
        self._later(setattr, self, "_announce_at", 0.0)

    def finish(self, seconds: float) -> None:
        """Ends the thread once all is delivered, or after this long."""
        self._leave_by = min(self._leave_by, time.monotonic() + seconds)
        self._later(setattr, self, "_finishing", True)

    def health(self) -> Fields:
        """For `describe` to call."""
        return {
            "boot": self.outbox.boot.name,
            "queued": self.outbox.queued,
            "dropped": self.outbox.dropped,
            "outbox_problem": self.outbox.problem,
            "outbox_set_aside": self.outbox.set_aside,
            "broker_refusal": self._sender.refusal,
        }

    def run(self) -> None:
        try:
            self._deliver_until(lambda: self._finishing and not self.outbox.oldest_unsent())
            self._send_ledger()
            self._asked_at = time.monotonic()
            self._deliver_until(self._nobody_is_asking)
            self._announce(topics.STOPPED)
        except Exception as error:
            self.crash = error
        finally:
            self._empty_inbox()
            self._do_chores()
            self.outbox.close()
            self.link.close()

    def _later(self, function: Callable[..., object], *arguments: object) -> None:
        self._inbox.put(partial(function, *arguments))
        self.link.wake()

    def _post(self, name: str, post: tuple[str, bool]) -> None:
        if name in self._posts and self.link.connected:
            self._send_news()
        self._posts[name] = post

    def _empty_inbox(self) -> None:
        for _ in range(self._inbox.qsize()):
            self._inbox.get()()

    def _nobody_is_asking(self) -> bool:
        return not self._requests and time.monotonic() - self._asked_at > LINGER_SECONDS

    def _must_leave(self) -> bool:
        unreachable = self.link.problem is not None and not self.link.connected
        return time.monotonic() >= self._leave_by or (unreachable and self._leave_by < math.inf)

    def _deliver_until(self, done: Callable[[], bool]) -> None:
        while not done() and not self._must_leave():
            self._empty_inbox()
            self._tend_outbox()
            pause = 0.1 if self._finishing or self._requests else 1.0
            if self.link.connected:
                self._send_news()
                self._send_replay()
                self._sender.waits_for_clock = not self._finishing
                pause = min(pause, self._sender.send())
            for notice in self.link.poll(min(pause, self.outbox.sync_due - time.monotonic())):
                if isinstance(notice, Answered):
                    self._sender.note(notice)
                elif isinstance(notice, Received):
                    self._on_message(notice)
                else:
                    self._sender.restart()
                    self._announce_at = 0.0

    def _tend_outbox(self) -> None:
        was_open = self.outbox.is_open
        if time.monotonic() >= self._chores_at:
            self._do_chores()
        if time.monotonic() >= self.outbox.sync_due:
            self.outbox.sync()
        if self.outbox.is_open and not was_open:  # it may hold what privacy now forbids
            self._do_chores()

    def _do_chores(self) -> None:
        more = self._chores(self.outbox)
        self._chores_at = time.monotonic() + (0.2 if more else CHORE_SECONDS)

    def _on_message(self, message: Received) -> None:
        _, name = topics.split(message.topic)
        try:
            if message.payload and name in self._handlers:
                self._handlers[name](message.payload)
        except ValidationError as error:
            log.warning("ignored a message on %s: %s", name, error.errors()[0]["msg"])
        except Exception:  # or the broker would deliver it again after every restart
            log.exception("could not handle a message on %s", name)
        self.link.acknowledge(message)

    def _send_news(self) -> None:
        outbox = self.outbox
        troubles = (outbox.problem, outbox.set_aside, self._sender.refusal, bool(outbox.dropped))
        if time.monotonic() >= self._announce_at or troubles != self._troubles:
            self._troubles, self._announce_at = troubles, time.monotonic() + ANNOUNCE_SECONDS
            self._announce(topics.ONLINE)
            self._send_ledger()
        for name, (payload, retain) in self._posts.items():
            self.link.publish(self._topic(name), payload, retain)
        self._posts.clear()

    def _announce(self, status: str) -> None:
        for name, payload in {**self._describe(), topics.STATUS: status}.items():
            self.link.publish(self._topic(name), payload, retain=True)

    def _send_ledger(self) -> None:
        for page in replay.ledgers(self.outbox):
            self.link.publish(self._topic(topics.REPLAY_LEDGER), page)

    def _on_replay_request(self, payload: bytes) -> None:
        request = replay.Request.model_validate_json(payload[:LARGEST_REQUEST_BYTES])
        if request not in self._requests:
            self._requests.append(request)

    def _send_replay(self) -> None:
        if not (self._requests and self.link.window and time.monotonic() >= self._replay_at):
            return
        request, count = self._requests.popleft(), 0
        if request.boot is None:
            self._send_ledger()
        elif self.outbox.is_open or request.boot == self.outbox.boot.name:
            batch, count = replay.answer(self.outbox, request)
            self.link.publish(self._topic(topics.REPLAY_DATA), batch)
        self._asked_at = time.monotonic()
        self._replay_at = self._asked_at + count / self._replays_per_second

    def _on_erase_request(self, payload: bytes) -> None:
        erasure = Erasure.model_validate_json(payload[:LARGEST_REQUEST_BYTES])
        self._empty_inbox()
        if erasure not in self._erased and self.outbox.purge(erasure.apply):
            log.info("carried out erasure %r", erasure.id)
            self._erased.add(erasure)
        result: Fields = {"id": erasure.id, "erased": erasure in self._erased}
        if erasure not in self._erased:
            result["error"] = self.outbox.problem or self.outbox.set_aside
        self.post(topics.ERASE_RESULT, result)
