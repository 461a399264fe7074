"""The grower of ordinary trees, against the papers' entropies written out in NumPy."""

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from edgevision import _core
from tests.support.forests import seeded

PATCHES, FEATURES = 320, 12


def random_bag(rng, levels=128, candidates=64):
    """The first features tell of the labels. One term has classes, one values, and one both."""
    features = rng.integers(levels, size=(FEATURES, PATCHES), dtype=np.uint8)
    hints = features[:6] / levels + rng.normal(0, rng.uniform(0.05, 1, (6, 1)), (6, PATCHES))
    classes = np.digitize(hints[:2], [0.2, 0.5]).astype(np.int8)
    classes[rng.random(classes.shape) < 0.1] = -1
    values = (6 * hints[2:]).astype(np.float32)
    terms = [(classes[0], values[:0]), (0 * classes[0], values[:2]), (classes[1], values[2:])]
    return {
        "features": features,
        "starts": np.arange(0, PATCHES, 16),
        "weights": rng.uniform(0.5, 3, PATCHES).astype(np.float32),
        "terms": [terms[index] for index in rng.permutation(3)[: rng.integers(1, 4)]],
        "pairs": rng.integers(FEATURES, size=(candidates, 2), dtype=np.int32),
        **{"depth": 15, "leaf": 5, "judges": PATCHES, "seed": 1},
    }


def says_yes(bag, test):
    return bag["features"][test[0]].astype(int) - bag["features"][test[1]] > test[2]


def entropy(bag, rows):
    """Times the patches' weight."""
    total = 0
    for classes, values in bag["terms"]:
        labelled = bag["weights"][rows & (classes >= 0)].sum()
        for label in set(classes[rows]) - {-1}:
            own = rows & (classes == label)
            weights = bag["weights"][own]
            spreads = [np.cov(row[own], aweights=weights, bias=True) for row in values]
            total += weights.sum() * (
                np.log(labelled / weights.sum()) + np.log1p(spreads).sum() / 2
            )
    return total


@seeded(25)
def test_the_root_takes_the_test_that_gains_most(rng):
    bag = random_bag(rng, levels=2, candidates=1024)  # with bits, every test is among them
    bag["pairs"] %= 6
    tests, _, _ = _core.grow_tree(**bag | {"depth": 1})

    def after(test):
        return entropy(bag, says_yes(bag, test)) + entropy(bag, ~says_yes(bag, test))

    best = min(after((a, b, limit)) for a in range(6) for b in range(a) for limit in (-1, 0))
    assert after(tests[0]) == pytest.approx(best, abs=0.5)


@seeded(25, depth=st.integers(1, 15), leaf=st.integers(1, 40), blocks=st.integers(1, 3))
def test_each_patch_is_in_the_leaf_that_its_answers_lead_to(rng, depth, leaf, blocks):
    bag = random_bag(rng, candidates=64 * blocks) | {"depth": depth, "leaf": leaf}
    tests, children, leaf_of = _core.grow_tree(**bag)
    answers, nodes = np.array([says_yes(bag, test) for test in tests]), np.zeros(PATCHES, int)
    for _ in range(depth):
        walking = np.flatnonzero(nodes >= 0)
        nodes[walking] = children[2 * nodes[walking] + answers[nodes[walking], walking]]
    assert_array_equal(~nodes, leaf_of)
    assert np.bincount(leaf_of).min() >= leaf
    assert_array_equal(_core.grow_tree(**bag)[0], tests)


def test_patches_of_one_class_make_one_leaf():
    alike = [(np.zeros(PATCHES, np.int8), np.zeros((0, PATCHES), np.float32))]
    bag = random_bag(np.random.default_rng(0)) | {"terms": alike}
    _, children, leaf_of = _core.grow_tree(**bag)
    assert children.tolist() == [~0, ~0]
    assert not leaf_of.any()


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("starts", lambda starts: starts - 1),
        ("starts", lambda starts: starts + 1),
        ("starts", lambda starts: starts[1:]),
        ("pairs", lambda pairs: pairs + 1),
        ("pairs", lambda pairs: pairs - 1),
        ("pairs", lambda pairs: pairs[16:]),
        ("terms", lambda terms: [(terms[0][0][1:], terms[0][1])]),
        ("terms", lambda terms: [(terms[0][0], np.zeros((1, 7), np.float32))]),
        ("features", lambda features: features[:, ::2]),
        *((key, lambda _: 0) for key in ("depth", "leaf", "judges")),
    ],
)
def test_a_bag_that_does_not_fit_together_is_refused(key, change):
    bag = random_bag(np.random.default_rng(0))
    with pytest.raises((TypeError, ValueError)):
        _core.grow_tree(**bag | {key: change(bag[key])})
