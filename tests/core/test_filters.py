"""The channels that a stage may add to the usual ones."""

import cv2
import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import Stage
from tests.support import forests
from tests.support.forests import layout, seeded


def random_kernels(rng):
    return [rng.normal(0, 0.3, (side, side)) for side in rng.choice([1, 3, 7, 9], rng.integers(4))]


def filters(kernels, bins):
    return {"kernels": [kernel.ravel().tolist() for kernel in kernels], "bins": bins}


@seeded(25, size=st.sampled_from([16, 48, 128]), bins=st.integers(0, 16))
def test_kernels_and_bins_are_those_of_the_cells_grey(rng, size, bins):
    image, kernels = forests.picture(rng, size, size), random_kernels(rng)
    stage = Stage("", layout(size=size, patch=size // 2, span=1.0, **filters(kernels, bins)))
    head = f.placed(np.full((1, 2), size / 2), np.array([size]))
    added = forests.features(stage, image, head)[0, 0].swapaxes(0, 1)[_core.CHANNELS :]
    grey = image.reshape(size // 2, 2, size // 2, 2).mean((1, 3))
    for channel, kernel in zip(added, kernels, strict=False):
        response = cv2.filter2D(grey, -1, kernel, borderType=cv2.BORDER_REPLICATE)
        assert_allclose(channel, np.minimum(abs(response), 127), atol=1.01)
    in_bin = grey.astype(int) * bins // 256 == np.arange(bins)[:, None, None]
    assert_array_equal(added[len(kernels) :], 127 * in_bin)


@seeded(25, bins=st.integers(1, 16))
def test_filters_leave_the_usual_channels_as_they_are(rng, bins):
    usual, image, heads = (
        forests.random_layout(rng),
        forests.picture(rng),
        forests.random_heads(rng, 3),
    )
    more = forests.features(Stage("", usual | filters(random_kernels(rng), bins)), image, heads)
    assert_array_equal(
        more[..., : _core.CHANNELS, :], forests.features(Stage("", usual), image, heads)
    )


@seeded(15, ordinary=st.booleans())
def test_a_forest_reads_the_added_channels(rng, ordinary):
    shape = forests.random_layout(rng, **filters(random_kernels(rng), 4))
    shape["patches"] = shape["patches"][:1]
    many = {"trees": 150, "nodes": 600}  # more than go down together
    forest = (
        forests.ordinary_forest(rng, shape, **many)
        if ordinary
        else forests.oblivious_forest(rng, shape)
    )
    stage, image, heads = (
        Stage("", shape, (forest,)),
        forests.picture(rng),
        forests.random_heads(rng, 3),
    )
    expected = [
        forests.walk(forest, one.ravel())[0] for one in forests.features(stage, image, heads)
    ]
    assert_allclose(forests.run(stage, image, heads)[:, f.HEAD_ODDS], expected, atol=1e-6)


@pytest.mark.parametrize(
    "wrong",
    [
        *({"kernels": [[1.0] * length]} for length in (0, 4, 8, 121)),
        *({"kernels": [[weight]]} for weight in (float("nan"), 1e9)),
        {"kernels": [[1.0]] * 33},
        *({"bins": bins} for bins in (-1, 17)),
    ],
)
def test_senseless_filters_are_refused(wrong):
    with pytest.raises(ValueError, match="kernel"):
        _ = Stage("", layout(**wrong)).core
