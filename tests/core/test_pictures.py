"""Crops and channels against floating-point references, and every kind of frame and place."""

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import Stage
from tests.support import forests
from tests.support.forests import features, picture, random_heads, seeded

SIDES = st.sampled_from([1, 2, 3, 15, 16, 17, 31, 33, 100])
WILD = [np.nan, np.inf, -np.inf, 3e38, -3e38, 1e9, -1e9, 1e-38, 0, -5, 40000]


def cells(image):
    height, width = (side // 2 for side in image.shape[:2])
    return image[: 2 * height, : 2 * width].reshape(height, 2, width, 2, -1).sum((1, 3))


def reference_crop(image, head, layout):
    step, image = head[f.HEAD_SIZE] * layout["span"] / layout["size"], image.astype(int)
    roll = np.radians(head[f.ROLL]) * layout["upright"]
    yaw, pitch = np.radians(head[[f.YAW, f.PITCH]])
    leftward = np.sin(yaw) * np.cos(pitch) * np.cos(roll) - np.sin(pitch) * np.sin(roll) < 0
    v, u = np.indices((layout["size"],) * 2) - (layout["size"] - 1) / 2
    u = -u if layout["mirror"] and leftward else u
    at = complex(*head[f.HEAD]) + (u + 1j * v) * step * np.exp(1j * roll)
    while step > 1.6:
        image, at, step = (cells(image)[..., 0] + 2) // 4, at / 2, step / 2
    x = np.clip(at.real - 0.5, 0, image.shape[1] - 1)
    y = np.clip(at.imag - 0.5, 0, image.shape[0] - 1)
    image, left, top = np.pad(image, (0, 1)), x.astype(int), y.astype(int)
    upper, lower = (
        image[row, left] * (1 - x % 1) + image[row, left + 1] * (x % 1) for row in (top, top + 1)
    )
    return upper * (1 - y % 1) + lower * (y % 1)


def local_mean(plane):
    for _ in range(2):
        padded = np.pad(plane, ((3, 3), (0, 0)), "edge")
        weights = np.array([1, 2, 3, 4, 3, 2, 1]) / 16
        plane = sum(w * padded[i : i + len(plane)] for i, w in enumerate(weights)).T
    return plane


def reference_channels(crop):
    """By [y, channel, x]."""
    padded = np.pad(crop.astype(float), 1, "edge")
    gradient = padded[1:-1, 2:] - padded[1:-1, :-2] + 1j * (padded[2:, 1:-1] - padded[:-2, 1:-1])
    # Each gradient is split between the two nearest of eight directions, by the rule of sines.
    off = abs(np.angle(gradient[..., None] * np.exp(-0.25j * np.pi * np.arange(8))))
    parts = abs(gradient)[..., None] * np.sin(np.pi / 4 - off).clip(0) * (off < 1) * 2**0.5
    oriented = cells(parts * np.tile([2, 3 / 2**0.5], 4))
    magnitude, grey = oriented.sum(2), cells(crop.astype(float))[..., 0]
    gain = np.minimum(56 / (local_mean(magnitude) + 24), 8)
    edges = np.minimum(np.dstack([oriented, magnitude]) * gain[..., None], 255)
    edges = np.interp(edges, [0, 32, 128, 255], [0, 32, 80, 112])
    detail = np.clip((grey - local_mean(grey)) * gain + 64, 0, 127)
    logarithm = np.interp(grey / 2, [0, 32, 96, 256, 510], [0, 32, 64, 104, 119.9])
    return np.dstack([edges, detail, logarithm]).swapaxes(1, 2)


@seeded(25, size=st.sampled_from([16, 32, 48, 128]), contrast=st.sampled_from([1, 4, 40]))
def test_channels_match_the_reference(rng, size, contrast):
    image = picture(rng, size, size) // contrast
    stage = Stage("", forests.layout(size=size, patch=size // 2))
    whole = f.placed(np.full((1, 2), size / 2), np.array([size / 2]))
    assert_allclose(features(stage, image, whole)[0, 0], reference_channels(image), atol=1.6)


@seeded(60)
def test_crops_match_the_reference_at_any_place_size_roll_and_mirroring(rng):
    layout = forests.random_layout(rng, size=32, patch=16, patches=[[0, 0]], rectangles=[[1, 1]])
    image, heads = picture(rng, 157, 123), random_heads(rng, 1)
    read = features(Stage("", layout), image, heads)[0, 0]
    expected = reference_channels(reference_crop(image, heads[0], layout))
    assert_allclose(read[:, forests.LOG_GREY], expected[:, forests.LOG_GREY], atol=3)
    assert abs(read - expected).mean() < 0.6


@seeded(30)
def test_a_feature_is_the_mean_of_its_rectangle_in_its_patch(rng):
    layout, image, heads = forests.random_layout(rng), picture(rng), random_heads(rng, 1)
    whole = layout | {"patch": layout["size"] // 2, "patches": [[0, 0]], "rectangles": [[1, 1]]}
    (x, y), side = layout["patches"][-1], layout["patch"]
    single = features(Stage("", whole), image, heads)[0, 0, y : y + side, :, x : x + side]
    planes = features(Stage("", layout), image, heads, len(layout["patches"]) - 1)[0]
    assert planes.max() < 128
    for plane, (width, height) in zip(planes, layout["rectangles"], strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(single, (height, width), (0, 2))
        excess = plane[: side - height + 1, :, : side - width + 1] - windows.mean((3, 4))
        assert 0 <= excess.min() <= excess.max() <= np.log2(width * height) / 2  # halves round up


@seeded(40, width=SIDES, height=SIDES)
def test_colour_grey_and_any_row_stride_read_alike(rng, width, height):
    stage, heads = Stage("", forests.random_layout(rng)), random_heads(rng, 4, width, height)
    colour = picture(rng, width, height, colour=True)
    grey = ((colour.astype(int) @ [15, 75, 38] + 64) >> 7).astype(np.uint8)
    expected = features(stage, grey, heads)
    assert_array_equal(features(stage, np.dstack([grey] * 3), heads), expected)
    for image in (grey, colour):
        wider = rng.integers(0, 256, (2 * height, width + 5, *image.shape[2:]), np.uint8)
        wider[::2, 3:-2] = image
        for same in (image, wider[::2, 3:-2], image[::-1].copy()[::-1]):
            assert_array_equal(features(stage, same, heads), expected)


@pytest.mark.parametrize("shape", [(1, 1), (1, _core.LARGEST_SIDE), (_core.LARGEST_SIDE, 1)])
def test_a_flat_picture_reads_alike_however_thin(shape):
    rng = np.random.default_rng(0)
    stage, heads = Stage("", forests.layout()), random_heads(rng, 20, *shape[::-1])
    expected = features(stage, np.full((64, 64), 90, np.uint8), heads)
    assert_array_equal(features(stage, np.full(shape, 90, np.uint8), heads), expected)


@pytest.mark.parametrize("distance", [500, 5000, 1e6, 3e38])
def test_a_head_far_outside_sees_the_nearest_corner(distance):
    image, stage = picture(np.random.default_rng(0)), Stage("", forests.layout())
    for x, y in np.ndindex(2, 2):
        head = f.placed(distance * np.array([[2 * x - 1, 2 * y - 1]]), np.array([16]))
        corner = np.full((1, 1), image[-y, -x])
        assert_array_equal(features(stage, image, head), features(stage, corner, head))


@seeded(40, width=SIDES, height=SIDES)
def test_wild_numbers_harm_no_other_head(rng, width, height):
    cores = [stage.core for stage in forests.random_model(rng).stages]
    reader, heads = forests.showing(picture(rng, width, height)), random_heads(rng, 24)
    sane = heads[::2].copy()
    wild = rng.random((12, heads.shape[1])) < 0.3
    heads[1::2][wild] = rng.choice(WILD, wild.sum())
    reader.run(cores, heads)
    reader.run(cores, sane)
    assert_array_equal(heads[::2], sane)


@pytest.mark.parametrize(
    ("field", "value"),
    [("head_x", np.nan), ("head_y", np.inf), ("head_size", 0), ("head_size", -9), ("roll", np.nan)],
)
def test_a_head_with_no_place_passes_unchanged(field, value):
    rng = np.random.default_rng(0)
    stage = Stage("", forests.layout(upright=True), (forests.constant_forest([7]),))
    heads = random_heads(rng, 1)
    heads[0, f.COLUMN[field]] = value
    assert_array_equal(forests.run(stage, picture(rng), heads), heads)


@seeded(80, width=SIDES, height=SIDES)
def test_a_scan_of_any_window_stays_in_it_and_in_the_picture(rng, width, height):
    scan, reader = forests.random_model(rng).scan, forests.showing(picture(rng, width, height))
    window = np.array([0, 0, width, height, 8, 60], np.float32)
    wild = rng.random(6) < 0.25
    window[wild] = rng.choice([-1e30, -1e9, -5, 0, 1e-38, 20, 40000, 1e9, 1e30], wild.sum())
    found = reader.scan(scan.core, window[None])
    assert (found[:, :2] >= np.maximum(window[:2], 0)).all()
    assert (found[:, :2] <= np.minimum(window[2:4], (width, height))).all()
    assert (found[:, 2] >= window[4]).all()


@seeded(15)
def test_a_reader_keeps_nothing_from_earlier_frames(rng):
    model, used = forests.random_model(rng), _core.Reader()
    cores = [stage.core for stage in model.stages]
    window = np.array([[0, 0, 60, 60, 20, 50]], np.float32)
    for width, height, colour in [(160, 120, True), (160, 120, False), (75, 99, True)]:
        image, heads = picture(rng, width, height, colour), random_heads(rng, 5)
        fresh, again = forests.showing(image), heads.copy()
        used.show(image)
        used.run(cores, heads)
        assert_array_equal(used.scan(cores[0], window), fresh.scan(cores[0], window))
        fresh.run(cores, again)
        assert_array_equal(heads, again)
