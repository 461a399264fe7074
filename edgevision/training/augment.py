"""Portraits as a classroom camera would show them: small, tilted, dim, covered, compressed."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgevision.training.datasets import derive_head, facing
from edgevision.training.portraits import CENTRE, FACE_PX, SIDE, Portrait, moved, warp
from edgevision.vision import fields as f

TILE = 112  # pixels
SMALLEST_FACE_PX, LARGEST_FACE_PX = 14.5, 46
SEEN_TURN = 0.6  # a warp shows less than a real turn does: about this share, to the labelling model

_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) + 0.5
_COARSE = 8  # smooth fields are computed this many times smaller
_y, _x = ((np.mgrid[: SIDE // _COARSE, : SIDE // _COARSE] + 0.5) * _COARSE).astype(np.float32)
_GREYS = np.arange(256, dtype=np.float32) / 255
_NOISE = np.random.default_rng(0).normal(0, 1, (1024, 1024)).astype(np.float32)


@dataclass(frozen=True)
class Shares:
    """How often each change is made."""

    turn: float = 0.35
    bow: float = 0.35  # of upright heads with dark hair
    backdrop: float = 0.45
    neighbour: float = 0.12
    cover: float = 0.1


def _enlarged(field: np.ndarray) -> np.ndarray:
    return cv2.resize(field.astype(np.float32), (SIDE, SIDE))


def _blend(front: np.ndarray, back: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(front, back, alpha, 1 - alpha)


def _outline(truth: np.ndarray, margin: float, shoulders: bool = True) -> np.ndarray:
    """1 on the head and body, 0 elsewhere, and coarse."""
    x, y = (
        (_x - truth[f.HEAD][0]) / truth[f.HALF_WIDTH],
        (_y - truth[f.HEAD][1]) / truth[f.HALF_HEIGHT],
    )
    inside = (margin - np.sqrt(x * x + y * y)) * 5
    if shoulders:
        inside = np.maximum(inside, np.minimum((y - 0.6) * 3 - np.abs(x), 2.3 - np.abs(x)) * 3)
    return np.clip(inside + 0.5, 0, 1)


def _cut(photo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    side = int(min(rng.integers(50, 180), *photo.shape))
    y, x = (rng.integers(length - side + 1) for length in photo.shape)
    return cv2.resize(photo[y : y + side, x : x + side], (SIDE, SIDE))


def turn(image: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Turns the head a little, as if the photo lay on an egg with a nose. Edits `truth`."""
    angle = np.radians(np.clip(rng.normal(0, (6, 7)), -14, 14))  # to the right, and down
    centre, nose = truth[f.HEAD].copy(), truth[f.NOSE].copy()
    right, up, toward = facing(truth[f.YAW], truth[f.PITCH])

    def depth(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        u, v = (x - centre[0]) / truth[f.HALF_WIDTH], (y - centre[1]) / truth[f.HALF_HEIGHT]
        egg = 0.62 * np.sqrt(np.maximum(1.2 - u * u - 0.7 * v * v, 0))
        apart = ((x - nose[0]) ** 2 + (y - nose[1]) ** 2) / (0.13 * FACE_PX) ** 2
        return FACE_PX * (egg + 0.2 * max(toward, 0) * np.exp(-apart / 2))

    fine = np.s_[1::4, 1::4]
    x, y = _X[fine] + 0.5, _Y[fine] + 0.5
    base = float(depth(*truth[f.FACE]))
    source_x, source_y = x, y
    for _ in range(2):  # where a pixel came from depends on the depth there
        lift = depth(source_x, source_y) - base
        source_x, source_y = x - angle[0] * lift, y - angle[1] * lift
    for point in (f.NOSE, f.MOUTH, f.EYES):
        truth[point] += angle * (depth(*truth[point]) - base)
    angle *= SEEN_TURN
    right, up, toward = (
        right + angle[0] * toward,
        up - angle[1] * toward,
        toward - angle[0] * right + angle[1] * up,
    )
    truth[f.YAW] = np.degrees(np.arctan2(right, toward))
    truth[f.PITCH] = np.degrees(np.arctan2(up, np.hypot(right, toward)))
    map_x, map_y = _X - 0.5 + _enlarged(source_x - x), _Y - 0.5 + _enlarged(source_y - y)
    derive_head(truth)
    return cv2.remap(image, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _can_bow(portrait: Portrait) -> bool:
    """Whether what lies above the face is surely hair: in the photo, and darker than the skin."""
    image, truth, middle = portrait.image, portrait.truth, SIDE // 2
    if not (abs(truth[f.YAW]) < 25 and abs(truth[f.ROLL]) < 12 and portrait.photo[1] < middle - 42):
        return False
    hair = image[middle - 38 : middle - 31, middle - 14 : middle + 14]
    return bool(
        hair.mean() < 0.6 * image[middle - 4 : middle + 10, middle - 14 : middle + 14].mean()
    )


def bow(image: np.ndarray, truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rolls the head forward, so that its hair comes down over the face. Edits `truth`.

    Part of the way, it is a face bent over a desk. All the way, it stands in for the tops and backs
    of heads, which the sets hardly have.
    """
    hidden = rng.random() < 0.7
    angle = np.radians(rng.uniform(85, 140) if hidden else rng.uniform(20, 42))
    (x, y), half_width, half_height = truth[f.HEAD], truth[f.HALF_WIDTH], truth[f.HALF_HEIGHT]
    u, v = (_X - x) / (1.05 * half_width), (_Y - y) / half_height
    radius = np.sqrt(np.maximum(1 - u * u, 1e-3))
    latitude = np.arcsin(np.clip(v / radius, -1, 1)) - angle
    # What was out of sight behind the crown repeats the hair in front of it.
    behind = np.minimum(latitude + 1, 0)
    latitude += 0.2 * np.abs(np.sin(3 * behind)) - behind
    source_x = (x - 0.5 + (_X - x) * np.maximum(1 + behind, 0.6)).astype(np.float32)
    source_y = (y - 0.5 + half_height * radius * np.sin(latitude)).astype(np.float32)
    rolled = cv2.remap(image, source_x, source_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    alpha = np.clip((1 - np.sqrt(u * u + v * v)) * 9, 0, 1).astype(np.float32)
    for point in (f.FACE, f.NOSE, f.MOUTH, f.EYES):
        was = np.arcsin(np.clip((truth[point][1] - y) / half_height, -1, 1))
        truth[point][1] = y + half_height * np.sin(min(was + angle, np.pi / 2))
    truth[f.PITCH] -= SEEN_TURN * np.degrees(angle)
    truth[[f.SMILE_ODDS, f.MOUTH_ODDS]] = np.nan
    if hidden:
        truth[f.OF_FACE], truth[f.FACE_SIZE], truth[f.FACE_ODDS] = np.nan, np.nan, 0
    return _blend(rolled, image, alpha)


def cover(
    image: np.ndarray, truth: np.ndarray, other: np.ndarray, rng: np.random.Generator
) -> None:
    """Puts a hand or some thing over part of the face. Edits both."""
    over_mouth = rng.random() < 0.45
    spread = 0.09 if over_mouth else 0.45
    centre = truth[f.MOUTH] + FACE_PX * (rng.normal(0, spread, 2) + np.array([0, 0.07]))
    half, tilt = FACE_PX * rng.uniform((0.28, 0.16), (0.5, 0.27)), rng.uniform(-60, 60)
    mask = np.zeros((SIDE, SIDE), np.uint8)
    cv2.ellipse(mask, (tuple(centre), tuple(2 * half), tilt), (255,), -1)
    if rng.random() < 0.65:  # a hand: skin, with shadows between the fingers, on a wrist
        elbow = centre + FACE_PX * np.array([rng.normal(0, 0.8), 2])
        start = centre + np.array([0, half[1]])
        cv2.line(mask, start.astype(int).tolist(), elbow.astype(int).tolist(), (255,), 17)
        skin = float(
            np.median(image[SIDE // 2 - 6 : SIDE // 2 + 8, SIDE // 2 - 14 : SIDE // 2 + 14])
        )
        across = _Y * np.float32(np.cos(np.radians(tilt))) - _X * np.float32(
            np.sin(np.radians(tilt))
        )
        fingers = (
            1 - rng.uniform(0.1, 0.45) * np.cos(across * np.float32(rng.uniform(0.4, 0.55))) ** 8
        )
        other = cv2.convertScaleAbs(
            fingers * skin * rng.uniform(0.8, 1.2) + 0.15 * (other - other.mean())
        )
    alpha = cv2.blur(mask, (3, 3)).astype(np.float32) / 255
    image[:] = _blend(other, image, alpha)
    x, y = np.clip(truth[f.MOUTH], 10, SIDE - 10).astype(int)
    hidden = float(alpha[y - 3 : y + 4, x - 9 : x + 10].mean())
    truth[f.MOUTH_ODDS] = 1 if hidden < 0.2 else 0 if hidden > 0.7 else np.nan
    if hidden > 0.4:
        truth[f.SMILE_ODDS] = np.nan


def degrade(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Exposure, focus, noise and compression. Heads and background alike go through this."""
    gain, gamma = min(1.1, np.exp(rng.normal(-0.05, 0.2))), np.exp(rng.normal(0, 0.17))
    if rng.random() < 0.04:
        gain *= 0.45
    haze = rng.uniform(0, 40) * (rng.random() < 0.3)
    table = np.clip(haze + (255 - haze) * gain * _GREYS**gamma, 0, 255).astype(np.uint8)
    image = cv2.LUT(image, table)
    if rng.random() < 0.12:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 0.8))
    if rng.random() < 0.2 and max(image.shape) < len(_NOISE):
        y, x = (rng.integers(len(_NOISE) - side) for side in image.shape)
        noise = _NOISE[y:, x:][: image.shape[0], : image.shape[1]] * np.float32(rng.uniform(1, 4))
        image = cv2.add(image, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.45:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 92))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_GRAYSCALE)
        assert decoded is not None
        image = decoded
    return image


