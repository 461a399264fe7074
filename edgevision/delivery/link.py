"""A connection to the broker that mends itself, for units and server commands alike.

Its owner calls `poll` from one thread and gets a list of what happened, so none of our logic runs
inside paho's callbacks. Each connection has a new paho client: nothing is queued behind our back.
"""

import contextlib
import logging
import math
import random
import select
import socket
import ssl
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, TypeVar

import paho.mqtt.client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edgevision.config.broker import Broker
from edgevision.errors import UserError

KEEPALIVE_SECONDS = 10  # a silent link is noticed within twice this
CONNACK_SECONDS = 10
PUBACK_SECONDS = 30
LONGEST_PAUSE_SECONDS = 15
STEADY_SECONDS = 20
SESSION_SECONDS = 90 * 86400  # outlasts a summer holiday
WINDOW = 20  # unanswered publishes; mosquitto's own limit
PACKETS_PER_POLL = 500
REPEAT_LOG_SECONDS = 300

log = logging.getLogger(__name__)


class Connected:
    """A new connection. Publishes that the last one left unanswered will stay so."""


@dataclass(frozen=True)
class Answered:
    mid: int
    refusal: str | None


@dataclass(frozen=True)
class Received:
    topic: str
    payload: bytes
    retained: bool
    receipt: tuple[mqtt.Client, int, int] = field(repr=False)


Notice = Connected | Answered | Received
AnyLink = TypeVar("AnyLink", bound="Link")


