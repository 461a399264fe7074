"""A portrait from a side that the sets hardly show: in profile, bowed, from above or from behind.

The photo is laid on a bust, which is then turned. What the photo does not show is painted in the
greys of its own hair and skin. Images have x to the right, y down and z toward the camera.
"""

from functools import cache

import cv2
import numpy as np

from edgevision.training.bust import CROWN_Y, LANDMARKS, NECK, Bust, make_bust
from edgevision.training.datasets import derive_head, facing
from edgevision.training.portraits import CENTRE, FACE_PX, SIDE, Portrait, blend, mirrored
from edgevision.vision import fields as f

FACE_MM = 166
MARKS = (f.EYES, f.NOSE, f.MOUTH)
FACE_SHOWS = -0.1  # the least that a face may point toward the camera and still be read

_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) + 0.5
_STRANDS = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 1, (256, 256)), (0, 0), 0.8, None, 5)
_STRANDS = (_STRANDS / _STRANDS.std()).astype(np.float32)


@cache
def _bust(hair: int, long_hair: bool, variant: int) -> Bust:
    return make_bust(hair, long_hair, np.random.default_rng([hair, long_hair, variant]))


def _axes(truth: np.ndarray) -> np.ndarray:
    """The rotation from a bust to the image that shows this pose."""
    right, up, toward = facing(truth[f.YAW], truth[f.PITCH])
    sin, cos = np.sin(np.radians(truth[f.ROLL])), np.cos(np.radians(truth[f.ROLL]))
    down = np.array([-sin, cos, (right * sin + up * cos) / toward])
    down /= np.linalg.norm(down)
    return np.c_[np.cross(down, (right, -up, toward)), down, (right, -up, toward)]


def _seen_from(turn: float, above: float) -> np.ndarray:
    turning, tipping = (cv2.Rodrigues(np.radians(by))[0] for by in ((0, turn, 0), (-above, 0, 0)))
    return np.asarray(tipping @ turning)


def _face_mm(axes: np.ndarray) -> float:
    """The labelling model's box gets shorter as the head tips or turns."""
    return float(FACE_MM * (0.55 + 0.45 * np.hypot(*axes[:2, 1])) * (1 - 0.07 * axes[0, 2] ** 2))


def _view(turn: float, above: float, rng: np.random.Generator) -> tuple[float, float]:
    """Where to look from, given where the photo's camera was."""
    kind = rng.random()
    if kind < 0.42:  # further round, up to a profile
        return 95 - (95 - max(turn, 45)) * rng.random() ** 1.3, 0.5 * above + rng.normal(3, 12)
    if kind < 0.72:  # bowed, or under a high camera
        return turn + abs(rng.normal(0, 15)), min(max(above, 0) + rng.uniform(8, 45), 62)
    if kind < 0.78:  # chin up
        return turn + abs(rng.normal(0, 15)), min(above, 0) - rng.uniform(12, 35)
    if kind < 0.87:  # face down
        return turn + abs(rng.normal(0, 30)), rng.uniform(62, 95)
    return rng.uniform(100, 180), rng.uniform(-5, 45)


