"""Writes each unit's boot folder, and the broker's password and ACL files, from a spreadsheet.

Running it again changes no existing password.
"""

import argparse
import logging
from pathlib import Path

from edgevision.provisioning.boot import KEYS, NETWORK, UNIT
from edgevision.provisioning.school import plan_school, write_school
from edgevision.provisioning.sheet import COLUMNS

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sheet", type=Path, help=f"a CSV file with columns {', '.join(COLUMNS)}")
    parser.add_argument("--broker", metavar="URL", help="for rows that name none: mqtts://host")
    parser.add_argument(
        "--shared",
        type=Path,
        metavar="FOLDER",
        help="what all units get: unit.yaml with common settings, the files that it names, "
        "network.yaml and authorized_keys (default: shared/ beside the sheet, if it is there)",
    )
    parser.add_argument(
        "--out", type=Path, metavar="FOLDER", help="(default: provisioned/ beside the sheet)"
    )


def main(args: argparse.Namespace) -> None:
    beside = args.sheet.parent
    usual = any((beside / "shared" / name).exists() for name in (UNIT, NETWORK, KEYS))
    shared = args.shared or (beside / "shared" if usual else None)
    out = args.out or beside / "provisioned"
    folders = plan_school(args.sheet, shared, args.broker)
    new = write_school(folders, out)
    for folder in folders:
        unit = folder.unit
        password = "new password" if unit.id in new else "same password"
        print(f"{unit.id}\t{password}\t{out / 'units' / unit.id / 'edgevision'}")
    log.info("Copy each edgevision folder to its unit's boot partition.")
    log.info(
        "The broker's files are in %s, and all passwords in %s.", out / "broker", out / "secrets"
    )
