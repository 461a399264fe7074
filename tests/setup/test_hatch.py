from types import SimpleNamespace

import numpy as np
import pytest

from edgevision.config.room import Room
from edgevision.errors import UserError
from edgevision.setup.hatch import SOCKET_NAME, Hatch
from edgevision.setup.sites import RunningUnit
from edgevision.unit.calibration import Calibration
from tests.support.projection import CAMERAS, room_of


@pytest.fixture
def ends(tmp_path):
    privacy = SimpleNamespace(masks=[])
    unit = SimpleNamespace(id="101", state_dir=tmp_path, room=None, privacy=privacy)
    calibration = Calibration(unit)
    hatch = Hatch(tmp_path, lambda: calibration.room, calibration.offer)
    yield hatch, RunningUnit(unit)
    hatch.close()


def test_only_the_unit_s_user_can_open_it(ends, tmp_path):
    assert (tmp_path / SOCKET_NAME).stat().st_mode & 0o777 == 0o600


def test_a_padded_grey_frame_arrives_whole_or_the_reason_does(ends):
    hatch, site = ends
    frame = np.random.default_rng(0).integers(0, 255, (1296, 2368), np.uint8)[:, :2304]
    hatch.show(frame)
    assert np.array_equal(site.picture(), frame)
    hatch.show(None, "the schedule keeps the camera closed")
    with pytest.raises(UserError, match="the schedule"):
        site.picture()


def test_saving_obeys_the_rules_of_room_set(ends):
    _, site = ends
    room = Room(**room_of(CAMERAS["front"].by_look_at(), revision=5))
    assert site.room() is None
    site.save(room.to_yaml().encode())
    with pytest.raises(UserError, match="not above the active revision"):
        site.save(room.model_copy(update={"revision": 4}).to_yaml().encode())
    assert site.room() == room


def test_a_unit_that_has_stopped_is_one_line(ends):
    hatch, site = ends
    hatch.close()
    with pytest.raises(UserError, match="the unit is not running"):
        site.picture()
