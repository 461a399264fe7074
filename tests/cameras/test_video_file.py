import time

import cv2
import numpy as np
import pytest

from edgevision.errors import UserError
from tests.support.scenes import SIZE, furnished, photograph

ROOM = cv2.cvtColor(photograph(furnished(3)), cv2.COLOR_GRAY2BGR)


def film(path, frames, fps, numbered=True):
    """Each frame's number, times 8, is the shade of its top left corner."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), fps, SIZE)
    for number in range(frames):
        writer.write(cv2.rectangle(ROOM.copy(), (0, 0), (31, 31), (8 * number * numbered,) * 3, -1))
    writer.release()
    return path


def play(camera):
    frames = []
    while not camera.finished:
        frames += filter(None, [camera.read(1)])
    return frames


def numbers(frames):
    return np.array([round(frame.image[8, 8, 1] / 8) for frame in frames])


def test_it_plays_once_in_real_time_from_its_first_frame_however_late_that_is_read(
    opened, tmp_path
):
    camera = opened(film(tmp_path / "a.avi", 20, 20))
    time.sleep(0.5)
    start = time.monotonic()
    frames = play(camera)
    assert time.monotonic() - start >= 0.99
    shown = numbers(frames)
    assert (shown[0], shown[-1]) == (0, 19)
    stamps = np.array([frame.seconds for frame in frames])
    assert stamps - stamps[0] == pytest.approx(shown / 20, abs=1e-3)
    assert camera.read(0) is None


def test_it_is_thinned_to_the_frame_rate(opened, tmp_path):
    shown = numbers(play(opened(film(tmp_path / "a.avi", 30, 30), fps=10)))
    assert set(shown) <= set(range(0, 30, 3)) and shown[-1] == 27


def test_a_still_video_is_not_a_frozen_camera(opened, tmp_path):
    frames = play(opened(film(tmp_path / "a.avi", 25, 10, numbered=False)))
    assert {frame.problem for frame in frames} == {None}


def test_frames_come_turned_and_masked(opened, tmp_path):
    camera = opened(film(tmp_path / "a.avi", 1, 10), rotation=90, masks=[(0, 0.5, 1, 0.5)])
    image = camera.read(30).image
    assert image.shape == (640, 360, 3)
    assert not image[320:].any() and image[319].all()


def test_what_is_no_video_is_refused(opened, tmp_path):
    with pytest.raises(UserError, match="not a file, nor picamera"):
        opened(tmp_path / "picamra")
    (tmp_path / "a.mp4").write_text("nothing")
    with pytest.raises(UserError, match="not a video"):
        opened(tmp_path / "a.mp4")
