"""From no calibration to events by clicks, in rooms of real faces, scored against the exact file.

These need the evaluation tools and data in ../shared. Run with -s to see the figures.
"""

import importlib
import json
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from edgevision.config.room import load_room, parse_room
from tests.support.broker import Mosquitto, Subscriber
from tests.support.projection import CAMERAS, MARKERS, seat_grid
from tests.support.setup_page import Installer, chromium, edgevision, link_of, uncalibrated_unit

TOOLS = Path(__file__).parents[3] / "shared" / "tools"
COMMAND = shlex.join([sys.executable, "-m", "edgevision"])

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(900),
    pytest.mark.skipif(not TOOLS.exists(), reason="needs ../shared/tools"),
]


def widen(virtual_room, monkeypatch):
    """Makes it 18 seats under a 102° lens with barrel distortion, a little off the room's axis."""
    true = CAMERAS["wide"]
    noses = seat_grid(columns=6, rows=3, front=2.6, across=1.0, back=1.0)
    noses[6:12, 0] += 0.4
    seats = {f"{'ABC'[i // 6]}{i % 6 + 1}": nose for i, nose in enumerate(noses)}
    rest = virtual_room.room_file(seats).partition("nose_height")[1:]
    room_file = f"camera: {json.dumps(true.by_look_at())}\n{''.join(rest)}"

    def project(point):
        u, v, side = true.sighting([point])[0]
        return np.array([u, v]), side / virtual_room.FACE_METRES

    for name, value in {
        "CAMERA": np.array(true.position),
        "RIGHT": true.rotation[0],
        "MARKERS": [*MARKERS[:4], (0.6, 3, 0), (7.5, 3.5, 1.9), *MARKERS[-2:]],
        "project": project,
        "seat_grid": lambda count: seats,
        "room_file": lambda seats: room_file,
    }.items():
        monkeypatch.setattr(virtual_room, name, value)


@pytest.mark.parametrize(("lens", "seat_count"), [("80°", 30), ("102°", 18)])
def test_a_clicked_room_is_as_good_as_the_exact_one(lens, seat_count, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(TOOLS)
    virtual_room, score = map(importlib.import_module, ("virtual_room", "score"))
    if lens == "102°":
        widen(virtual_room, monkeypatch)
    faces = virtual_room.load_faces(virtual_room.TRAIN_FACES)  # not those that are scored
    virtual_room.film(tmp_path, faces[:: len(faces) // 400], seat_count, 6)
    exact = load_room(tmp_path / "room.yaml")
    points = [(virtual_room.project(np.array(at))[0], at) for at in virtual_room.MARKERS]
    boards = {target.id: target.corners for target in exact.targets}

    with (
        Mosquitto(tmp_path) as broker,
        Subscriber(broker.port) as heard,
        uncalibrated_unit(tmp_path, tmp_path / "room.mp4", broker) as config,
        edgevision("setup", "--config", config) as setup,
        chromium() as browser,
    ):
        installer = Installer(browser, link_of(setup), virtual_room.SIZE)
        installer.calibrate(points, boards, seat_count)
        shown_error = installer.page.locator("#camera-result strong").text_content()
        installer.save()
        for seat in exact.seats:
            heard.wait(f"edgevision/room-101/seat/{seat.id}/attention")
        saved = json.dumps(heard.wait("edgevision/room-101/room/active")[0]).encode()

    clicked = parse_room(saved)
    assert clicked.targets == exact.targets
    offsets = clicked.seat_positions()[:, None] - exact.seat_positions()
    nearest = np.linalg.norm(offsets * (1, 0.5, 1), axis=2).argmin(1)
    assert [seat.id for seat in clicked.seats] == [exact.seats[index].id for index in nearest]
    (tmp_path / "clicked.json").write_bytes(saved)
    folder = tmp_path / "scored"
    faces = virtual_room.load_faces([virtual_room.EVAL_DATA / "aflw2000"])
    truth = virtual_room.film(folder, faces, seat_count, 20)

    def same_film(out, *_):  # filming is seeded and slow, so both files are scored on one film
        shutil.copytree(folder, out, dirs_exist_ok=True)
        return truth

    monkeypatch.setattr(virtual_room, "film", same_film)
    by_file, by_clicks = (
        score.room(seat_count, 20, COMMAND, virtual_room.EVAL_DATA, file)["attention"]
        for file in (None, tmp_path / "clicked.json")
    )
    camera = clicked.camera
    print(f"{lens}: exact {by_file:.1f}, clicked {by_clicks:.1f}; {shown_error};", end=" ")
    print(f"lens {camera.horizontal_fov}° {camera.distortion}")
    assert by_clicks >= by_file - 3
