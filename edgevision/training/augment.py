"""Portraits as a classroom camera would show them: small, tilted, dim, covered, compressed."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgevision.training.backs import from_behind
from edgevision.training.datasets import derive_head, facing
from edgevision.training.portraits import CENTRE, FACE_PX, SIDE, Portrait, blend, moved, warp
from edgevision.training.turning import turned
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

    new_view: float = 0.45  # of people with a matte who are not in profile
    back: float = 0.18  # of people with a matte who face the camera
    turn: float = 0.35  # of the others
    backdrop: float = 0.5  # of people with a matte; always for a studio's or a new view's
    neighbour: float = 0.15
    cover: float = 0.12
    shadow: float = 0.13
    cut_off: float = 0.1


def _enlarged(field: np.ndarray) -> np.ndarray:
    return cv2.resize(field.astype(np.float32), (SIDE, SIDE))


def _matte(portrait: Portrait) -> np.ndarray:
    """1 on the person and 0 elsewhere; only an ellipse on the head, for one without a matte."""
    if portrait.matte is not None:
        return portrait.matte * np.float32(1 / 255)
    (x, y), width, height = (portrait.truth[i] for i in (f.HEAD, f.HALF_WIDTH, f.HALF_HEIGHT))
    return _enlarged(np.clip(5.75 - 5 * np.hypot((_x - x) / width, (_y - y) / height), 0, 1))


def _cut(photo: np.ndarray, rng: np.random.Generator, busy: bool = False) -> np.ndarray:
    """Some of a photo. Unless `busy`, it is now and then out of focus or as plain as a wall."""
    side = int(min(rng.integers(50, 220) + 30 * busy, *photo.shape))
    y, x = (rng.integers(length - side + 1) for length in photo.shape)
    part, kind = photo[y : y + side, x : x + side], rng.random()
    if busy:
        return cv2.resize(part, (SIDE, SIDE))
    if kind < 0.3:
        part = cv2.resize(part, (int(rng.integers(2, 24)),) * 2, interpolation=cv2.INTER_AREA)
    gain = np.exp(min(rng.normal(-0.2, 0.5), 0.4)) * (0.1 if rng.random() < 0.08 else 1)
    return cv2.convertScaleAbs(cv2.resize(part, (SIDE, SIDE)), alpha=gain)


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
    image[:] = blend(other, image, alpha)
    x, y = np.clip(truth[f.MOUTH], 10, SIDE - 10).astype(int)
    hidden = float(alpha[y - 3 : y + 4, x - 9 : x + 10].mean())
    truth[f.MOUTH_ODDS] = 1 if hidden < 0.2 else 0 if hidden > 0.7 else np.nan
    if hidden > 0.4:
        truth[f.SMILE_ODDS] = np.nan


def _shadow(truth: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The light of a window or a lamp: its edge runs over the head, most often down the face."""
    x, y = np.nan_to_num(truth[f.NOSE], nan=SIDE / 2) + rng.normal(0, 0.15 * FACE_PX, 2)
    bearing = rng.normal(rng.choice((0, np.pi)), 0.7)
    beyond = (_x - x) * np.cos(bearing) + (_y - y) * np.sin(bearing) + rng.normal(0, 3, _x.shape)
    lit = f.probability(_enlarged(beyond) / np.float32(rng.uniform(1, 6)))
    dark, bright = rng.uniform((0.1, 1), (0.6, 1.45)).astype(np.float32)
    return dark + (bright - dark) * lit


def cut_off(tile: np.ndarray, head: np.ndarray, rng: np.random.Generator) -> None:
    """Puts the edge of the picture, or a mask, close to the head."""
    reach = head[f.HEAD_SIZE] * rng.uniform((0.42, 0.35, 0.42, 0.55), 1.3)
    corners = np.tile(head[f.HEAD], 2) + reach * (-1, -1, 1, 1)
    left, top, right, bottom = np.clip(corners, 0, TILE).astype(int)
    border = cv2.BORDER_CONSTANT if rng.random() < 0.7 else cv2.BORDER_REPLICATE
    inside = tile[top:bottom, left:right]
    tile[:] = cv2.copyMakeBorder(inside, top, TILE - bottom, left, TILE - right, border)


