import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision.cameras.framing import Framing

share = st.floats(0, 1)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(share, share, share, share, st.sampled_from([0, 90, 180, 270]))
def test_a_mask_blanks_all_that_it_touches_and_no_more(x, y, w, h, rotation):
    picture = Framing(None, rotation, [(x, y, w, h)]).apply(np.full((37, 53, 3), 9, np.uint8))

    def overlap(start, length, pixels):
        edges = np.arange(pixels)
        return np.minimum(edges + 1, (start + length) * pixels) - np.maximum(edges, start * pixels)

    down, across = overlap(y, h, picture.shape[0]), overlap(x, w, picture.shape[1])
    assert not picture[np.outer(down > 1e-4, across > 1e-4)].any()
    assert picture[~np.outer(down >= 0, across >= 0)].all()


def test_rotation_is_clockwise():
    picture = Framing(None, 90, []).apply(np.array([[1, 2, 3], [4, 5, 6]], np.uint8))
    assert picture.tolist() == [[4, 1], [5, 2], [6, 3]]


def test_a_picture_is_shrunk_to_fit_but_never_stretched():
    picture = np.zeros((360, 640), np.uint8)
    assert Framing((320, 320), 0, []).apply(picture).shape == (180, 320)
    assert Framing((1920, 1080), 0, []).apply(picture).shape == (360, 640)
