from types import SimpleNamespace

import numpy as np
import pytest

from edgevision.config.room import Room
from edgevision.geometry.camera import direction_angles
from edgevision.setup.aim import AimCheck
from tests.support.projection import CAMERAS, room_of, seat_grid


def test_a_steady_error_becomes_a_correction_and_nothing_else_does():
    noses = seat_grid(columns=5, rows=1)
    contents = room_of(CAMERAS["front"].by_look_at(), noses)
    contents["seats"][1]["correction"] = (4, 0)
    room = Room(**contents)
    check, ids = AimCheck(room, room.targets[0]), tuple(seat.id for seat in room.seats)
    for frame in range(31):
        assert not check.is_done
        errors = [(6, -8), (5, 0), (40, 0), (frame - 15, 15 - frame), (np.nan, np.nan)]
        azimuth, elevation = np.radians(direction_angles((4, 0, 1.5) - noses) + errors).T
        facing = np.column_stack([np.cos(azimuth), np.sin(azimuth), np.tan(elevation)])
        check.add(SimpleNamespace(ids=ids, nose_position=noses, facing=facing), frame / 10)
    assert check.is_done
    first, second, *others = check.results()
    assert (first["degrees"], *first["correction"]) == pytest.approx((10, -6, 8))
    assert second["correction"] == pytest.approx((-1, 0))
    assert [(seat["doubt"], "correction" in seat) for seat in others] == [
        ("looked elsewhere", False),
        ("did not hold still", False),
        ("no face was read", False),
    ]
