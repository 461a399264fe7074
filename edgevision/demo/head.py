"""Draws one head at any pose: average faces on a simple solid, with drawn hair.

The head's own axes are its right as we see it, up and forward, in face sizes from the middle of
the eyes and the mouth. The view's axes are the picture's right, up, and toward the camera.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edgevision.demo import atlas

SPRITE_PX = 160
ORIGIN = np.array([80.0, 86.0])  # where the head's origin is in a sprite

Ellipsoid = tuple[tuple[float, float, float], tuple[float, float, float]]  # centre and radii
SKULL: Ellipsoid = ((0, 0.3, -0.52), (0.47, 0.52, 0.58))
JAW: Ellipsoid = ((0, -0.03, -0.32), (0.44, 0.53, 0.43))
CHIN: Ellipsoid = ((0, -0.27, -0.15), (0.26, 0.28, 0.24))
NOSE_BRIDGE: Ellipsoid = ((0, 0.02, 0.04), (0.09, 0.15, 0.15))
NECK: Ellipsoid = ((0, -0.45, -0.5), (0.26, 0.6, 0.26))
NECK_SHADE = 0.8
HAIR_CAP: Ellipsoid = ((0, 0.34, -0.57), (0.53, 0.59, 0.62))
LONG_HAIR: Ellipsoid = ((0, -0.08, -0.68), (0.6, 0.76, 0.46))
LIGHT = np.array([-0.3, 0.7, 0.65], np.float32)

_x, _y = np.meshgrid(*((np.arange(SPRITE_PX) + 0.5 - o) / atlas.FACE_PX for o in ORIGIN))
_VIEW = np.dstack([_x, -_y, 0 * _x]).astype(np.float32)
_STRANDS = np.random.default_rng(0).normal(0, 1, 256)


@dataclass(frozen=True)
class Appearance:
    look: int  # in the atlas
    hair: tuple[int, int, int]  # BGR
    long_hair: bool
    parting: float  # across the brow, in face sizes


def rotation(yaw: float, pitch: float) -> np.ndarray:
    """Rows: the axes of an upright head in the view."""
    yaw, pitch = np.radians([yaw, pitch])
    forward = np.array([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)])
    up = np.array([0, forward[2], -forward[1]]) / np.hypot(*forward[1:])
    return np.array([np.cross(up, forward), up, forward], np.float32)


def swing(yaw: float, pitch: float) -> np.ndarray:
    """How far right and down a face moves, as its head turns about the neck."""
    right, up = np.sin(np.radians([yaw, pitch]))
    return np.array([0.5 * right, -0.2 * up + 0.55 * up * up])


def skin_colour(look: int) -> np.ndarray:
    middle = np.s_[atlas.TILE_PX // 2 - 8 : atlas.TILE_PX // 2 + 8]
    return atlas.load()[look, 0, -1, 0, middle, middle].mean((0, 1))


def _cast(solid: Ellipsoid, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By pixel: how much of it the solid covers, and how near the solid's surface is."""
    centre, radii = np.array(solid, np.float32)
    start, along = _VIEW @ (axes.T / radii) - centre / radii, axes[:, 2] / radii
    nearest = start @ (-along / (along @ along))
    inside = 1 - np.einsum("yxk,yxk->yx", start, start) + nearest**2 * (along @ along)
    cover = np.clip(0.5 + inside * (0.4 * atlas.FACE_PX * radii.min()), 0, 1)
    return cover, nearest + np.sqrt(np.maximum(inside, 0) / (along @ along))


