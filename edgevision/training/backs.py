"""A seated person from behind, which the sets hardly show: a real outline, painted in.

The portrait gives the shape of the head, the ears and the edge of the hair. The face is painted
over with hair and a nape, and the clothes come from another photo. Lengths are a portrait's pixels.
"""

import cv2
import numpy as np

from edgevision.training.portraits import SIDE, Portrait, moved, warp
from edgevision.vision import fields as f

_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) + 0.5


def _noise(across: int, down: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth, with about this many bumps each way."""
    bumps = rng.standard_normal((down, across), np.float32)
    return cv2.resize(bumps, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _inside(depth: np.ndarray, softness: float = 1.5) -> np.ndarray:
    return np.clip(0.5 + depth / softness, 0, 1)


def _over(back: np.ndarray, front: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return back + alpha * (front - back)


def _hair(x: np.ndarray, y: np.ndarray, grey: float, rng: np.random.Generator) -> np.ndarray:
    """A ball in the light, with strands from a whorl and a ring of gloss round it."""
    toward = np.sqrt(np.maximum(1 - (x / 36) ** 2 - (np.minimum(y, 20) / 44) ** 2, 0.02))
    lit = toward * rng.uniform(-0.1, 0.4) + x * rng.normal(0, 0.006)
    lit -= np.minimum(y, 30) * rng.normal(0.007, 0.006)
    x, y = x - rng.normal(0, 9), y + rng.uniform(5, 45)
    bearing, radius = np.arctan2(x, y), np.hypot(x, y)
    across, along = SIDE / 2 + 25 * bearing + 0.6 * _noise(7, 7, rng), radius
    strands = cv2.remap(_noise(90, 14, rng) + _noise(24, 8, rng), across, along, cv2.INTER_LINEAR)
    gloss = np.exp(-(((radius - rng.uniform(10, 35)) / rng.uniform(5, 14)) ** 2))
    gloss *= np.exp(-(((bearing - rng.normal(0, 1.5)) / 1.3) ** 2)) * rng.exponential(16)
    whorl = np.exp(-radius / 2.5) * rng.exponential(25)
    texture = rng.uniform(0.02, 0.16) * strands + rng.uniform(0, 0.12) * _noise(50, 40, rng)
    return (grey * (0.85 + lit) + gloss + whorl) * (1 + texture)


def _clothes(
    x: np.ndarray, y: np.ndarray, cloth: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """With folds, a collar or a hood, and the head's shadow. `y` is from the top of the collar."""
    if rng.random() < 0.3:
        return cloth
    grey = rng.uniform(170, 245) if rng.random() < 0.35 else rng.uniform(15, 170)
    pattern = (cloth - float(cloth.mean())) * rng.random() ** 2
    folds = 1 + rng.uniform(0.02, 0.12) * (_noise(6, 6, rng) + _noise(22, 12, rng))
    clothes = (grey + pattern) * folds
    if rng.random() < 0.6:
        half, drop = rng.uniform((19, 5), (36, 24)).tolist()
        collar = _inside((1 - np.hypot(x / half, y / drop)) * drop)
        own = grey * rng.uniform(0.75, 1.25) if rng.random() < 0.5 else rng.uniform(15, 240)
        clothes = _over(clothes, own * folds, collar) * (1 - 1.2 * collar * (1 - collar))
    return clothes * (1 - rng.uniform(0, 0.5) * np.exp(-((x / 25) ** 2) - (y / 9) ** 2))


def _hanging(x: np.ndarray, y: np.ndarray, half: float, rng: np.random.Generator) -> np.ndarray:
    """Where there is long hair, a ponytail or a bun; for most, nowhere."""
    kind, ragged = rng.random(), 1.5 * _noise(40, 8, rng)
    if kind < 0.25:
        length, sway = rng.uniform(32, 85), rng.normal(0, 0.12)
        share = np.clip(y / length, 0, 1)
        width = half * (1 + rng.normal(0, 0.25) * share) * np.sqrt(1 - share ** rng.uniform(3, 8))
        return _inside(np.minimum(width - abs(x - sway * y) + ragged, length - y), 3) * (y > -5)
    if kind < 0.45:
        root, (width, length) = rng.normal(0, 13), rng.uniform((6, 12), (13, 38)).tolist()
        x, y = x - root * (1 + y / 60), y - rng.uniform(-35, 10) - 0.8 * length
        return _inside((1 - np.hypot(x / width, y / length)) * width + ragged, 3)
    return np.zeros_like(x)


def from_behind(portrait: Portrait, cloth: np.ndarray, rng: np.random.Generator) -> Portrait:
    """The portrait must have a matte and be about upright. `cloth` is a piece of any photo."""
    assert portrait.matte is not None
    truth = portrait.truth.copy()
    truth[f.OF_FACE], truth[[f.FACE_SIZE, f.MOUTH_ODDS]], truth[f.FACE_ODDS] = np.nan, np.nan, 0
    wider = rng.uniform(0.98, 1.16)  # children's heads are rounder than these adults'
    matrix = np.diag([wider, 1 / wider]) ** 0.5
    matrix = np.c_[matrix, SIDE / 2 - matrix @ truth[f.HEAD]]
    photo, outline = (
        warp(image, matrix, SIDE, cv2.BORDER_REPLICATE).astype(np.float32)
        for image in (portrait.image, portrait.matte)
    )
    truth = moved(truth, matrix)
    x, y, middle = _X - SIDE / 2, _Y - SIDE / 2, SIDE // 2
    half = float(truth[f.HALF_WIDTH]) * wider**0.5
    skull = _inside((1 - np.hypot(x / (half - 3), (y + 4) / 32)) * half)
    head = np.maximum(outline / 255 * _inside(48 - np.hypot(x * 1.1, y * 0.8), 4), skull)

    own = float(np.quantile(photo[middle - 36 : middle - 28, middle - 14 : middle + 14], 0.3))
    grey = min(own, rng.uniform(8, 45)) if rng.random() < 0.65 else own
    skin = float(np.median(photo[middle : middle + 20, middle - 14 : middle + 14]))
    hair = _hair(x, y, grey, rng)
    rim = _inside(np.hypot(x / half, (y - 6) / 36) - 1, 0.2) * _inside(-y, 12) * rng.random()
    hair = _over(hair, np.minimum(photo * (grey + 4) / (own + 4), 2 * grey + 25), rim)

    # The nape moves aside as the head turns, and shows one ear and cheek.
    aside = float(np.clip(rng.normal(0, 8), -16, 16))
    nape = rng.uniform(14, 34) - rng.uniform(10, 28) * np.minimum(abs(x - aside) / half, 1.2) ** 2.5
    hairy = _inside(nape - y + 1.5 * _noise(30, 30, rng), rng.uniform(3, 14))
    neck = (
        skin * rng.uniform(0.5, 0.95) * (1 + x * rng.normal(0, 0.008) + 0.06 * _noise(14, 9, rng))
    )
    image = _over(_over(neck, photo, _inside(abs(x) - half + 6, 4) * 0.6), hair, hairy)

    collar = rng.uniform(17, 42)  # it is higher from behind, and more so when hunched
    bx, by = x - rng.normal(0, 5), y - collar
    by -= bx * rng.normal(0, 0.12)
    across = abs(bx) / rng.uniform(42, 66)
    shoulders = rng.uniform(-12, 2) + rng.uniform(6, 24) * across + 24 * across**6
    body = _inside(by - shoulders + _noise(14, 3, rng))
    neckline = rng.uniform(3, 14) * (1 - (bx / rng.uniform(17, 27)) ** 2) - 4
    head *= np.maximum(_inside(neckline - by), hairy * skull) * _inside(52 - y)
    head = np.maximum(head, _inside(15 - abs(bx)) * _inside(neckline - by) * (y > 0))
    image = _over(_clothes(bx, by, cloth.astype(np.float32), rng), image, head)

    hanging = _hanging(x, y, half, rng)
    image = _over(image, hair * rng.uniform(0.8, 1.15), hanging)
    matte = np.maximum(np.maximum(head, body), hanging)
    if rng.random() < 0.25:  # behind a chair's back, or an arm
        matte *= _inside(rng.uniform(20, 50) + x * rng.normal(0, 0.35) + 3 * _noise(6, 2, rng) - y)
    image = _over(hair, image, np.minimum(np.maximum(body, 1 - hairy) + head, 1))
    image, matte = np.clip(image, 0, 255).astype(np.uint8), cv2.convertScaleAbs(matte, alpha=255)
    return Portrait(image, truth, (0, 0, SIDE, SIDE), portrait.native_px, matte)
