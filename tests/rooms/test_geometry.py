import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from edgevision.config.room import Room
from edgevision.errors import UserError
from edgevision.geometry.camera import Lens
from edgevision.geometry.layout import Layout
from edgevision.geometry.lens_fit import fit_lens, held_out_misses
from edgevision.geometry.sight import sight_warnings
from tests.support.projection import CAMERAS, MARKERS, TrueCamera, room_of, seat_grid

FRONT = CAMERAS["front"]
FLOOR_CORNERS = [(2.5, 3, 0), (5.5, 3, 0), (6, 6.5, 0), (2, 6.5, 0)]
every_camera = pytest.mark.parametrize("true", CAMERAS.values(), ids=CAMERAS)


def layout_of(camera, size=None, **changes):
    return Layout(Room(**room_of(camera, **changes)), size)


@every_camera
@pytest.mark.parametrize("points", [None, MARKERS, FLOOR_CORNERS], ids=["look_at", "8", "4 flat"])
def test_a_ray_from_each_seat_meets_the_spot_that_is_faced(true, points):
    layout = layout_of(true.by_points(points) if points else true.by_look_at())
    camera, noses = layout.camera, seat_grid()
    assert camera.position == pytest.approx(true.position, abs=1e-3)
    assert layout.seat_pixels == pytest.approx(true.project(noses), abs=0.05)
    for spot in [*layout.target_corners.mean(1), (4, 2, 0.7)]:  # front wall, side wall, floor
        yaw, pitch = np.transpose([true.pose(nose, spot) for nose in noses])
        facing = camera.facing(camera.rays(true.project(noses)), yaw, pitch)
        reach = np.linalg.norm(spot - noses, axis=1, keepdims=True)
        assert np.abs(noses + facing * reach - spot).max() < 0.002


@every_camera
def test_seats_by_pixel_and_their_face_sizes(true):
    noses = seat_grid()
    noses[0, 2] = 1.5
    seats = [{"id": str(i), "pixel": p} for i, p in enumerate(true.project(noses).tolist())]
    seats[0]["nose_height"] = 1.5
    layout = layout_of(true.by_look_at(), seats=seats)
    assert layout.seat_positions == pytest.approx(noses, abs=1e-3)
    assert layout.face_px == pytest.approx(true.sighting(noses)[:, 2], rel=0.05)


def test_points_find_a_camera_that_is_not_level():
    true = TrueCamera((3, 0.3, 2.9), pan=8, tilt=22, roll=7)
    assert layout_of(true.by_points(MARKERS)).camera.axes == pytest.approx(true.rotation, abs=1e-5)


@pytest.mark.parametrize("size", [(960, 540), (854, 480), (1366, 768), (3840, 2160), (1920, 1088)])
def test_a_scaled_frame_works(size):
    full, scaled = layout_of(FRONT.by_look_at()), layout_of(FRONT.by_look_at(), size)
    assert scaled.seat_pixels / size == pytest.approx(full.seat_pixels / FRONT.size)
    assert scaled.face_px == pytest.approx(full.face_px * size[0] / 1920, rel=0.01)


@pytest.mark.parametrize("size", [(640, 480), (1080, 1920), (1920, 1200)])
def test_another_aspect_ratio_is_refused(size):
    with pytest.raises(UserError, match=f"{size[0]}x{size[1]}.*1920x1080.*aspect ratio"):
        layout_of(FRONT.by_look_at(), size)


@every_camera
def test_what_has_no_answer_is_nan(true):
    camera, nothing = layout_of(true.by_look_at()).camera, np.full(2, np.nan)
    assert np.isnan(camera.project(true.position - true.rotation[2])).all()
    assert np.isnan(camera.facing(camera.rays(np.full((2, 2), np.nan)), nothing, nothing)).all()
    assert camera.rays(np.empty((0, 2))).shape == (0, 3)


def test_distortion_does_not_fold_a_far_point_into_the_picture():
    lens = Lens.from_fov((1920, 1080), 102, (-0.2, 0))
    assert np.isnan(lens.to_pixels(np.array([2.2, 0.0]))).all()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(30, 120), st.floats(-0.3, 0.3), st.floats(0, 0.1), st.floats(-0.5, 0.5))