def _surface(depth: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The point of the head that each pixel shows."""
    return _VIEW @ axes.T + depth[..., None] * axes[:, 2]


def _neighbours(value: float, steps: tuple[int, ...]) -> list[tuple[int, float]]:
    place = float(np.interp(value, steps, range(len(steps))))
    pairs = [(int(place), 1 - place % 1), (int(place) + 1, place % 1)]
    return [(index, weight) for index, weight in pairs if weight]


def _face(look: int, smiling: bool, yaw: float, pitch: float, points: np.ndarray) -> np.ndarray:
    """The atlas's nearest poses, each turned the rest of the way, and blended."""
    face = np.zeros((SPRITE_PX, SPRITE_PX, 3), np.float32)
    side = -1 if yaw < 0 else 1
    for column, across in _neighbours(abs(yaw), atlas.YAWS):
        for row, down in _neighbours(pitch, atlas.PITCHES):
            axes = rotation(side * atlas.YAWS[column], atlas.PITCHES[row])
            to_tile = axes[:, :2] * np.array([side, -1], np.float32) * atlas.FACE_PX
            x, y = cv2.split(points @ to_tile + (atlas.TILE_PX - 1) / 2)
            tile = atlas.load()[look, int(smiling), row, column]
            turned = cv2.remap(tile, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            face += np.float32(across * down) * turned
    return face


def _hair_colour(who: Appearance, points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Strands run from the crown, and shine where they face the light."""
    outward = points - np.array(HAIR_CAP[0], np.float32)
    lit = np.clip(outward @ (axes @ LIGHT) / 0.62, 0, 1)
    around = np.arctan2(outward[..., 0] - who.parting * outward[..., 1], outward[..., 2] + 0.15)
    strands = _STRANDS[(around * 40).astype(int)].astype(np.float32)
    strands = cv2.GaussianBlur(strands, (0, 0), 0.7)
    shade = (0.6 + 0.55 * lit) * (1 + 0.11 * strands)
    shine = 26 * lit**8 * (1 + 0.6 * strands)
    return shade[..., None] * np.array(who.hair, np.float32) + shine[..., None]


def _above_hairline(who: Appearance, points: np.ndarray) -> np.ndarray:
    """How far into the hair each point is."""
    x, y, z = cv2.split(points)
    if who.long_hair:
        aside = abs(x - who.parting)
        return np.maximum(y - (0.7 - 0.35 * aside - 1.2 * aside * abs(x)), -0.36 - z)
    brow = 0.63 + who.parting * x - 0.25 * x * x + 0.008 * np.sin(40 * x)
    temple = np.interp(z, [-0.8, -0.55, -0.36, -0.26], [-0.1, 0.16, 0.18, 0.6])
    return y - np.minimum(brow, temple.astype(np.float32))


@lru_cache(maxsize=1024)
def draw_head(who: Appearance, yaw: int, pitch: int, smiling: bool) -> np.ndarray:
    """A BGRA sprite whose colours are already multiplied by its alpha."""
    axes = rotation(yaw, pitch)
    covers, depths = np.swapaxes([_cast(s, axes) for s in (SKULL, JAW, CHIN, NOSE_BRIDGE)], 0, 1)
    skin, depth = covers.max(0), np.where(covers > 0, depths, depths[1] - 0.05).max(0)
    depth = cv2.GaussianBlur(depth, (0, 0), 2)
    cap, cap_depth = _cast(HAIR_CAP, axes)
    on_cap = _surface(cap_depth, axes)
    hair, into_hair = _hair_colour(who, on_cap, axes), _above_hairline(who, on_cap)
    in_front = cap * np.maximum(np.clip(1 + (cap_depth - depth) * 12, 0, 1), 1 - skin)
    shadow = 1 - 0.25 * in_front * np.clip(1 + into_hair / 0.08, 0, 1)
    face = _face(who.look, smiling, yaw, pitch, _surface(depth, axes)) * shadow[..., None]
    behind = np.maximum(cap, _cast(LONG_HAIR, axes)[0]) if who.long_hair else cap
    above_collar = _VIEW[..., 1] + 0.82 - float(swing(yaw, pitch)[1])
    neck = _cast(NECK, rotation(yaw, 0))[0] * np.clip(above_collar * 10, 0, 1)
    neck_shade = NECK_SHADE * (1 - 0.4 * np.clip(above_collar * 3, 0, 1))  # under the chin
    sprite, alpha = np.zeros_like(face), np.zeros_like(skin)
    for colour, cover in (
        (hair * 0.8, behind),
        ((neck_shade[..., None] * skin_colour(who.look)).astype(np.float32), neck),
        (face, skin),
        (hair, in_front * np.clip(0.5 + into_hair * 22, 0, 1)),
    ):
        sprite = cv2.blendLinear(colour, sprite, cover, 1 - cover)
        alpha += cover * (255 - alpha)
    return cv2.convertScaleAbs(cv2.merge([sprite, alpha]))
