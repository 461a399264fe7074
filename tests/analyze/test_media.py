import os
import struct

import cv2
import numpy as np
import pytest

from edgevision.errors import UserError
from edgevision.media import MediaWriter, Picture, frames

GREY = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (48, 1))
COLOUR = cv2.cvtColor(GREY, cv2.COLOR_GRAY2BGR)


def write_video(path, count, fps=10):
    writer = MediaWriter(path, path.with_name("source"))
    for index in range(count):
        writer.write(Picture(COLOUR, path, fps=fps), np.roll(COLOUR, index, 1))
    writer.close()
    return path


@pytest.mark.parametrize(
    ("name", "pixels"),
    [
        ("grey.png", GREY),
        ("alpha.png", cv2.cvtColor(GREY, cv2.COLOR_GRAY2BGRA)),
        ("16 bit.png", GREY.astype(np.uint16) * 257),
        ("12 bits of 16.tif", GREY.astype(np.uint16) * 16),
        ("float.tiff", GREY.astype(np.float32) / 255),
        ("Zoë.PNG", COLOUR),
    ],
)
def test_every_kind_of_image_reads_the_same(tmp_path, name, pixels):
    cv2.imwrite(str(tmp_path / name), pixels)
    (picture,) = frames(tmp_path / name)
    assert picture.image.dtype == np.uint8
    assert cv2.absdiff(picture.image, COLOUR).max() <= 1


def test_a_photo_is_turned_as_its_exif_tag_says(tmp_path):
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0)
    jpeg = cv2.imencode(".jpg", np.rot90(COLOUR).copy())[1].tobytes()
    segment = b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif
    (tmp_path / "phone.jpg").write_bytes(jpeg[:2] + segment + jpeg[2:])
    assert cv2.absdiff(next(frames(tmp_path / "phone.jpg")).image, COLOUR).max() < 8


def test_a_folder_is_read_in_counting_order_past_stray_files(tmp_path, caplog):
    for name in ("10.png", "9.jpg"):
        cv2.imwrite(str(tmp_path / name), COLOUR)
    for name in ("notes.txt", "broken.jpg", "._9.jpg"):
        (tmp_path / name).write_text("no picture")
    (tmp_path / "more").mkdir()
    assert [(p.source.name, p.index) for p in frames(tmp_path)] == [("9.jpg", 0), ("10.png", 0)]
    assert len(caplog.messages) == 2


@pytest.mark.parametrize("name", ["15:30.mp4", "100%d.mp4", os.fsdecode(b"caf\xe9.mp4"), "bare"])
def test_a_video_is_read_whatever_its_name(tmp_path, monkeypatch, name):
    write_video(tmp_path / "a.mp4", 4, fps=20).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert [p.seconds for p in frames(name)] == pytest.approx([0, 0.05, 0.1, 0.15])


def test_a_video_that_is_cut_short_says_so(tmp_path, caplog):
    path = write_video(tmp_path / "cut.avi", 200)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert 0 < len(list(frames(path))) < 200
    assert "of its 20.0 seconds" in caplog.text


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("missing.mp4", None, "no such file"),
        ("empty.mp4", b"", "not a readable video"),
        ("noise.mp4", bytes(range(256)) * 40, "not a readable video"),
        ("notes.txt", b"Some words about the lesson.\n" * 200, "not a readable video"),
        ("empty.jpg", b"", "not a readable image"),
        ("", None, "no images in this folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(tmp_path, name, contents, cause):
    if contents is not None:
        (tmp_path / name).write_bytes(contents)
    with pytest.raises(UserError, match=f"{name}: {cause}"):
        next(frames(tmp_path / name))


def test_the_input_is_never_overwritten(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    with pytest.raises(UserError, match="overwrite the input"):
        MediaWriter(tmp_path / "link", tmp_path)
