import itertools
import json

import cv2
import numpy as np
import pytest

from edgevision.cameras.aim import AimWatch
from edgevision.cameras.framing import Framing
from edgevision.cameras.view import View
from tests.support.scenes import HEIGHT, WIDTH, crowded, furnished, noisy, photograph

WALL = furnished(1)
ROOM = photograph(WALL)
ACROSS = np.linspace(0, 1, WIDTH)


class Watched:
    """A view with a clock of its own, shown two frames a second."""

    def __init__(self, file=None, revision=1, masks=()):
        self.framing = Framing(None, 0, masks)
        self.view, self.frames = View(self.framing), itertools.count()
        self.view.aim = file and AimWatch(file, revision)

    def show(self, picture, seconds=10, sigma=3):
        return [
            self.view.judge(self.framing.apply(noisy(picture, frame, sigma)), frame / 2, 2)
            for frame in itertools.islice(self.frames, 2 * seconds)
        ]


@pytest.fixture
def file(tmp_path):
    return tmp_path / "aim.json"


@pytest.fixture
def watched(file):
    watched = Watched(file)
    assert set(watched.show(ROOM)) == {None}
    return watched


def test_a_school_day_raises_no_alarm(watched):
    slats = np.where((np.arange(HEIGHT)[:, None] // 9 % 2 == 0) & (ACROSS < 0.5), 0.5, 1)
    for lesson, light in enumerate([1, 0.3, 1.7, 0.25 + ACROSS, slats, 1.4 - ACROSS]):
        assert set(watched.show(crowded(ROOM, lesson, people=50) * light)) == {None}
    assert set(watched.show(ROOM)) == {None}


def test_a_class_that_was_there_at_calibration_may_leave(file):
    watched = Watched(file)
    assert set(watched.show(crowded(ROOM, 1, people=50)) + watched.show(ROOM)) == {None}


def test_a_tremor_is_no_knock(watched):
    assert set(watched.show(photograph(WALL, pan=0.4))) == {None}


@pytest.mark.parametrize(
    "turn", [{"pan": 1.5}, {"tilt": -1.5}, {"pan": 3, "tilt": 3}, {"pan": -20}, {"roll": 4}]
)
def test_a_knock_is_noticed_until_it_is_undone(watched, turn):
    assert set(watched.show(crowded(photograph(WALL, **turn), 1, 15), 20)[15:]) == {"moved"}
    assert watched.show(ROOM)[-1] is None


def test_a_slow_sag_is_noticed(watched):
    watched.show(ROOM, 620)
    verdicts = [watched.show(photograph(WALL, tilt=step / 10), 12)[-1] for step in range(20)]
    assert (verdicts[3], verdicts[-1]) == (None, "moved")


def test_a_knock_outlasts_a_power_cut_but_not_a_new_calibration(watched, file):
    knocked = photograph(WALL, pan=4)
    watched.show(knocked)
    assert set(Watched(file).show(knocked)) == {"moved"}
    assert set(Watched(file, revision=2).show(knocked)) == {None}
    assert Watched(file, revision=2).show(ROOM)[-1] == "moved"


def test_a_knock_in_the_night_is_known_from_the_first_frame(watched, file):
    assert set(Watched(file).show(ROOM)) == {None}
    assert set(Watched(file).show(photograph(WALL, tilt=4))) == {"moved"}


def test_the_saved_aim_holds_no_picture(tmp_path):
    """A room and its dimmed copy leave the same few numbers: places and directions, no shades."""
    saved = []
    for name, picture in (("bright", ROOM // 2 * 2), ("dim", ROOM // 2)):
        Watched(tmp_path / name).show(picture, 1, sigma=0)
        saved.append(np.array(json.loads((tmp_path / name).read_text())["landmarks"]))
    assert saved[0].shape == (4, 405)
    assert np.mean(saved[0] == saved[1]) > 0.8


@pytest.mark.parametrize("damage", ["", "[]", '{"format": 1, "revision": 1, "landmarks": [1]}'])
def test_a_damaged_aim_file_is_learnt_anew(file, damage):
    file.write_text(damage)
    watched = Watched(file)
    assert set(watched.show(ROOM)) == {None}
    assert watched.show(photograph(WALL, pan=4))[-1] == "moved"


def test_a_knock_is_noticed_when_nothing_can_be_saved(tmp_path):
    watched = Watched(tmp_path / "missing/aim.json")
    watched.show(ROOM)
    assert watched.show(photograph(WALL, pan=4))[-1] == "moved"


def test_masks_neither_darken_the_view_nor_hide_a_knock(file):
    watched = Watched(file, masks=[(0, 0, 0.3, 1), (0.4, 0.5, 0.2, 0.3), (0.7, 0, 0.3, 1)])
    assert set(watched.show(ROOM)) == {None}
    assert watched.show(photograph(WALL, pan=3))[-1] == "moved"
    assert set(watched.show(np.full_like(ROOM, 120))) == {"covered"}


def test_darkness_is_noticed_at_once_despite_an_exit_sign(watched):
    night = cv2.rectangle(ROOM // 16, (20, 20), (60, 40), 255, -1)
    assert set(watched.show(night)) == {"dark"}
    assert set(watched.show(ROOM)) == {None}


def test_a_cover_is_noticed_at_once_despite_noise_and_a_printed_clock(watched):
    paper = np.tile(70 + 90 * ACROSS, (HEIGHT, 1)).astype(np.uint8)
    cv2.putText(paper, "09:41:07", (10, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
    assert set(watched.show(paper, sigma=6)) == {"covered"}
    assert set(watched.show(ROOM)) == {None}


def test_one_head_before_a_bare_wall_is_a_view(file):
    picture = cv2.circle(np.full_like(ROOM, 150), (300, 200), 12, 80, -1)
    assert set(Watched(file).show(picture)) == {None}


def test_a_repeated_picture_is_frozen(watched):
    assert watched.show(ROOM, 3, sigma=0) == [None] * 4 + ["frozen"] * 2
    assert set(watched.show(ROOM)) == {None}
