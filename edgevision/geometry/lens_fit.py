"""Solves the lens's field of view and distortion from the same points that place the camera."""

import math

import cv2
import numpy as np

from edgevision.geometry.camera import GeometryError, Lens
from edgevision.geometry.solve import best_place, check_points, misses_metres

MIN_LENS_POINTS = 6
STARTING_FOVS = (50, 80, 110)
CLICK_SHARE = 1 / 2000  # of the picture's width: no click is trusted to be finer
MIN_GAIN = 6  # in squared errors, for a further term to be more than fitted noise
MAX_FOCAL_DOUBT = 0.1
FIXED = (
    cv2.CALIB_USE_INTRINSIC_GUESS
    | cv2.CALIB_FIX_PRINCIPAL_POINT
    | cv2.CALIB_FIX_ASPECT_RATIO
    | cv2.CALIB_ZERO_TANGENT_DIST
    | cv2.CALIB_FIX_K3
)
FIXED_BY_TERMS = (FIXED | cv2.CALIB_FIX_K1 | cv2.CALIB_FIX_K2, FIXED | cv2.CALIB_FIX_K2, FIXED)


def fit_lens(size: tuple[int, int], pixels: np.ndarray, positions: np.ndarray) -> Lens | None:
    """The plainest lens that explains the points, or None if they cannot tell."""
    starts = [Lens.from_fov(size, fov) for fov in STARTING_FOVS]
    check_points(starts[0], pixels, positions)
    best: tuple[float, Lens] | None = None
    for terms in range(len(FIXED_BY_TERMS)):
        spare = 2 * len(pixels) - 7 - terms  # equations beyond place, turn and lens
        if len(pixels) < MIN_LENS_POINTS + terms // 2 * 2:
            break
        fits = [fit for start in starts if (fit := _refine(start, terms, pixels, positions))]
        if not fits:
            continue
        squares, lens = min(fits, key=lambda fit: fit[0])
        noise = max(squares / spare, (CLICK_SHARE * size[0]) ** 2)
        if best is None or best[0] - squares > MIN_GAIN * noise:
            best = squares, lens
        starts = [lens, *starts[: len(STARTING_FOVS)]]
    return best[1] if best else None


def held_out_misses(
    lens: Lens, is_fitted: bool, pixels: np.ndarray, positions: np.ndarray
) -> np.ndarray:
    """Metres by which a calibration on the other points misses each one; NaN if they give none.

    A fit's own residuals flatter it: with four points they are near zero whatever was typed.
    """
    misses = np.full(len(pixels), np.nan)
    for index in range(len(pixels)):
        others = np.delete(pixels, index, 0), np.delete(positions, index, 0)
        fit = is_fitted and _refine(lens, sum(map(bool, lens.distortion)), *others)
        try:
            check_points(lens, *others)
            camera = best_place(fit[1] if fit else lens, *others)
        except GeometryError:
            continue
        misses[index] = misses_metres(camera, pixels, positions)[index]
    return misses


def _refine(
    start: Lens, terms: int, pixels: np.ndarray, positions: np.ndarray
) -> tuple[float, Lens] | None:
    """The sum of squared pixel errors and the lens, with `terms` radial coefficients free."""
    (width, height), focal = start.size, start.focal_px[0]
    matrix: np.ndarray = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    bend: np.ndarray = np.zeros(5)
    bend[:terms] = start.distortion[:terms]
    points = [positions.astype(np.float32)], [pixels.astype(np.float32)]
    try:
        rms, matrix, bend, _, _, doubts, *_ = cv2.calibrateCameraExtended(
            *points, start.size, matrix, bend, flags=FIXED_BY_TERMS[terms]
        )
    except cv2.error:
        return None
    focal, (k1, k2) = matrix[0, 0], bend.ravel()[:2].round(4).tolist()
    if not (focal > 0 and doubts[:2].max() < MAX_FOCAL_DOUBT * focal and abs(k1) + abs(k2) < 1):
        return None
    fov = round(math.degrees(2 * math.atan(width / 2 / focal)), 2)
    if not 15 < fov < 150:
        return None
    lens = Lens.from_fov(start.size, fov, (k1, k2))
    return None if np.isnan(lens.to_plane(pixels)).any() else (rms**2 * len(pixels), lens)