def test_the_lens_undoes_its_own_distortion(fov, k1, k2, x):
    lens, plane = Lens.from_fov((1920, 1080), fov, (k1, k2)), np.array([1.5 * x, 0.4])
    assert lens.to_plane(lens.to_pixels(plane)) == pytest.approx(plane, abs=1e-4)


def changed(points, index, position):
    camera = FRONT.by_points(points)
    camera["points"][index]["position"] = position
    return camera


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (FRONT.by_points([(3, y, 0) for y in (3, 4, 5, 6)]), "in a line in the room"),
        (FRONT.by_points([(4, 3, 0), (4, 6, 0), (4, 5, 1), (4, 7, 2)]), "in a line in the picture"),
        (FRONT.by_points([*FLOOR_CORNERS[:3], FLOOR_CORNERS[0]]), "different positions"),
        (FRONT.by_points([*FLOOR_CORNERS, (0, 2, 0)]), "outside the 1920x1080 picture"),
        (changed(MARKERS, 2, (3, 4.2, 0.75)), "this point is 1?[0-9]{2} cm from where the rest"),
        (changed(FLOOR_CORNERS, 0, (5, 6, 0)), "disagree"),
        (
            FRONT.by_points(
                [(8 - x, y, z) for x, y, z in FLOOR_CORNERS], FRONT.project(FLOOR_CORNERS)
            ),
            "x must grow to the right",
        ),
        (TrueCamera((4, 0.2, 2.6), 0, 20, roll=180).by_points(MARKERS), "upside down"),
        (FRONT.by_look_at() | {"look_at": (4, 0.2, 0)}, "straight above or below"),
    ],
)
def test_a_calibration_that_fixes_no_camera_is_refused(camera, cause):
    with pytest.raises(ValidationError, match=cause):
        layout_of(camera)


def clicked(true, positions, seed):
    return true.project(positions) + np.random.default_rng(seed).normal(0, 0.7, (len(positions), 2))


@every_camera
@pytest.mark.parametrize("seed", range(3))
def test_clicked_points_solve_the_lens(true, seed):
    pixels = clicked(true, MARKERS, seed)
    lens = fit_lens(true.size, pixels, np.array(MARKERS))
    solved = {"horizontal_fov": lens.horizontal_fov, "distortion": lens.distortion}
    layout = layout_of(true.by_points(MARKERS, pixels) | solved)
    assert lens.horizontal_fov == pytest.approx(true.fov, abs=2)
    assert any(lens.distortion) == any(true.distortion)
    assert np.abs(layout.seat_pixels - true.project(seat_grid())).max() < 3
    assert held_out_misses(lens, True, pixels, np.array(MARKERS)).mean() < 0.05


@pytest.mark.parametrize("seed", range(8))
def test_points_clicked_anywhere_give_a_possible_lens_or_none(seed):
    pixels = np.random.default_rng(seed).uniform((0, 0), FRONT.size, (len(MARKERS), 2))
    lens = fit_lens(FRONT.size, pixels, np.array(MARKERS))
    assert lens is None or 15 < lens.horizontal_fov < 150


def test_too_few_points_leave_the_lens_alone():
    assert fit_lens(FRONT.size, FRONT.project(MARKERS[:5]), np.array(MARKERS[:5])) is None


def test_the_error_shown_finds_a_mismeasured_point():
    positions = np.array(MARKERS)
    positions[4, 0] += 0.2
    misses = held_out_misses(
        Lens.from_fov(FRONT.size, 80), False, FRONT.project(MARKERS), positions
    )
    assert misses.argmax() == 4
    assert misses[4] == pytest.approx(0.2, abs=0.03)


def test_seats_that_cannot_be_read_are_flagged():
    noses = np.array([(4, 6, 1.2), (4, 6.5, 1.2), (6, 9, 1.2), (1.45, 3, 1.2), (3, 3, 1.2)])
    layout = layout_of(FRONT.by_look_at(), noses=noses)
    u, v = layout.seat_pixels[4] / FRONT.size
    masks = [(u - 0.01, v - 0.01, 0.02, 0.02)]
    assert sight_warnings(layout.camera, layout.seat_ids, noses, masks) == [
        [],
        ["hidden behind S0"],
        ["too small to read (under 24 px)"],
        ["cut off by the picture's edge"],
        ["hidden under a privacy mask"],
    ]
