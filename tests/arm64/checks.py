"""`make test-arm64`: the cross-built wheel under qemu, against this machine's build.

Emulation proves results, never speed. The file's name keeps it out of the ordinary test run.
"""

import itertools
import json
import os
import re
import sys
from pathlib import Path

import cv2
import pytest

from edgevision import media
from edgevision.config.room import load_room
from edgevision.demo.lesson import Lesson
from edgevision.demo.rooms import classroom
from edgevision.demo.script import Cue
from tests.arm64.board import ROOT, TOOLS, Board, output_of
from tests.support.portraits import real_portraits

pytestmark = pytest.mark.timeout(1800)

CLASSROOM = Path(os.environ.get("SHARED", ROOT.parent / "shared"), "data/eval/classroom").absolute()
# By function, instructions that only its vector form has.
HOT_LOOPS = {
    "sum_leaves<|walk_vector": ["cmgt", "tbl", "saddw2?"],
    "sum_until_rejected<|walk_rejecting": ["cmgt", "tbl", "saddw2?", "umaxv"],
    "Picture::convert": ["ld3", "umlal2?"],
    "Picture::halve": ["u(addlp|adalp)", "sqxtun2?"],
    "Picture::cut": ["umull2?", "sqrdmulh", "sqxtun2?"],
    "::sum_cells|Channels::compute": ["uqsub", "umin", "u(addlp|adalp)"],
    "::look_around|Channels::compute": ["srhadd", "ext", "fdiv"],
    r"::normalise\(|Channels::compute": ["sqrdmulh", "urhadd"],
    "::(average|enlarge)|Channels::add_rectangles": ["urhadd"],
    "Reader::interleave": ["zip1", "zip2"],
    "Comparison::|follow_glimpse": ["smull2?"],
}
# The core's own numbers, before `analyze` rounds them.
BITS = """
import sys
from edgevision import media
from edgevision.vision.heads import HeadReader
from edgevision.vision.search import search
from edgevision.vision.model import load_model
reader = HeadReader(load_model())
for picture in media.frames(sys.argv[1]):
    reader.show(picture.image)
    rows = search(reader, least_odds=-4)
    reader.read(rows)
    print(*(value.hex() for value in rows.ravel().tolist()))
"""


@pytest.fixture(scope="module")
def board():
    return Board(os.environ.get("ARM64_PYTHON", "3.13"))


@pytest.fixture(scope="module")
def functions(board):
    listing = output_of(f"{TOOLS}objdump", "-dC", "--no-show-raw-insn", board.core)
    return re.findall(r"^[0-9a-f]+ <(.*)>:\n((?:.+\n)*)", listing, re.MULTILINE)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name, image in real_portraits().items():
        cv2.imwrite(str(folder / f"{name}.png"), image)
    return folder


def same_on_both(board, *arguments):
    here = output_of(sys.executable, *arguments).splitlines()
    assert board.python(*arguments).splitlines() == here
    return here


def analyze_video(board, folder, images, room):
    """The video is lossless, since lossy decoders round differently on each architecture."""
    (folder / "room.yaml").write_text(room.to_yaml())
    codec, size = cv2.VideoWriter.fourcc(*"RGBA"), images[0].shape[1::-1]
    video = cv2.VideoWriter(str(folder / "clip.avi"), codec, 5, size)
    for image in images:
        video.write(image)
    video.release()
    arguments = "analyze", folder / "clip.avi", "--room", folder / "room.yaml"
    lines = same_on_both(board, "-m", "edgevision", *arguments)
    assert len(lines) == len(images)
    return json.loads(lines[-1])


@pytest.mark.parametrize("function", HOT_LOOPS)
def test_the_hot_loops_are_neon(functions, function):
    code = "".join(body for name, body in functions if re.search(function, name))
    for instruction in HOT_LOOPS[function]:
        assert re.search(rf"\t{instruction}\t.*\bv\d+\.\d+[bhs]", code), instruction


def test_the_cores_tests_pass(board):
    where = board.python("-c", "import edgevision._core as core; print(core.__file__)")
    assert where.strip() == str(board.core)
    options = "-q", "-o", "pythonpath=", "-p", "no:cacheprovider", "--basetemp", "../tmp"
    assert " passed" in board.python("-m", "pytest", *options, ROOT / "tests" / "core")


def test_the_core_gives_the_same_bits_on_real_photos(board, photos):
    assert [bool(line) for line in same_on_both(board, "-c", BITS, photos)] == [True, True]


def test_analyze_is_the_same_on_real_photos(board, photos):
    lines = same_on_both(board, "-m", "edgevision", "analyze", photos)
    assert [bool(json.loads(line)["heads"]) for line in lines] == [True, True]


def test_analyze_is_the_same_on_a_drawn_lesson(board, tmp_path):
    room = classroom(18, (1280, 720))
    cues = [Cue(0, seat.id, "screen") for seat in room.seats]
    cues += [Cue(0.8, seat.id, "whiteboard", smiling=True) for seat in room.seats[::2]]
    images = [image for image, _ in Lesson(room, cues).frames(2.4, fps=5)]
    assert len(analyze_video(board, tmp_path, images, room)["heads"]) > 16


@pytest.mark.skipif(not CLASSROOM.is_dir(), reason="needs the evaluation data")
def test_analyze_is_the_same_on_a_real_classroom(board, tmp_path):
    pictures = itertools.islice(media.frames(CLASSROOM / "classroom.mp4"), 0, 120, 6)
    images, room = [picture.image for picture in pictures], load_room(CLASSROOM / "room.yaml")
    assert analyze_video(board, tmp_path, images, room)["heads"]
