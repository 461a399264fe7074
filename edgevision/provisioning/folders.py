"""Works out one unit's boot folder from its row of the sheet and the files that all units share."""

import copy
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from edgevision.config.room import load_room
from edgevision.config.spreadsheet import Row
from edgevision.config.unit import Unit
from edgevision.config.yaml_file import FileError, parse_bytes, read_document
from edgevision.errors import UserError
from edgevision.provisioning.accounts import ROLES
from edgevision.provisioning.boot import KEYS, NETWORK, UNIT, files_of, is_litter, public_keys
from edgevision.provisioning.network import Network
from edgevision.provisioning.sheet import COLUMNS

PASSWORD, ROOM = "broker-password", "room.yaml"
NOT_IN_A_FOLDER_NAME = '\\:*?"<>|'  # a colon also ends the name in the password file
PERIODS = re.compile(r"([^\W\d][^\d:]*)[\s:]*(\d[\d\s:,–—-]*)[;\s]*")


@dataclass(frozen=True)
class BootFolder:
    unit: Unit
    files: dict[str, bytes]  # all but the password


class Planner:
    def __init__(self, sheet: Path, shared: Path | None, broker: str | None) -> None:
        self._sheet, self._shared, self._broker = sheet, shared, broker
        listed = sorted(shared.iterdir()) if shared else []
        self._files = {p.name: p.read_bytes() for p in listed if p.is_file() and not is_litter(p)}
        self._template = (
            read_document(shared / UNIT).value if shared and UNIT in self._files else {}
        )
        if NETWORK in self._files:
            parse_bytes(self._files[NETWORK], Network, f"{shared}/{NETWORK}")
        if KEYS in self._files:
            public_keys(self._files[KEYS], f"{shared}/{KEYS}")

    def plan(self, row: Row) -> BootFolder:
        try:
            return self._plan(row)
        except (UserError, ValueError) as error:
            cause = error.errors[0] if isinstance(error, FileError) else str(error)
            cause = re.sub(rf"^{UNIT}(:\d+)?: ", "", cause)  # a line of a file not yet written
            raise UserError(f"{self._sheet}:{row.line}: {cause}") from None

    def _plan(self, row: Row) -> BootFolder:
        settings, files = self._settings(row), dict(self._files)
        if "room_file" in row.cells:
            room_file = self._sheet.parent / row.cells["room_file"].replace("\\", "/")
            load_room(room_file)
            settings["room"], files[ROOM] = ROOM, room_file.read_bytes()
        if not _section(settings, "broker").get("host"):
            raise UserError("no broker is named: give --broker HOST, or add a column `broker`")
        settings["broker"] |= {"username": settings["id"], "password_file": PASSWORD}

        with tempfile.TemporaryDirectory() as scratch:
            for name, data in (files | {PASSWORD: b""}).items():
                Path(scratch, name).write_bytes(data)
            try:
                unit = parse_bytes(_yaml(settings), Unit, UNIT, {"folder": Path(scratch)})
                if unit.broker.ca_file:
                    unit.broker.tls_context()
            except UserError as error:
                raise UserError(str(error).replace(scratch, str(self._shared))) from None
        _check_account_name(unit.id)
        if unit.plays_a_file and not settings["source"].startswith("/"):
            raise UserError("source: should be picamera, jetson, /dev/video0 or rtsp://...")

        settings["id"] = settings["broker"]["username"] = unit.id  # in its normal form
        named = {path.name for path in files_of(unit)} | {NETWORK, KEYS}
        if unused := sorted(self._files.keys() - named - {UNIT}):
            raise UserError(f"{self._shared}/{unused[0]} is not named in {self._shared}/{UNIT}")
        return BootFolder(unit, files | {UNIT: _yaml(settings)})

    def _settings(self, row: Row) -> dict[str, Any]:
        settings = {"id": None, "source": "picamera"} | copy.deepcopy(self._template)
        cells = ({"broker": self._broker} if self._broker else {}) | row.cells
        for column, (*sections, key) in COLUMNS.items():
            if column not in cells:
                continue
            section = settings
            for name in sections:
                section = _section(section, name)
            cell = cells[column]
            if column == "broker":
                section |= _broker(cell)
            elif column == "hours":
                section[key] = _hours(cell)
            elif column in ("level", "smiles") or (column == "source" and cell.isalpha()):
                section[key] = cell.lower()  # spreadsheets capitalise as one types
            else:
                section[key] = cell
        return settings


def _section(settings: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(settings.setdefault(name, {}), dict):
        raise UserError(f"{name} in the shared {UNIT} should hold lines of the form `key: value`")
    return settings[name]


def _broker(cell: str) -> dict[str, Any]:
    """`host`, `host:port` or `mqtt[s]://host:port`; for a cluster, several."""
    nodes = [node.rpartition("://") for node in re.split(r"[\s,;]+", cell) if node]
    hosts = [host.rstrip("/") for _, _, host in nodes]
    schemes = {scheme.lower() for scheme, _, _ in nodes} - {""}
    if schemes not in (set(), {"mqtt"}, {"mqtts"}):
        raise UserError("broker: should start with mqtt:// or mqtts://, the same for every node")
    tls = {"tls": str("mqtts" in schemes).lower()} if schemes else {}
    return {"host": hosts[0] if len(hosts) == 1 else hosts} | tls


def _hours(cell: str) -> dict[str, list[str]]:
    """`mon-fri 08:30-12:00, 13:00-15:30; sat 09:00-12:00`."""
    if PERIODS.sub("", cell):
        raise UserError(f"hours: {cell!r} should be days and times, such as mon-fri 08:30-15:30")
    hours: dict[str, list[str]] = {}
    for days, periods in PERIODS.findall(cell):
        listed = [period.strip() for period in periods.split(",")]
        hours.setdefault(days.strip().lower(), []).extend(filter(None, listed))
    return hours


def _check_account_name(unit_id: str) -> None:
    if unit_id.casefold() in ROLES:
        raise UserError(f"id: {unit_id!r} is the name of an account for staff")
    if bad := [character for character in unit_id if character in NOT_IN_A_FOLDER_NAME]:
        raise UserError(f"id: {unit_id!r} cannot name a folder or account; remove the {bad[0]!r}")


class _Dumper(yaml.SafeDumper):
    """Our loader reads every value as text, so numbers need no quotes. Only a null looks alike."""

    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [entry for entry in resolvers if entry[0].endswith(":null")]
        for first, resolvers in yaml.SafeDumper.yaml_implicit_resolvers.items()
    }


def _yaml(settings: dict[str, Any]) -> bytes:
    return yaml.dump(settings, Dumper=_Dumper, sort_keys=False, allow_unicode=True).encode()
