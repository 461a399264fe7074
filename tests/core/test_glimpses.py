"""Following a head by its thumbnail."""

import cv2
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from edgevision.vision import fields as f
from tests.support.forests import picture, random_heads, seeded, showing


def followed(first, second, heads):
    glimpses, changes = f.no_glimpses(len(heads)), np.zeros(len(heads), np.float32)
    showing(first).glimpse(heads, glimpses)
    heads = heads.copy()
    showing(second).follow(heads, glimpses, changes)
    return heads, changes


def smooth(rng):
    return cv2.GaussianBlur(picture(rng), None, 3)


def one_head(rng):
    head = random_heads(rng, 1)
    head[:, f.HEAD], head[:, f.HEAD_SIZE] = (80, 60), rng.uniform(30, 60)
    return head


@seeded(30)
def test_every_point_moves_with_the_picture_though_it_brightens(rng):
    image, head = smooth(rng) // 2, one_head(rng)
    shift = rng.uniform(-0.05, 0.05, 2) * head[0, f.HEAD_SIZE]
    moved = cv2.warpAffine(image, np.c_[np.eye(2), shift], image.shape[::-1]) + 30
    after, (change,) = followed(image, moved, head)
    assert change < 0.15
    assert_allclose((after - head)[0, f.POINTS], np.tile(shift, 6), atol=0.4)
    assert_array_equal(after[:, f.YAW :], head[:, f.YAW :])


@seeded(30)
def test_another_picture_is_a_large_change_and_moves_nothing(rng):
    head = one_head(rng)
    after, (change,) = followed(picture(rng), picture(rng), head)
    assert change > 0.5
    assert_array_equal(after, head)


@seeded(20)
def test_the_same_picture_is_no_change_wherever_the_head_is(rng):
    image, heads = picture(rng, colour=True), random_heads(rng, 8, 400, 300)
    heads[0, f.HEAD_SIZE], heads[1, f.HEAD_SIZE], heads[2, f.HEAD] = np.nan, 1e9, -1e9
    after, changes = followed(image, image, heads)
    assert_array_equal(changes, [np.nan, *[0] * 7])
    assert_array_equal(after, heads)
