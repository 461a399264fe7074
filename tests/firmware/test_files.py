"""What can be checked of the services and scripts without booting them."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SYSTEMD = PROJECT / "systemd"


def analyze(*arguments):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_scripts_pass_shellcheck():
    files = [path for path in (PROJECT / "firmware").rglob("*") if path.is_file()]
    scripts = [path for path in files if path.read_bytes().startswith(b"#!/bin/sh")]
    assert len(scripts) >= 8
    subprocess.run(["shellcheck", *scripts, PROJECT / "tests/system-packages.sh"], check=True)


@pytest.fixture(params=["pi", "jetson"])
def units(request, tmp_path):
    """The unit files as installed, but for their programs, which this machine does not have."""
    for file in [*SYSTEMD.glob("*.service"), *SYSTEMD.glob("*.mount")]:
        text = re.sub(r"(?m)^ExecStart=\S+", "ExecStart=/bin/true", file.read_text())
        (tmp_path / file.name).write_text(text)
    if request.param == "jetson":
        (tmp_path / "edgevision.service.d").mkdir()
        shutil.copy(SYSTEMD / "jetson.conf", tmp_path / "edgevision.service.d")
    return tmp_path


def test_systemd_accepts_the_units(units):
    assert analyze("verify", "--recursive-errors=no", *units.glob("*.[sm]*[et]")) == (0, "")


@pytest.mark.parametrize("name", ["edgevision.service", "edgevision-recorder.service"])
def test_exposure_is_3_or_lower(units, name):
    status, report = analyze("security", "--offline=true", "--threshold=30", units / name)
    assert status == 0, report
