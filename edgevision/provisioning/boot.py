"""Imports a boot folder into a unit's state partition, and takes the secrets off it.

The unit's settings, the network and the SSH keys are imported separately, so that a mistake in one
leaves the unit reachable. A part with a mistake changes nothing, and its files stay for correction.
A power cut at any point leaves the work to be done again at the next boot.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from edgevision.config.room import load_room
from edgevision.config.unit import Unit, load_unit
from edgevision.config.yaml_file import MAX_BYTES, FileError, load_file, parse_bytes
from edgevision.errors import UserError
from edgevision.files import sync_folder, write_atomically
from edgevision.provisioning.network import Network, keyfile, timesyncd_settings

UNIT, NETWORK, KEYS, ERRORS = "unit.yaml", "network.yaml", "authorized_keys", "ERROR.txt"
STATE_DIR = Path("/var/lib/edgevision")
ADVICE = """\
This unit could not use some of the files in this folder. For those it keeps its earlier settings.
Correct them and start the unit again. This file goes away when all is well.
"""


class BootImport:
    def __init__(self, folder: Path, persist: Path) -> None:
        self._folder, self._persist = folder, persist
        self._config = persist / "config"
        self._record = persist / "imported.json"
        self._present = {
            path.name: path
            for path in (folder.iterdir() if folder.is_dir() else [])
            if path.is_file() and path.name != ERRORS and not is_litter(path)
        }
        self._imported: dict[str, str] = {}  # the digests of the files that stay in the folder
        with contextlib.suppress(OSError, ValueError, LookupError):
            self._imported = json.loads(self._record.read_bytes())["sha256"]

    def run(self) -> list[str]:
        """Returns what is wrong, which it also writes to ERROR.txt."""
        errors: list[str] = []
        for part in (self._import_network, self._import_keys, self._import_unit):
            try:
                part()
            except FileError as error:
                errors += error.errors
            except (UserError, OSError) as error:
                errors.append(str(error))
        report = "\n".join([ADVICE, *errors, ""]).replace("\n", "\r\n").encode()
        file = self._folder / ERRORS
        if not errors:
            file.unlink(missing_ok=True)
        elif not file.exists() or file.read_bytes() != report:  # FAT does not survive power cuts
            self._folder.mkdir(exist_ok=True)
            write_atomically(file, report)
        return errors

    def _import_network(self) -> None:
        if (data := self._changed(NETWORK)) is not None:
            network = parse_bytes(data, Network, NETWORK)
            write_atomically(self._persist / NETWORK, data)
            self._settle(NETWORK, data, secret=any(wifi.password for wifi in network.wifi))

    def _import_keys(self) -> None:
        if (data := self._changed(KEYS)) is not None:
            write_atomically(self._persist / KEYS, public_keys(data, KEYS), 0o644)
            self._settle(KEYS, data, secret=False)

    def _import_unit(self) -> None:
        names = sorted(self._present.keys() - {NETWORK, KEYS})
        changed = {name: data for name in names if (data := self._changed(name)) is not None}
        with self._draft(changed) as draft:
            if not (draft / UNIT).exists():
                found = f"; found {', '.join(names)}" if names else ""
                raise UserError(f"{UNIT} is missing{found}")
            unit = check_unit(draft)
            if unit.state_dir != STATE_DIR:
                raise UserError(f"{UNIT}: state_dir: should be {STATE_DIR} on a unit, or left out")
            if unit.plays_a_file and not Path(unit.source).exists():
                raise UserError(f"{UNIT}: source: should be picamera, jetson, /dev/video0 or a URL")
            used = {UNIT, *(path.name for path in files_of(unit) if path.parent == draft)}
        # unit.yaml goes last, so that it never names a file that is not there yet.
        wanted = sorted(changed.keys() & used, key=lambda name: name == UNIT)
        for name in wanted:
            write_atomically(self._config / name, changed[name], 0o640)
        for name in wanted:
            self._settle(name, changed[name], is_secret(name, changed[name], unit))
        if unused := sorted(set(names) - used):
            raise UserError(f"{', '.join(unused)}: not used, since {UNIT} does not name it")

    @contextlib.contextmanager
    def _draft(self, changed: dict[str, bytes]) -> Iterator[Path]:
        """The config folder as it would be. Errors name its files as the boot folder does."""
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(shutil.copytree(self._config, Path(scratch, "config")))
            for name, data in changed.items():
                (draft / name).write_bytes(data)
            try:
                yield draft
            except UserError as error:
                causes = error.errors if isinstance(error, FileError) else [str(error)]
                raise UserError("\n".join(causes).replace(f"{draft}/", "")) from None

    def _changed(self, name: str) -> bytes | None:
        """The file, unless it was imported before: that would undo an edit made over SSH."""
        if name not in self._present:
            return None
        if self._present[name].stat().st_size > MAX_BYTES:
            raise UserError(f"{name}: larger than the limit of 1 MB")
        data = self._present[name].read_bytes()
        return None if self._imported.get(name) == hashlib.sha256(data).hexdigest() else data

    def _settle(self, name: str, data: bytes, secret: bool) -> None:
        if secret:
            erase(self._present[name])
            self._imported.pop(name, None)
        else:
            self._imported[name] = hashlib.sha256(data).hexdigest()
        write_atomically(self._record, json.dumps({"format": 1, "sha256": self._imported}).encode())


def is_litter(path: Path) -> bool:
    """What file managers leave in a folder."""
    return path.name.startswith(".") or path.name.lower() in ("thumbs.db", "desktop.ini")


def check_unit(folder: Path) -> Unit:
    """Loads unit.yaml and everything that it names."""
    unit = load_unit(folder / UNIT)
    if unit.room:
        load_room(unit.room)
    unit.broker.password()
    unit.broker.tls_context()
    return unit


def files_of(unit: Unit) -> list[Path]:
    broker = unit.broker
    named = unit.room, broker.ca_file, broker.password_file, broker.cert_file, broker.key_file
    return [path for path in named if path]


def is_secret(name: str, data: bytes, unit: Unit) -> bool:
    if name == UNIT:  # a stream's password may be anywhere in its URL
        return "://" in unit.source
    password_file = unit.broker.password_file
    return b"PRIVATE KEY" in data or (password_file is not None and name == password_file.name)


def erase(path: Path) -> None:
    """Deleting alone leaves the text on the card. Zeros go in only once the name is gone."""
    with path.open("r+b") as file:
        zeros = bytes(path.stat().st_size)
        path.unlink()
        sync_folder(path.parent)
        file.write(zeros)
        file.flush()
        os.fsync(file.fileno())


def public_keys(data: bytes, name: str) -> bytes:
    """The file as sshd wants it, once ssh-keygen has accepted each key."""
    lines = [line.strip() for line in data.decode("utf-8-sig", "replace").splitlines()]
    if len(lines) > 200:
        raise UserError(f"{name}: more than 200 lines")
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#"):
            check = ["ssh-keygen", "-l", "-f", "-"]
            if subprocess.run(check, input=f"{line}\n".encode(), capture_output=True).returncode:
                raise UserError(f"{name}:{number}: should be a public key, as in id_ed25519.pub")
    return "\n".join([*lines, ""]).encode()


def write_system_files(persist: Path, run: Path) -> None:
    """Puts the imported settings where the system reads them, as each boot must."""
    network = load_file(persist / NETWORK, Network) if (persist / NETWORK).exists() else Network()
    profiles = run / "NetworkManager/system-connections"
    for old in profiles.glob("edgevision-*"):
        old.unlink()
    for number, wifi in enumerate(network.wifi, 1):
        name, ca_file = f"edgevision-{number}", run / f"edgevision-boot/wifi-{number}.pem"
        _write(ca_file, wifi.ca_certificate or "", 0o644)
        profile = keyfile(wifi, name, str(ca_file) if wifi.ca_certificate else None)
        _write(profiles / f"{name}.nmconnection", profile, 0o600)
    _write(run / "systemd/timesyncd.conf.d/edgevision.conf", timesyncd_settings(network), 0o644)
    _write(run / "edgevision-boot/country", network.country or "", 0o644)
    with contextlib.suppress(UserError):  # the import has reported it
        unit = load_unit(persist / "config" / UNIT)
        _write(run / "edgevision-boot/hostname", host_name(unit.id), 0o644)


def host_name(unit_id: str) -> str:
    plain = unicodedata.normalize("NFKD", unit_id).encode("ascii", "ignore").decode().lower()
    name = "-".join(re.findall(r"[a-z0-9]+", plain))
    return (name if name[:1].isalpha() else f"unit-{name}")[:63].strip("-")


def _write(path: Path, text: str, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode(), mode)
