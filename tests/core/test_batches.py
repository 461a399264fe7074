"""A head's result is its own, whatever shares its vector, its stack or its threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from edgevision import _core
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.vision.heads import HeadReader
from edgevision.vision.model import load_model
from edgevision.vision.search import search
from tests.support import forests
from tests.support.forests import picture, random_heads, seeded


def read(model, image, heads, plain=False):
    heads = heads.copy()
    forests.showing(image).run([stage.core for stage in model.stages[1:]], heads, plain=plain)
    return heads


@seeded(20, count=st.integers(1, 40))
def test_a_head_does_not_depend_on_its_batch(rng, count):
    model, image, heads = forests.random_model(rng), picture(rng), random_heads(rng, count)
    together, some = read(model, image, heads), rng.integers(0, count, rng.integers(1, 40))
    assert_array_equal(read(model, image, heads[some]), together[some])
    assert_array_equal(read(model, image, heads[-1:]), together[-1:])


@seeded(10)
def test_a_stack_reads_as_its_images_do(rng):
    model, stack = forests.random_model(rng), np.array([picture(rng) for _ in range(3)])
    heads, image_of = random_heads(rng, 20), rng.integers(0, 3, 20, np.int32)
    each = np.array([read(model, image, heads) for image in stack])
    reader = _core.Reader()
    reader.show_stack(stack)
    reader.run([stage.core for stage in model.stages[1:]], heads, image_of)
    assert_array_equal(heads, each[image_of, range(20)])


def test_threads_may_share_one_reader():
    rng = np.random.default_rng(0)
    model, image = forests.random_model(rng), picture(rng)
    batches = [random_heads(rng, 20) for _ in range(16)]
    expected = [read(model, image, heads) for heads in batches]
    reader, cores = forests.showing(image), [stage.core for stage in model.stages[1:]]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda heads: (reader.show(image), reader.run(cores, heads)), batches))
    assert_array_equal(batches, expected)


@pytest.fixture(scope="module")
def frame():
    return Lesson(classroom(8, (640, 360))).frame(0)


def test_the_shipped_model_reads_alike_on_any_number_of_threads(frame):
    model, results = load_model(), []
    for threads in (1, 2, 3):
        reader = HeadReader(model, threads)
        reader.show(frame)
        results.append(search(reader))
        reader.read(results[-1])
    assert len(results[0]) >= 7
    assert_array_equal(results[1:], [results[0]] * 2)


def test_the_shipped_model_reads_alike_alone_and_on_the_plain_walker(frame):
    reader = HeadReader(load_model())
    reader.show(frame)
    heads = search(reader)
    alone = [read(reader.model, frame, head[None], plain=True)[0] for head in heads]
    assert_array_equal(read(reader.model, frame, heads), alone)


def test_the_shipped_model_reads_no_rectangle_that_overhangs_its_patch():
    """Past a crop's edge such bytes are leftovers, which would make results depend on history."""
    for stage in load_model().stages:
        for forest in stage.forests:
            assert forests.meaningful(stage.layout).ravel()[forest.tests[..., :2]].all(), stage.name
