"""Writes a school's boot folders and broker files. An existing password is never changed."""

import logging
from pathlib import Path

from edgevision.errors import UserError
from edgevision.files import write_atomically
from edgevision.provisioning import accounts
from edgevision.provisioning.folders import PASSWORD, BootFolder, Planner
from edgevision.provisioning.sheet import read_sheet

log = logging.getLogger(__name__)


def plan_school(sheet: Path, shared: Path | None, broker: str | None) -> list[BootFolder]:
    """Checks everything, so that a mistake is found before anything is written."""
    planner, folders = Planner(sheet, shared, broker), []
    lines: dict[str, int] = {}
    for row in read_sheet(sheet):
        folders.append(planner.plan(row))
        # Folder names ignore case on Windows and macOS.
        first = lines.setdefault(folders[-1].unit.id.casefold(), row.line)
        if first != row.line:
            raise UserError(f"{sheet}:{row.line}: {row.cells['id']!r} is also on line {first}")
    return folders


def write_school(folders: list[BootFolder], out: Path) -> set[str]:
    """Returns the accounts that are new."""
    out.mkdir(0o700, parents=True, exist_ok=True)
    _write(out / ".gitignore", b"*\n")
    unit_ids = [folder.unit.id for folder in folders]
    hashes = accounts.read_hashes(out / "broker/passwords")
    new, passwords = set(), {}
    for account in [*accounts.ROLES, *unit_ids]:
        file = out / "secrets" / account
        if not file.exists() and account not in hashes:
            _write(file, f"{accounts.new_password()}\n".encode())
            new.add(account)
        if file.exists():
            passwords[account] = file.read_bytes()
            password = passwords[account].decode("utf-8-sig", "replace").strip("\r\n")
            if account not in hashes:
                hashes[account] = accounts.password_hash(password)
            elif not accounts.is_hash_of(password, hashes[account]):
                raise UserError(
                    f"{file} is not the password in {out / 'broker/passwords'}: put the right one "
                    f"there, or delete the line for {account} to have this one used"
                )
        else:
            log.warning("%s keeps its password, which is no longer in %s", account, file.parent)

    for folder in folders:
        boot = out / "units" / folder.unit.id / "edgevision"
        secret = {PASSWORD: passwords[folder.unit.id]} if folder.unit.id in passwords else {}
        for name, data in (folder.files | secret).items():
            _write(boot / name, data)
        for stale in {path.name for path in boot.iterdir()} - {*folder.files, PASSWORD}:
            log.warning("%s is not from this run, and was left as it is", boot / stale)
    _write(out / "broker/passwords", accounts.password_file(hashes).encode())
    _write(out / "broker/acl", accounts.acl(unit_ids).encode())
    if gone := hashes.keys() - {*accounts.ROLES, *unit_ids}:
        log.warning("No longer in the sheet, so left out of the ACL: %s", ", ".join(sorted(gone)))
    return new


def _write(path: Path, data: bytes) -> None:
    if not path.exists() or path.read_bytes() != data:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
