"""A damaged or malformed model is refused in one line, and never run."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edgevision.errors import UserError
from edgevision.vision.model import FORMAT, load_model, save_model
from tests.support import forests

MODEL = forests.random_model(np.random.default_rng(0))
NAMES = [stage.name for stage in MODEL.stages]


def answers(model):
    rng = np.random.default_rng(1)
    reader, heads = forests.showing(forests.picture(rng)), forests.random_heads(rng, 5)
    reader.run([stage.core for stage in model.stages], heads)
    found = reader.scan(model.scan.core, np.array([[0, 0, 60, 60, 20, 30]], np.float32))
    return np.r_[heads.ravel(), found.ravel(), len(model.find), model.head_calibration]


@pytest.fixture
def path(tmp_path):
    save_model(tmp_path / "model.forest", MODEL)
    return tmp_path / "model.forest"


def rewrite(path, change):
    """Changes the file's content, and leaves its checksums right."""
    with np.load(path) as archive:
        arrays = dict(archive)
    manifest = json.loads(arrays["manifest"].tobytes())
    change(manifest, arrays)
    arrays["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    with path.open("wb") as file:
        np.savez(file, **arrays)


def refusal(path):
    with pytest.raises(UserError) as caught:
        load_model(path)
    message = str(caught.value)
    assert message.startswith(str(path))
    assert "\n" not in message
    return message


def test_a_saved_model_answers_as_it_did(path):
    assert_array_equal(answers(load_model(path)), answers(MODEL))
    rewrite(path, lambda *_: None)
    assert_array_equal(answers(load_model(path)), answers(MODEL))


def test_a_truncated_file_is_refused(path):
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:length])
        refusal(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    directory = whole.index(b"PK\x01\x02")  # no checksum covers it
    for at in [*rng.integers(0, len(whole), 100), *rng.integers(directory, len(whole), 100)]:
        damaged = bytearray(whole)
        damaged[at] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            assert_array_equal(answers(load_model(path)), answers(MODEL))
        except UserError:
            refused += 1
    assert refused > 100


def test_another_format_is_named(path):
    rewrite(path, lambda manifest, _: manifest.update(format=FORMAT + 1))
    assert f"has format {FORMAT + 1}" in refusal(path)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "room.yaml").write_text("revision: 1\n")
    np.save(tmp_path / "array.npy", np.zeros(3))
    np.savez(tmp_path / "pickled.npz", manifest=np.array([{}]))
    for name in ("room.yaml", "array.npy", "pickled.npz", "missing", ""):
        refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("array", "index", "value"),
    [
        ("scan.0.tests", 0, -1),
        ("scan.0.tests", 1, MODEL.scan.core.features),
        ("find.0.tests", -3, 2**31 - 1),
        ("find.0.tests", 2, 128),
        ("mouth.0.tests", 0, -(2**31)),
        ("mouth.0.children", 0, 0),  # a loop
        ("mouth.0.children", -1, 3),
        ("mouth.0.children", 1, 40),
        ("mouth.0.children", 1, ~80),
        ("mouth.0.children", 1, -(2**31)),
    ],
)
def test_an_index_out_of_range_is_refused(path, array, index, value):
    rewrite(path, lambda _, arrays: arrays[array].put(index, value))
    refusal(path)


@pytest.mark.parametrize("array", ["scan.0.tests", "find.0.leaves", "mouth.0.children"])
@pytest.mark.parametrize("change", [lambda a: a[:-1], lambda a: a[:0], lambda a: a.astype("i8")])
def test_an_array_of_the_wrong_size_or_type_is_refused(path, array, change):
    rewrite(path, lambda _, arrays: arrays.update({array: change(arrays[array])}))
    refusal(path)


@pytest.mark.parametrize(
    ("stage", "key", "value"),
    [
        *(("find", "size", size) for size in (0, -16, 40, 144, 2**40, "32", None)),
        *(("find", "span", span) for span in (0, -1, 1e9, float("nan"))),
        *(("find", "patch", patch) for patch in (0, 1, 65)),
        *(("find", "patches", patches) for patches in ([], [[-1, 0]], [[0, 64]], [[0]])),
        *(("scan", "rectangles", r) for r in ([], [[0, 1]], [[3, 1]], [[16, 1]], [[2, 2], [1, 1]])),
        *(("face", "neighbours", count) for count in (0, 99)),
        *(("face", "settings", bandwidths) for bandwidths in ([], [0] * 5)),
        ("find", "anchor", "chin"),
        ("find", "unit", "yaw"),
        ("find", "fields", ["head_x"]),
        ("find", "keep", []),
        ("find", "gain", [float("nan")] * 4),
        ("find", "vote", "loudest"),
        ("find", "colour", True),
        ("yaw", "settings", [0, 45]),
        ("contour", "fields", ["head_x", "head_y", "half_width", "half_height"]),
    ],
)
def test_a_senseless_stage_is_refused(path, stage, key, value):
    index = NAMES.index(stage)
    rewrite(path, lambda manifest, _: manifest["stages"][index]["layout"].update({key: value}))
    refusal(path)


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m.update(stages=[]),
        lambda m: m.update(find=-1),
        lambda m: m.update(find=len(NAMES)),
        lambda m: m.update(calibration=[[1, 0]]),
        lambda m: m.update(calibration=[[float("nan"), 0], *m["calibration"][1:]]),
        lambda m: m["stages"][0].update(floors=[]),
        lambda m: m["stages"][0].update(floors=[0]),
        lambda m: m["stages"][0].update(floors=[0, 2**15]),
        lambda m: m["stages"][0].update(forests=[]),
        lambda m: m["stages"][1]["forests"][0].update(trees=13),
        lambda m: m["stages"][1]["forests"][0].update(bias=[0]),
        lambda m: m["stages"][1]["forests"][0].update(step=[float("inf")] * 4),
        lambda m: m["stages"][1]["forests"][0].update(under={"mood": [0, 1]}),
    ],
)
def test_a_senseless_manifest_is_refused(path, change):
    rewrite(path, lambda manifest, _: change(manifest))
    refusal(path)