class Link:
    """With a `session` name, the broker keeps messages for us until we `acknowledge` them."""

    def __init__(
        self,
        broker: Broker,
        subscriptions: Mapping[str, int],
        session: str = "",
        will: tuple[str, str] | None = None,
    ) -> None:
        self.connected = False
        self.problem: str | None = None
        self.unanswered: dict[int, str] = {}  # message id: topic
        self._broker, self._subscriptions = broker, subscriptions
        self._session, self._will = session, will
        self._password, self._tls = broker.password(), broker.tls_context()
        self._nodes = random.sample(broker.nodes, len(broker.nodes))  # spreads units over a cluster
        self._client: mqtt.Client | None = None
        self._dialling: Future[mqtt.Client] | None = None
        self._notices: list[Notice] = []
        self._failures = 0
        self._window = WINDOW
        self._cause: str | None = None
        self._dial_at = self._opened_at = self._answered_at = 0.0
        self._logged_at: dict[str, float] = {}
        self._patient = True
        self._bell, self._bell_push = socket.socketpair()
        self._bell_push.setblocking(False)

    @property
    def node(self) -> str:
        return "{}:{}".format(*self._nodes[0])

    @property
    def window(self) -> int:
        """How many more publishes may be in flight."""
        return max(0, self._window - len(self.unanswered)) if self.connected else 0

    def connect(self) -> None:
        """For commands that someone is waiting on: tries each node once, or says why not."""
        self._patient = False
        while not self.connected:
            self._turn(0.5)
            if self._failures >= len(self._nodes):
                raise UserError(self.problem)
        self._patient = True

    def poll(self, timeout: float) -> list[Notice]:
        self._turn(0 if self._notices else timeout)
        notices, self._notices = self._notices, []
        return notices

    def listen(self, seconds: float = math.inf) -> Iterator[Received]:
        """What arrives in the next `seconds`. A refused publish ends it with a UserError."""
        deadline = time.monotonic() + seconds
        while self._notices or (time.monotonic() < deadline):
            if not self._notices:
                self._turn(min(0.5, deadline - time.monotonic()))
            elif isinstance(notice := self._notices.pop(0), Received):
                yield notice
            elif isinstance(notice, Answered) and notice.refusal:
                raise UserError(notice.refusal)

    def publish(self, topic: str, payload: str | bytes, retain: bool = False) -> int | None:
        """Sends at QoS 1. Returns the id that its answer will carry, or None when offline."""
        if not (self._client and self.connected):
            return None
        if not self.unanswered:
            self._answered_at = time.monotonic()
        mid = self._client.publish(topic, payload, qos=1, retain=retain).mid
        self.unanswered[mid] = topic
        return mid

    def acknowledge(self, message: Received) -> None:
        client, mid, qos = message.receipt
        if client is self._client:
            client.ack(mid, qos)

    def wake(self) -> None:
        """Ends a `poll` early. Any thread may call this."""
        with contextlib.suppress(OSError):
            self._bell_push.send(b"!")

    def flush(self, seconds: float) -> bool:
        """Waits for the broker to answer every publish, and says whether it did."""
        deadline = time.monotonic() + seconds
        while self.connected and self.unanswered and time.monotonic() < deadline:
            self._turn(0.05)
        return self.connected and not self.unanswered

    def close(self) -> None:
        """The will stands unless the broker has everything that we published."""
        if self.flush(2) and self._client:
            self._client.disconnect()
        self._hang_up()
        self._bell.close()
        self._bell_push.close()

    def __enter__(self: AnyLink) -> AnyLink:
        self.connect()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _turn(self, timeout: float) -> None:
        if self._client is None:
            self._dial()
        if self._client is None and self._dialling is None:
            timeout = min(timeout, self._dial_at - time.monotonic())
        readable = self._wait(timeout)
        if client := self._client:
            try:
                self._exchange(client, readable)
            except Exception as error:  # paho raises what it likes on a packet it cannot parse
                self._cause = self._cause or f"it sent something that is not MQTT ({error!r})"
            if cause := self._cause or self._trouble(client):
                self._fail(cause)

    def _wait(self, timeout: float) -> bool:
        """Whether the broker's socket has something to read."""
        waiter = select.poll()
        waiter.register(self._bell, select.POLLIN)
        sock: Any = self._client and self._client.socket()
        if self._client and sock:
            if self._tls and sock.pending():
                return True
            waiter.register(sock, select.POLLIN | select.POLLOUT * self._client.want_write())
        elif self._client:
            return False
        ready = dict(waiter.poll(max(0, timeout) * 1000))
        if ready.pop(self._bell.fileno(), None):
            self._bell.recv(4096)
        return any(flags & ~select.POLLOUT for flags in ready.values())

    def _exchange(self, client: mqtt.Client, readable: bool) -> None:
        for _ in range(PACKETS_PER_POLL):
            if not readable or client.loop_read():
                break
            readable = self._wait(0)
        if client.want_write():
            client.loop_write()
        client.loop_misc()

    def _trouble(self, client: mqtt.Client) -> str | None:
        now = time.monotonic()
        lasted = now - self._opened_at
        if not self.connected and (client.socket() is None or lasted > CONNACK_SECONDS):
            hint = "TLS, the client certificate" if self._tls else "whether it needs TLS"
            return f"it did not accept MQTT {self._broker.protocol}; check {hint} and the protocol"
        if client.socket() is None:
            if self._session and self._failures >= 2 and lasted < STEADY_SECONDS:
                return "the connection keeps closing; is another device using the same id?"
            return "the connection was lost"
        if self.unanswered and now - self._answered_at > PUBACK_SECONDS:
            return "it has stopped answering"
        return None

    def _dial(self) -> None:
        """Name look-ups and handshakes block, so they get a thread of their own."""
        if self._dialling is None and time.monotonic() >= self._dial_at:
            self._dialling = Future()
            threading.Thread(target=self._open, args=[self._dialling], daemon=True).start()
        elif self._dialling and self._dialling.done():
            dialled, self._dialling = self._dialling, None
            try:
                self._client, self._opened_at = dialled.result(), time.monotonic()
            except ssl.SSLCertVerificationError as error:
                self._fail(f"its certificate is not trusted: {error.verify_message}")
            except ssl.SSLError as error:
                self._fail(f"TLS failed ({error.reason}); is this its TLS port?")
            except OSError as error:
                self._fail(error.strerror or str(error))

    def _open(self, result: "Future[mqtt.Client]") -> None:
        try:
            result.set_result(self._new_client())
        except Exception as error:
            result.set_exception(error)
        self.wake()

    def _new_client(self) -> mqtt.Client:
        five = self._broker.protocol == "5"
        client = mqtt.Client(
            CallbackAPIVersion.VERSION2,
            self._session or f"edgevision{random.getrandbits(48):012x}",
            clean_session=None if five else not self._session,
            protocol=mqtt.MQTTv5 if five else mqtt.MQTTv311,
            reconnect_on_failure=False,  # or paho falls back to MQTT 3.1 unasked
            manual_ack=bool(self._session),
        )
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_publish, client.on_message = self._on_publish, self._on_message
        client.on_subscribe = self._on_subscribe
        if self._broker.username:
            client.username_pw_set(self._broker.username, self._password)
        if self._tls:
            client.tls_set_context(self._tls)
        if self._will:
            client.will_set(*self._will, qos=1, retain=True)
        options: dict[str, Any] = {}
        if five and self._session:
            options = {"clean_start": False, "properties": Properties(PacketTypes.CONNECT)}
            options["properties"].SessionExpiryInterval = SESSION_SECONDS
            options["properties"].ReceiveMaximum = PACKETS_PER_POLL
        client.connect(*self._nodes[0], KEEPALIVE_SECONDS, **options)
        if isinstance(sock := client.socket(), socket.socket):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        return client

    def _fail(self, cause: str) -> None:
        self._complain(f"broker {self.node}: {cause}")
        now = time.monotonic()
        if self.connected and now - self._opened_at > STEADY_SECONDS:
            self._failures = 0
        self._hang_up()
        self._failures += 1
        self._nodes.append(self._nodes.pop(0))
        rounds = min(self._failures // len(self._nodes), 10)
        self._dial_at = now + random.uniform(0.3, 1) * min(2**rounds / 2, LONGEST_PAUSE_SECONDS)

    def _hang_up(self) -> None:
        if self._client and (sock := self._client.socket()):
            sock.close()
        self._client, self._cause, self.connected = None, None, False
        self.unanswered.clear()

    def _complain(self, problem: str, aloud: bool = True) -> None:
        self.problem = problem
        now = time.monotonic()
        if aloud and self._patient and now >= self._logged_at.get(problem, 0):
            self._logged_at[problem] = now + REPEAT_LOG_SECONDS
            log.warning("%s", problem)

    def _on_connect(self, client: mqtt.Client, _: Any, __: Any, reason: Any, offer: Any) -> None:
        if reason.is_failure:
            self._cause = f"it refused the connection: {reason}"
            return
        if self._session or self.problem:
            log.info("connected to broker %s", self.node)
        self.connected, self.problem = True, None
        self._logged_at.clear()
        self._window = min(WINDOW, getattr(offer, "ReceiveMaximum", WINDOW))
        if self._subscriptions:
            client.subscribe(list(self._subscriptions.items()))
        self._notices.append(Connected())

    def _on_disconnect(self, client: mqtt.Client, _: Any, flags: Any, reason: Any, __: Any) -> None:
        if flags.is_disconnect_packet_from_server and client is self._client:
            self._cause = f"it closed the connection: {reason}"

    def _on_subscribe(self, _: Any, __: Any, mid: int, reasons: list[Any], ___: Any) -> None:
        for topic, reason in zip(self._subscriptions, reasons, strict=False):
            if reason.is_failure:
                self._complain(f"the broker refused a subscription to {topic}: {reason}")

    def _on_publish(self, _: Any, __: Any, mid: int, reason: Any, ___: Any) -> None:
        topic, refusal = self.unanswered.pop(mid, None), None
        self._answered_at = time.monotonic()
        if reason.is_failure:  # paho reports a refusal as published
            refusal = f"the broker refused a message on {topic}: {reason}"
            self._complain(refusal, aloud=bool(self._session))
        self._notices.append(Answered(mid, refusal))

    def _on_message(self, client: mqtt.Client, _: Any, message: mqtt.MQTTMessage) -> None:
        receipt = (client, message.mid, message.qos)
        self._notices.append(
            Received(message.topic, bytes(message.payload), message.retain, receipt)
        )