def degrade(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Exposure, focus, noise and compression. Heads and background alike go through this."""
    gain, gamma = min(1.1, np.exp(rng.normal(-0.05, 0.2))), np.exp(rng.normal(0, 0.22))
    if rng.random() < 0.04:
        gain *= 0.45
    haze = rng.uniform(0, 40) * (rng.random() < 0.3)
    greys = _GREYS**gamma
    if rng.random() < 0.1:  # shadows and highlights are lost
        middle = np.clip(image[::4, ::4].mean() / 255, 0.1, 0.6)
        greys = np.clip(middle + rng.uniform(1.2, 1.8) * (greys - middle), 0, 1)
    table = np.clip(haze + (255 - haze) * gain * greys, 0, 255).astype(np.uint8)
    image = cv2.LUT(image, table)
    if rng.random() < 0.12:
        image = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 0.8))
    if rng.random() < 0.12:  # a camera's sharpening
        amount, soft = rng.uniform(0.3, 1), cv2.GaussianBlur(image, (9, 9), rng.uniform(1, 2.5))
        image = cv2.addWeighted(image, 1 + amount, soft, -amount, 0)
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


def _staged(
    portrait: Portrait, backdrop: np.ndarray, swap: bool, rng: np.random.Generator
) -> np.ndarray:
    """False heads have clutter all round them, so the streaks beyond a photo's edge must go."""
    left, top, right, bottom = portrait.photo
    edge = np.minimum(np.minimum(_x - left, right - _x), np.minimum(_y - top, bottom - _y))
    alpha = _enlarged(np.clip(edge / 4 + 0.5, 0, 1))
    if swap:  # without a face to go by, a forest would take a calm backdrop for a sign of a head
        busy = portrait.truth[f.FACE_ODDS] == 0 and rng.random() < 0.85
        return blend(portrait.image, _cut(backdrop, rng, busy), alpha * _matte(portrait))
    return (
        blend(portrait.image, _cut(backdrop, rng), alpha) if rng.random() < 0.92 else portrait.image
    )


def _faces_camera(portrait: Portrait) -> bool:
    angles = abs(portrait.truth[[f.YAW, f.PITCH, f.ROLL]])
    return portrait.matte is not None and bool((angles < (40, 25, 25)).all())


def film(
    portrait: Portrait,
    neighbour: Portrait,
    backdrop: np.ndarray,
    shares: Shares,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """One tile, its truth, and whether it shows a new view."""
    yaw, pitch, tilt = abs(portrait.truth[[f.YAW, f.PITCH, f.ROLL]])
    matted = portrait.matte is not None
    new_view = matted and yaw < 62 and max(pitch, tilt) < 35 and rng.random() < shares.new_view
    if back := _faces_camera(portrait) and rng.random() < shares.back:
        portrait, new_view = from_behind(portrait, _cut(backdrop, rng, True), rng), True
    elif new_view:
        portrait = turned(portrait, rng)
    truth = portrait.truth.copy()
    has_face = not np.isnan(truth[f.YAW])
    # Nearly all turned heads were photographed before a plain wall, which a forest would learn.
    swap = new_view or (matted and rng.random() < (0.93 if yaw > 35 else shares.backdrop))
    image = _staged(portrait, backdrop, swap, rng)
    if rng.random() < shares.neighbour * (3 if back else 1):  # in front, beside, or behind
        if back and _faces_camera(neighbour):
            neighbour = from_behind(neighbour, _cut(backdrop, rng, True), rng)
        bearing = rng.uniform(0, 2 * np.pi if matted else np.pi)
        shift = (
            FACE_PX * rng.uniform(1.15, 1.7) * np.array([np.cos(bearing), 1.3 * np.sin(bearing)])
        )
        matrix = np.c_[np.eye(2), shift]
        alpha = warp(_matte(neighbour), matrix, SIDE, cv2.BORDER_CONSTANT)
        if matted and shift[1] < 0.3 * FACE_PX:
            alpha *= 1 - _matte(portrait)
        image = blend(warp(neighbour.image, matrix, SIDE, cv2.BORDER_REPLICATE), image, alpha)
    if has_face and not new_view and rng.random() < shares.turn:
        image = turn(image, truth, rng)
    if has_face and rng.random() < shares.cover:
        image = image.copy()
        cover(image, truth, _cut(backdrop, rng), rng)
    if rng.random() < shares.shadow:
        image = cv2.multiply(image, _shadow(truth, rng), dtype=cv2.CV_8U)
    elif rng.random() < 0.2:  # soft light from one side
        slope = rng.normal(0, 0.35, 2) / FACE_PX
        light = np.exp(np.clip(slope[0] * (_x - SIDE / 2) + slope[1] * (_y - SIDE / 2), -0.6, 0.4))
        image = cv2.multiply(image, _enlarged(light), dtype=cv2.CV_8U)
    # Dim photos, shadows and a low exposure together would leave nothing to learn from.
    highlights = np.sort(image[SIDE // 2 - 20 : SIDE // 2 + 20 : 3, 60:-60:3], None)[-20]
    if has_face and highlights < 100 and rng.random() < 0.8:
        image = cv2.convertScaleAbs(image, alpha=100 / max(float(highlights), 40))

    largest = float(np.clip(1.05 * portrait.native_px, SMALLEST_FACE_PX, LARGEST_FACE_PX))
    # Mostly small, as the false heads are, or a forest learns that whatever is blurred is no head.
    face_px = SMALLEST_FACE_PX * (largest / SMALLEST_FACE_PX) ** rng.random() ** 1.15
    side = round(SIDE * face_px / FACE_PX)
    # In profile, a nod is a roll of the picture.
    usual = 7 + 9 * np.sin(np.radians(truth[f.YAW])) ** 2 if has_face else 9
    roll = np.radians(rng.normal(0, 25 if has_face and rng.random() < 0.12 else usual))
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
    truth = moved(truth, matrix)
    if rng.random() < shares.cut_off:
        cut_off(tile, truth, rng)
    return tile, truth, new_view
