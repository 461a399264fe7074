"""An MQTT broker inside this process, for this computer alone."""

import asyncio
import logging
import socket
import threading
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from edgevision.config.broker import Broker

HOST = "127.0.0.1"
ANYONE = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}


@contextmanager
def embedded_broker() -> Iterator[Broker]:
    """Yields the settings with which to reach it."""
    import amqtt.broker  # an optional extra, and `edgevision --help` imports every command

    logging.getLogger("amqtt").setLevel(logging.ERROR)
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="broker", daemon=True).start()

    def call(work: Coroutine[Any, Any, Any]) -> Any:
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    async def start() -> amqtt.broker.Broker:
        listeners = {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}
        broker = amqtt.broker.Broker({"listeners": listeners, "plugins": ANYONE})
        await broker.start()
        return broker

    broker = call(start())
    try:
        yield Broker(host=[HOST], port=port, protocol="3.1.1")  # all that amqtt speaks
    finally:
        call(broker.shutdown())
        loop.call_soon_threadsafe(loop.stop)
