"""Each way of installing the project gives a command that works away from the checkout.

All build from the last commit, as a user's clone would, so a file that was never added shows.
"""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import pytest

from tests.support.portraits import real_portraits

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path):
    run("git", "clone", "--quiet", ROOT, "clone", cwd=tmp_path)
    return tmp_path / "clone"


@pytest.fixture
def programs(tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    return tmp_path / "venv" / "bin"


def assert_it_works(programs, clone):
    away = clone.with_name("elsewhere")
    away.mkdir()
    clone.rename(clone.with_name("gone"))
    cv2.imwrite(str(away / "photo.png"), real_portraits()["astronaut"])
    heads = json.loads(run(programs / "edgevision", "analyze", "photo.png", cwd=away))["heads"]
    best = max(heads, key=lambda head: head["score"])
    assert best["nose"] == pytest.approx([224, 126], abs=20)
    assert "analyze" in run(programs / "edgevision", "--help", cwd=away)  # imports every command


@pytest.mark.parametrize("through_sdist", [False, True])
def test_a_wheel_holds_the_whole_package_and_runs(clone, programs, through_sdist):
    run(programs / "pip", "install", "--quiet", "build", cwd=clone)
    run(programs / "python", "-m", "build", *([] if through_sdist else ["--wheel"]), cwd=clone)
    (wheel,) = clone.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    tracked = run("git", "ls-files", "edgevision", cwd=clone).splitlines()
    assert set(tracked) - packed == set()
    assert all(name.startswith("edgevision") for name in packed)
    run(programs / "pip", "install", "--quiet", wheel, cwd=clone)
    assert_it_works(programs, clone)


def test_pip_installs_from_git(clone, programs):
    run(programs / "pip", "install", "--quiet", f"git+{clone.as_uri()}", cwd=programs)
    assert_it_works(programs, clone)