def _labels(axes: np.ndarray, source: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """The new view's truth, with its pixels to a millimetre and its bust's origin."""
    truth, scale = source.copy(), FACE_PX / _face_mm(axes)
    marks = LANDMARKS @ axes[:2].T
    (right, down, toward), axis = axes[:, 2], axes[:2, 1]
    if toward < FACE_SHOWS or axes[2, 1] < -0.9:
        truth[:], scale = np.nan, FACE_PX / FACE_MM
        truth[f.HEAD] = truth[f.ELLIPSE] = CENTRE
        truth[f.HALF_WIDTH] = FACE_PX * (0.58 + 0.12 * right**2)
        truth[f.HALF_HEIGHT] = FACE_PX * 0.74
        truth[f.HEAD_SIZE] = 2 * np.sqrt(truth[f.HALF_WIDTH] * truth[f.HALF_HEIGHT])
        truth[f.HEAD_ODDS], truth[f.FACE_ODDS] = 1, 0 if toward < -0.3 else np.nan
        return truth, scale, CENTRE - scale * axes[:2] @ (0, -10, -4)
    axis = axis / np.linalg.norm(axis)
    across = np.array([axis[1], -axis[0]])
    aside, below = across @ (right, down), axis @ (right, down)
    # Where that model's box lies from the eyes, as measured on the training sets.
    from_eyes = (24 - 18 * below) * axis - 33 * np.tanh(np.arcsin(aside) / 0.63) * across
    origin = CENTRE - scale * marks[0] - from_eyes * FACE_PX / FACE_MM
    for field, mark in zip(MARKS, marks, strict=True):
        truth[field] = origin + scale * mark
    truth[f.YAW], truth[f.PITCH] = np.degrees([np.arctan2(right, toward), np.arcsin(-down)])
    truth[f.ROLL] = np.degrees(np.arctan2(-axis[0], axis[1]))
    if axes[2, 1] < -0.75:  # the nose hides the mouth
        truth[[f.SMILE_ODDS, f.MOUTH_ODDS]] = np.nan
    derive_head(truth)
    return truth, scale, origin


def _depths(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[slice, slice]]:
    """The nearest z at each pixel of a window, how much of it is covered, and the window."""
    column, row = np.clip(points[:2], 0, SIDE - 1).astype(np.intp)
    nearest = np.full(SIDE * SIDE, -999, np.float32)
    np.maximum.at(nearest, row * SIDE + column, points[2])
    window = np.s_[
        max(row.min() - 2, 0) : row.max() + 3, max(column.min() - 2, 0) : column.max() + 3
    ]
    depth = cv2.medianBlur(nearest.reshape(SIDE, SIDE)[window], 3)
    hit = (depth > -999).astype(np.float32)
    covered = cv2.GaussianBlur(hit, (5, 5), 0.8)
    depth = cv2.GaussianBlur(depth * hit, (5, 5), 0.8) / np.maximum(covered, 1e-6)
    return depth, np.clip(2 * covered - 0.85, 0, 1), window


def _shoulders(
    portrait: Portrait, neck: np.ndarray, axes: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The photo's clothes on a body under the new head, and where that body is."""
    first = SIDE // 2 + 30
    clothes = portrait.image[first : max(portrait.photo[3], first + 8), 45:-45]
    clothes = cv2.resize(clothes, (SIDE * 3 // 4, 2 * len(clothes)))
    shift = np.array([[1, 0, neck[0] - SIDE * 3 / 8], [0, 1, neck[1] - 6]], np.float32)
    image = cv2.warpAffine(clothes, shift, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT)
    half = rng.uniform(48, 64) * (1 - rng.uniform(0, 0.45) * abs(axes[0, 2]))
    top = neck[1] - rng.uniform(2, 9) + 16 * min(axes[2, 1], 0)
    x = (_X[:1] - np.float32(neck[0] - 8 * axes[0, 2])) / np.float32(half)
    edge = np.float32(top) + np.float32(rng.uniform(8, 20)) * abs(x) + 22 * x**6
    return image, np.clip(_Y - edge, 0, 1)


def turned(portrait: Portrait, rng: np.random.Generator) -> Portrait:
    """The portrait must have a matte, and face the camera to within about 65 degrees."""
    portrait = mirrored(portrait) if portrait.truth[f.YAW] < 0 else portrait
    assert portrait.matte is not None
    was, marks = _axes(portrait.truth), np.array([portrait.truth[field] for field in MARKS])
    lens = was[:2] * FACE_PX / _face_mm(was)  # from the bust to the photo
    misses = marks - LANDMARKS @ lens.T
    lens = np.c_[lens, misses.mean(0)].astype(np.float32)
    misses -= lens[:, 3]

    def in_photo(image: np.ndarray, points: np.ndarray) -> np.ndarray:
        return cv2.remap(image, points - 0.5, None, cv2.INTER_LINEAR).astype(np.float32)

    def along(image: np.ndarray, start: tuple[int, ...], end: tuple[int, ...]) -> np.ndarray:
        line = np.linspace(start, end, 12, dtype=np.float32)[None]
        return in_photo(image, cv2.transform(line, lens))[0]

    above_crown = along(portrait.matte, (0, CROWN_Y + 5, 0), (0, CROWN_Y - 50, 0)).mean() / 255
    long_hair = along(portrait.matte, (-80, 60, -15), (-84, 100, -15)).mean() > 128
    bust = _bust(3 + 5 * min(int(above_crown * 6), 3), bool(long_hair), int(rng.integers(6)))
    turn, above = np.degrees([np.arctan2(-was[2, 0], was[2, 2]), np.arcsin(-was[2, 1])])
    axes = _seen_from(*_view(turn, above, rng)).astype(np.float32)
    truth, scale, origin = _labels(axes, portrait.truth)

    shift = np.array([*origin, 0], np.float32)
    depth, alpha, window = _depths((np.float32(scale) * axes) @ bust.points + shift[:, None])
    back = np.c_[axes.T, -axes.T @ shift] / scale
    surface = cv2.transform(cv2.merge([_X[window], _Y[window], depth]), back)
    x, y, z = cv2.split(surface)
    slope_x, slope_y = (cv2.Sobel(depth, -1, *order, scale=-1 / 8) for order in ((1, 0), (0, 1)))
    length = np.sqrt(slope_x * slope_x + slope_y * slope_y + 1)

    def facing_toward(direction: np.ndarray) -> np.ndarray:
        right, down, toward = (direction / np.linalg.norm(direction)).tolist()
        return (slope_x * right + slope_y * down + toward) / length

    source = cv2.transform(surface, lens)
    for (_, mark_y, mark_z), miss in zip(LANDMARKS, misses, strict=True):
        near = np.exp(-(0.3 * x * x + (y - mark_y) ** 2 + 0.3 * (z - mark_z) ** 2) / 600)
        source += near[..., None] * miss
    # A face is trusted even where the camera only grazed it: nothing painted would do better.
    seen = np.clip(4 * facing_toward(axes @ was[2]) + np.maximum(z - 30, 0) / 12 - 0.2, 0, 1)
    seen *= np.maximum(in_photo(portrait.matte, source) / 255, np.clip((z - 60) / 10, 0, 1))
    seen = cv2.GaussianBlur(seen, (5, 5), 1)

    hair = np.quantile(along(portrait.image, (-60, -60, 20), (0, -104, 45)), 0.35)
    skin = np.median(along(portrait.image, (-60, 35, 45), (-25, 28, 85)))
    light = facing_toward(rng.normal((0, -0.8, 0.7), 0.4))
    bearing = (
        np.arctan2(x, z + 0.4 * y + 90) * np.float32(rng.uniform(10, 30)) + 128
    )  # from the whorl
    strands = cv2.remap(_STRANDS, bearing, y / 3 + np.float32(rng.uniform(50, 190)), 1)
    gloss = np.maximum(light, 0) ** 6 * np.float32(rng.uniform(0, 0.7) * (hair + 20))
    hair = (hair * (0.75 + 0.35 * light) + gloss) * (1 + rng.uniform(0.03, 0.18) * strands)
    ear = np.exp(-((y - 19) ** 2) / 130 - (z + 2) ** 2 / 50)
    skin = skin * (rng.uniform(0.6, 0.85) + 0.22 * light) * (1 - 0.6 * ear)
    painted = skin + bust.hairy(x, y, z) * (hair - skin)
    head = painted + seen * (in_photo(portrait.image, source) - painted)

    image, matte = _shoulders(portrait, origin + scale * axes[:2] @ NECK, axes, rng)
    alpha *= np.clip((rng.uniform(125, 160) + 30 * bust.hairy(x, y, z) - y) / 5, 0, 1)
    image[window] = blend(cv2.convertScaleAbs(head), image[window], alpha)
    matte[window] = np.maximum(matte[window], alpha)
    matte = cv2.convertScaleAbs(matte, alpha=255)
    return Portrait(image, truth, (0, 0, SIDE, SIDE), portrait.native_px, matte)
