"""Imports a unit's settings from its boot partition. The unit runs this at each start.

What is wrong is written to ERROR.txt in the folder.
"""

import argparse
import logging
from pathlib import Path

from edgevision.provisioning.boot import BootImport, write_system_files

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help="such as /boot/firmware/edgevision")
    parser.add_argument("--persist", type=Path, required=True, help="the state partition")
    parser.add_argument("--run", type=Path, required=True, help="where system files go: /run")


def main(args: argparse.Namespace) -> int:
    try:
        errors = BootImport(args.folder, args.persist).run()
    finally:  # a boot partition that has turned read-only must not cost the unit its network
        write_system_files(args.persist, args.run)
    for error in errors:
        log.error("%s", error)
    return 1 if errors else 0
