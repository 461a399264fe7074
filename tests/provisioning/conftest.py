import shutil
import subprocess
from pathlib import Path

import pytest

from edgevision import cli


@pytest.fixture
def school(tmp_path):
    """A copy of the example school's folder."""
    ignore = shutil.ignore_patterns("provisioned")
    shutil.copytree(Path(__file__).parents[2] / "configs", tmp_path / "configs", ignore=ignore)
    return tmp_path / "configs/school"


@pytest.fixture
def provision(school, capsys):
    """Runs the command on the example sheet or on `sheet`, and returns its error line, if any."""

    def run(sheet=None, *options):
        if sheet is not None:
            (school / "rooms.csv").write_bytes(sheet.encode() if isinstance(sheet, str) else sheet)
        status = cli.main(["provision", str(school / "rooms.csv"), *options])
        errors = capsys.readouterr().err
        return errors if status else None

    return run


@pytest.fixture
def public_key(tmp_path):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "id"], check=True
    )
    return (tmp_path / "id.pub").read_text()
