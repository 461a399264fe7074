"""The topics under edgevision/<unit>/. docs/topics.md describes their payloads."""

from edgevision.events import SUMMARY, Message

ROOT = "edgevision"
STATUS, HEALTH = "status", "health"
ROOM_SET, ROOM_RESULT, ROOM_ACTIVE = "room/set", "room/result", "room/active"
ROOM_PROPOSE, ROOM_PROPOSED = "room/propose", "room/proposed"
REPLAY_LEDGER, REPLAY_REQUEST, REPLAY_DATA = "replay/ledger", "replay/request", "replay/data"
ERASE_REQUEST, ERASE_RESULT = "erase/request", "erase/result"
ONLINE, STOPPED, OFFLINE = "online", "stopped", "offline"


def topic(unit: str, name: str) -> str:
    return f"{ROOT}/{unit}/{name}"


def split(full_topic: str) -> tuple[str, str]:
    """The unit and the name under it."""
    unit, _, name = full_topic.removeprefix(f"{ROOT}/").partition("/")
    return unit, name


def name_of(message: Message) -> str:
    return SUMMARY if message.kind == SUMMARY else f"seat/{message.seat}/{message.kind}"