def film(
    portrait: Portrait,
    neighbour: Portrait,
    backdrop: np.ndarray,
    shares: Shares,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """One tile, and its truth."""
    image, truth = portrait.image, portrait.truth.copy()
    has_face = not np.isnan(truth[f.YAW])
    if rng.random() < shares.bow and _can_bow(portrait):
        image, has_face = bow(image, truth, rng), False
    if has_face and rng.random() < shares.turn:
        image = turn(image, truth, rng)
    left, top, right, bottom = portrait.photo
    # False heads have clutter all round them, so the streaks beyond a photo's edge must go.
    edge = np.minimum(np.minimum(_x - left, right - _x), np.minimum(_y - top, bottom - _y))
    alpha = np.clip(edge / 4 + 0.5, 0, 1)
    if rng.random() < shares.backdrop * (portrait.native_px > 30) + 0.1:
        alpha *= _outline(truth, rng.uniform(1.15, 1.6), rng.random() < 0.7)
    if alpha.min() < 1 and rng.random() < 0.92:
        image = _blend(image, _cut(backdrop, rng), _enlarged(alpha))
    if rng.random() < shares.neighbour:  # in the row in front, or beside
        bearing = rng.uniform(-0.3, np.pi + 0.3)
        shift = (
            FACE_PX * rng.uniform(1.15, 1.7) * np.array([np.cos(bearing), 1.3 * np.sin(bearing)])
        )
        matrix = np.c_[np.eye(2), shift]
        alpha = _enlarged(_outline(moved(neighbour.truth, matrix), 1.05, shoulders=False))
        image = _blend(warp(neighbour.image, matrix, SIDE, cv2.BORDER_REPLICATE), image, alpha)
    if has_face and rng.random() < shares.cover:
        image = image.copy()
        cover(image, truth, _cut(backdrop, rng), rng)
    if rng.random() < 0.25:  # light from one side
        slope = rng.normal(0, 0.35, 2) / FACE_PX
        light = np.exp(np.clip(slope[0] * (_x - SIDE / 2) + slope[1] * (_y - SIDE / 2), -0.6, 0.4))
        image = cv2.multiply(image, _enlarged(light), dtype=cv2.CV_8U)

    largest = float(np.clip(1.05 * portrait.native_px, SMALLEST_FACE_PX, LARGEST_FACE_PX))
    # Mostly small, as the false heads are, or a forest learns that whatever is blurred is no head.
    face_px = SMALLEST_FACE_PX * (largest / SMALLEST_FACE_PX) ** rng.random() ** 1.15
    side = round(SIDE * face_px / FACE_PX)
    roll = np.radians(rng.normal(0, 25 if has_face and rng.random() < 0.12 else 7))
    linear = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
    linear[:, 0] *= rng.choice((-1, 1))
    matrix = np.c_[linear, CENTRE - linear @ CENTRE]
    stretch = np.eye(2, 3)  # a face's width is the person's, not the pose's
    stretch[0, 0] = np.exp(rng.normal(0, 0.035))
    stretch[0, 2] = CENTRE[0] * (1 - stretch[0, 0])
    truth[f.POINTS][::2] = stretch[0, 0] * truth[f.POINTS][::2] + stretch[0, 2]
    image = warp(image, matrix @ np.r_[stretch, [[0, 0, 1]]], SIDE, cv2.BORDER_REFLECT)
    if rng.random() < 0.3:
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    else:  # sharper, as a camera's own picture is
        softened = cv2.GaussianBlur(image, (5, 5), 0.3 * SIDE / side) if side < 110 else image
        image = cv2.resize(softened, (side, side))
    before = (TILE - side) // 2
    matrix *= side / SIDE
    matrix[:, 2] += before
    if before < 0:
        tile = degrade(image[-before:, -before:][:TILE, :TILE], rng)
    else:
        after = TILE - side - before
        tile = cv2.copyMakeBorder(degrade(image, rng), *(before, after) * 2, cv2.BORDER_REFLECT)
    return tile, moved(truth, matrix)
