import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.vision import fields as f
from edgevision.vision.company import odds_from_company

ROW = [(100 * seat, 300, 40, 6) for seat in range(4)]


def company(heads):
    heads = np.reshape(heads, (-1, 4))
    rows = f.placed(heads[:, :2], heads[:, 2])
    rows[:, f.HEAD_ODDS] = heads[:, 3]
    return odds_from_company(rows)


def test_a_head_that_is_alone_keeps_its_odds():
    assert company([(50, 50, 30, -1)]).tolist() == [0]
    assert company([]).tolist() == []


def test_a_doubtful_head_gains_in_a_row_and_loses_on_the_wall_or_at_the_wrong_size():
    in_row, on_wall, too_large = (
        company([(500, y, size, -1), *ROW])[0] for y, size in ((305, 42), (100, 40), (300, 200))
    )
    assert in_row > 1 and on_wall < -2 and too_large < -2


def test_doubtful_heads_say_little_of_each_other():
    assert abs(company([(100 * seat, 300, 40, -2) for seat in range(4)])).max() < 0.1


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(1, 600), st.floats(0.2, 5))
def test_the_order_of_heads_and_the_pictures_scale_change_nothing(count, scale):
    rng = np.random.default_rng(count)
    heads, order = (
        rng.uniform((0, 0, 20, -4), (2e3, 9e3, 90, 4), (count, 4)),
        rng.permutation(count),
    )
    other = company(heads[order] * (scale, scale, scale, 1))
    np.testing.assert_allclose(other, company(heads)[order], atol=1e-3)
