"""The replay exchange, by which a recorder gets what the broker lost.

The unit's ledger says how far each boot has been sent. A recorder asks for ranges of seq, and gets
one batch per request, so it sets the pace. A batch also names the ranges that it covers: what is
covered but not enclosed no longer exists, and need not be asked for again.
"""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field

from edgevision.config.room import Room
from edgevision.delivery import topics
from edgevision.delivery.outbox import Outbox
from edgevision.events import serialise, to_json

BATCH_MESSAGES, BATCH_CHARACTERS = 500, 200_000
BOOTS_PER_LEDGER = 500
MOST_RANGES, MOST_ROOMS = 200, 2

Count = Annotated[int, Field(ge=0, lt=2**53)]
BootName = Annotated[str, Field(min_length=1, max_length=64, pattern=r"^[^\x00-\x1f]*$")]
Ranges = Annotated[list[tuple[Count, Count]], Field(max_length=MOST_RANGES)]


class Ledger(BaseModel):
    boots: dict[BootName, Count]


class Request(BaseModel):
    """Without a boot, it asks for the ledger."""

    boot: BootName | None = None
    ranges: Ranges = []
    rooms: Annotated[list[Count], Field(max_length=MOST_ROOMS)] = []


class Batch(BaseModel):
    boot: BootName
    covered: Ranges
    messages: list[tuple[str, dict[str, Any]]]  # each topic under the unit's, with its payload
    rooms: dict[Count, Room | None]


def ledgers(outbox: Outbox) -> Iterator[str]:
    sent = [(boot.name, boot.sent) for boot in outbox.boots.values() if boot.sent]
    for first in range(0, len(sent) or 1, BOOTS_PER_LEDGER):
        yield to_json({"boots": dict(sent[first : first + BOOTS_PER_LEDGER])})


def answer(outbox: Outbox, request: Request) -> tuple[str, int]:
    """A Batch as JSON, and how many messages it holds."""
    boot = outbox.boots.get(request.boot or "")
    covered: list[tuple[int, int]] = []
    messages: list[str] = []
    characters = 0
    for first, last in request.ranges:
        if boot is outbox.boot:
            last = min(last, boot.sent)  # the rest is still to come on the live topics
        for message in outbox.read(boot, max(first - 1, 0)) if boot else ():
            if message.seq > last:
                break
            if len(messages) >= BATCH_MESSAGES or characters >= BATCH_CHARACTERS:
                last = message.seq - 1
                break
            payload = serialise(message, outbox.unit, request.boot or "")
            messages.append(f"[{to_json(topics.name_of(message))},{payload}]")
            characters += len(messages[-1])
        if first <= last:
            covered.append((first, last))
    rooms = (f'"{key}":{(boot and outbox.room(boot, key)) or "null"}' for key in request.rooms)
    head = to_json({"boot": request.boot, "covered": covered})[:-1]
    return f'{head},"messages":[{",".join(messages)}],"rooms":{{{",".join(rooms)}}}}}', len(
        messages
    )
