"""mosquitto's password and ACL files for a school."""

import base64
import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path

from edgevision.delivery import topics
from edgevision.errors import UserError
from edgevision.events import SUMMARY

LIVE = ("seat/#", SUMMARY, topics.STATUS, topics.HEALTH, topics.ROOM_ACTIVE, topics.ROOM_RESULT)
ANSWERS = (topics.ROOM_PROPOSED, topics.REPLAY_LEDGER, topics.REPLAY_DATA, topics.ERASE_RESULT)
REQUESTS = (topics.ROOM_SET, topics.ROOM_PROPOSE, topics.REPLAY_REQUEST, topics.ERASE_REQUEST)

# What each of the staff's accounts may read and write, for every unit.
ROLES = {
    "viewer": ((*LIVE, topics.ROOM_SET), ()),  # `fleet` shows a room that is waiting
    "recorder": (("#",), (topics.REPLAY_REQUEST, topics.ERASE_REQUEST)),
    "installer": (("#",), (topics.ROOM_SET, topics.ROOM_PROPOSE, topics.ERASE_REQUEST)),
}
ITERATIONS = 101  # mosquitto's own; the passwords are random, so more would add nothing


def acl(unit_ids: Iterable[str]) -> str:
    """Each unit is listed, since a `pattern` rule would let every account write as a unit."""
    accounts = [(role, "+", *rights) for role, rights in ROLES.items()]
    accounts += [(unit, unit, REQUESTS, LIVE + ANSWERS) for unit in unit_ids]
    lines = ["# Written by `edgevision provision`, which replaces it each time."]
    for account, unit, reads, writes in accounts:
        lines += ["", f"user {account}"]
        lines += [f"topic read {topics.topic(unit, name)}" for name in reads]
        lines += [f"topic write {topics.topic(unit, name)}" for name in writes]
    return "\n".join(lines) + "\n"


def new_password() -> str:
    return secrets.token_hex(16)


def password_hash(password: str, salt: bytes | None = None, iterations: int = ITERATIONS) -> str:
    """As mosquitto_passwd writes it: PBKDF2 with SHA-512."""
    salt = salt or secrets.token_bytes(12)
    digest = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, iterations)
    return f"$7${iterations}${base64.b64encode(salt).decode()}${base64.b64encode(digest).decode()}"


def is_hash_of(password: str, hashed: str) -> bool:
    try:
        _, _, iterations, salt, _ = hashed.split("$")
        return hashed == password_hash(password, base64.b64decode(salt), int(iterations))
    except ValueError:
        return False


def read_hashes(file: Path) -> dict[str, str]:
    hashes = {}
    lines = file.read_text("utf-8-sig").splitlines() if file.exists() else []
    for number, line in enumerate(lines, 1):
        account, colon, hashed = line.partition(":")
        if colon:
            hashes[account] = hashed
        elif line.strip() and not line.startswith("#"):
            raise UserError(f"{file}:{number}: should be ACCOUNT:HASH")
    return hashes


def password_file(hashes: dict[str, str]) -> str:
    return "".join(f"{account}:{hashed}\n" for account, hashed in hashes.items())
