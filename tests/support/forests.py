"""Random stages, pictures and heads for the core's tests, and NumPy references for the core."""

import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edgevision import _core
from edgevision.vision import fields as f
from edgevision.vision.model import Forest, Model, Stage

LOG_GREY = 10  # the one channel that depends on no neighbouring cell


def seeded(examples, **strategies):
    """A property of `rng` and of the given strategies, derandomized."""
    rng = st.integers(0, 2**32).map(np.random.default_rng)
    fixed = settings(max_examples=examples, derandomize=True, deadline=None, database=None)
    return lambda test: fixed(given(rng=rng, **strategies)(test))


def layout(fields=("head_odds",), **changes):
    return {
        **{"anchor": "head", "unit": "head_size", "span": 2.0, "upright": False, "mirror": False},
        **{"size": 32, "patch": 16, "patches": [[0, 0]], "rectangles": [[1, 1]]},
        **{"vote": "mean", "settings": [], "neighbours": 1, "fields": list(fields)},
        **{"keep": [0.0] * len(fields), "gain": [1.0] * len(fields)},
    } | changes


def random_layout(rng, fields=("head_odds",), **changes):
    size = 16 * int(rng.integers(1, 5))
    patch = int(rng.integers(4, size // 2 + 1))
    shapes = [[1, 1], [2, 1], [1, 2], [2, 2], [4, 1], [2, 4], [4, 4]]
    first, *others = shapes if rng.random() < 0.7 else [[2, 2], [2, 4], [4, 4]]
    chosen = {
        "size": size,
        "patch": patch,
        "patches": rng.integers(0, size // 2 - patch + 1, (rng.integers(1, 4), 2)).tolist(),
        "rectangles": [first, *rng.permutation(others)[: rng.integers(3)].tolist()],
        "span": rng.uniform(0.5, 3),
        "upright": rng.random() < 0.5,
        "mirror": rng.random() < 0.5,
    }
    return layout(fields, **chosen | changes)


def meaningful(layout):
    """By [rectangle, y, channel, x]: the features whose rectangle lies inside the patch."""
    patch, channels = layout["patch"], Stage("", layout).core.channels
    inside = np.zeros((len(layout["rectangles"]), patch, channels, patch), bool)
    for plane, (width, height) in zip(inside, layout["rectangles"], strict=True):
        plane[: patch - height + 1, :, : patch - width + 1] = True
    return inside


def random_tests(rng, shape, allowed):
    pairs = rng.choice(np.flatnonzero(allowed), (*shape, 2))
    extreme = rng.choice([-128, -127, 126, 127], shape)
    thresholds = np.where(rng.random(shape) < 0.05, extreme, rng.integers(-15, 16, shape))
    return np.concatenate([pairs, thresholds[..., None]], -1).astype(np.int32)


def oblivious_forest(rng, layout, trees=12, depth=5, outputs=1, allowed=None):
    tests = random_tests(rng, (trees, depth), meaningful(layout) if allowed is None else allowed)
    leaves = rng.integers(-128, 128, (trees, outputs, 2**depth), np.int8)
    return Forest(trees, tests, leaves, [2.0**-12] * outputs, [0.0] * outputs)


def ordinary_forest(rng, layout, trees=5, nodes=40, outputs=1):
    """Each further node hangs from a free branch of an earlier one; the rest end in leaves."""
    children = ~np.arange(2 * nodes, dtype=np.int32)
    for node in range(trees, nodes):
        children[rng.choice(np.flatnonzero(children[: 2 * node] < 0))] = node
    tests = random_tests(rng, (nodes,), meaningful(layout))
    leaves = rng.integers(-128, 128, (2 * nodes, outputs), np.int8)
    return Forest(trees, tests, leaves, [2.0**-12] * outputs, [0.0] * outputs, children)


def constant_forest(answers, **under):
    tests, leaves = np.zeros((1, 4, 3), np.int32), np.zeros((1, len(answers), 16), np.int8)
    return Forest(1, tests, leaves, [1.0] * len(answers), list(answers), under=under)


def random_model(rng):
    """Small, with every kind of vote, and both kinds of tree."""

    def stage(name, outputs, fields, **changes):
        shape = random_layout(rng, fields, **changes)
        return Stage(name, shape, (oblivious_forest(rng, shape, outputs=outputs),))

    sliding = layout(patch=8, patches=[[4, 4]])
    scan = Stage("scan", sliding, (oblivious_forest(rng, sliding, 8, 4),), (100, 300))
    plain = {"upright": False, "mirror": False}
    find = stage("find", 4, ["head_x", "head_y", "head_size", "head_odds"], **plain)
    ellipse = ["ellipse_x", "ellipse_y", "half_width", "half_height"]
    face = ["face_x", "face_y", "face_size", "roll", "pitch"]
    tree_layout = random_layout(rng, ["mouth_odds"])
    read = (
        stage("contour", 2, ellipse, vote="contour", settings=[0.25, 0.44, 0.56], **plain),
        stage("face", 6, face, vote="mode", settings=[0.1] * 5, **plain),
        stage("yaw", 3, ["yaw"], vote="class", settings=[-45, 0, 45], **plain),
        Stage("mouth", tree_layout, (ordinary_forest(rng, tree_layout),)),
        stage("smile", 1, ["smile_odds"], vote="either", anchor="face", unit="face_size"),
    )
    return Model(scan, (find,), read)


def picture(rng, width=160, height=120, colour=False):
    """Blotches and grain, from black to white."""
    coarse = rng.integers(-60, 316, (height // 6 + 2, width // 6 + 2, 3)).astype(np.float32)
    image = cv2.resize(coarse, (width, height)) + rng.integers(-12, 13, (height, width, 3))
    image = image.clip(0, 255).astype(np.uint8)
    return image if colour else image[..., 0].copy()


def random_heads(rng, count, width=160, height=120):
    heads = rng.normal(0, 2, (count, len(_core.FIELDS))).astype(np.float32)
    centres = rng.uniform(0, (width, height), (count, 1, 2))
    heads[:, f.POINTS] += np.tile(centres, (1, 6, 1)).reshape(count, 12)
    heads[:, f.SIZES] = np.exp(rng.uniform(2, 4.5, (count, 1))) * (1, 0.75, 0.44, 0.56)
    heads[:, [f.YAW, f.PITCH, f.ROLL]] = rng.uniform(-70, 70, (count, 3))
    return heads


def showing(image):
    reader = _core.Reader()
    reader.show(image)
    return reader


def run(stage, image, heads, plain=False):
    heads = heads.copy()
    showing(image).run([stage.core], heads, plain=plain)
    return heads


def features(stage, image, heads, patch=0):
    """By [head, rectangle, y, channel, x]; zero where they mean nothing."""
    out, zeros = np.zeros((stage.core.features, len(heads)), np.uint8), np.zeros(len(heads), "i4")
    showing(image).sample(stage.core, heads, zeros, zeros + patch, out)
    inside = meaningful(stage.layout)
    return out.T.reshape(len(heads), *inside.shape).astype(int) * inside


def walk(forest, bytes_):
    """One sample's answers, one node at a time."""

    def says_yes(test):
        return int(bytes_[test[0]] - bytes_[test[1]] > test[2])

    total = np.zeros(len(forest.step), int)
    for tree in range(forest.trees):
        if len(forest.children):
            node = tree
            while node >= 0:
                node = forest.children[2 * node + says_yes(forest.tests[node])]
            total += forest.leaves[~node]
        else:
            leaf = int("".join(str(says_yes(test)) for test in forest.tests[tree]), 2)
            total += forest.leaves[tree, :, leaf]
    return forest.bias + total * forest.step
