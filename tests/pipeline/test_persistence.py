import numpy as np

from edgevision.vision import fields as f
from edgevision.vision.persistence import Persistence


def listed(*frames, fps=10):
    """Each frame is its heads' odds by x. Gives the x of those that are kept."""
    persistence, kept = Persistence(), []
    for index, heads in enumerate(frames):
        rows = f.placed(np.reshape([(x, 50) for x in heads], (-1, 2)), np.full(len(heads), 40))
        rows[:, f.HEAD_ODDS] = list(heads.values())
        kept.append(persistence.keep(rows, index / fps)[:, f.HEAD][:, 0].tolist())
    return kept


def test_what_never_looks_likely_is_listed_on_the_first_frame_alone():
    assert listed(*[{100: 4, 300: -1}] * 3) == [[100, 300], [100], [100]]


def test_a_moving_head_stays_listed_while_it_is_briefly_doubtful():
    assert listed({}, {100: 2}, {110: -1}, {120: -1, 160: -1}) == [[], [100], [110], [120]]


def test_one_likely_frame_does_not_vouch_for_ever():
    assert listed({100: 1}, *[{100: -1}] * 3, fps=1.25) == [[100], [100], [100], []]
