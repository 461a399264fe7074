"""A head and neck as a cloud of points, to lay a photo on and look at from elsewhere.

Lengths are millimetres from between the ears, at the height of the eyes: x to the right, y down,
and z the way the face points. Proportions are an average adult's, varied at random.
"""

from dataclasses import dataclass

import cv2
import numpy as np

# Where the labelling model puts the eyes, nose and mouth, from its points on turned heads.
LANDMARKS = np.array([(0, 0, 80), (0, 37, 112), (0, 69, 82)], np.float32)
NECK = np.array([0, 140, -22], np.float32)
CROWN_Y, LOWEST_Y = -116, 175

# Slices: height, half width, front, back, and how square the front is (2 is an ellipse).
_SLICES = np.array(
    [
        (CROWN_Y, 2, -10, -14, 2),
        (-113, 20, 14, -38, 2),
        (-105, 39, 39, -60, 2),
        (-90, 57, 62, -80, 2.1),
        (-70, 69, 77, -94, 2.2),
        (-45, 76, 86, -102, 2.3),
        (-18, 77, 90, -103, 2.4),
        (0, 75, 83, -98, 2.7),
        (25, 73, 86, -88, 2.4),
        (50, 69, 90, -74, 2.0),
        (70, 64, 91, -68, 1.8),
        (90, 59, 85, -67, 1.6),
        (106, 56, 86, -69, 1.35),
        (115, 55, 77, -71, 1.3),
        (121, 54, 46, -72, 1.7),
        (132, 54, 32, -75, 2),
        (LOWEST_Y, 60, 28, -90, 2),
    ]
)
_NOSE = np.array([(-14, 0, 9), (0, 6, 8), (30, 23, 11), (38, 24, 14), (45, 14, 15), (50, 0, 15)])
_HAIRLINE = np.array([(-200, 75), (-45, 68), (-15, -5), (18, -8), (24, 12), (50, -35), (72, -66)])


@dataclass
class Bust:
    points: np.ndarray  # (3, n)
    hair_to: float  # how far down the hair hangs at the back

    def hairy(self, x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
        """From 0 on skin to 1 on hair."""
        hairline = np.interp(z, *_HAIRLINE.T).astype(np.float32)
        hanging = np.minimum(self.hair_to - y, 22 - z) if self.hair_to > 80 else -100
        return np.clip(0.5 + np.maximum(hairline - y, hanging) / 14, 0, 1)


def _smooth(values: np.ndarray, spread: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (1, 0), 0, sigmaY=spread, borderType=cv2.BORDER_REPLICATE)


def _ears() -> np.ndarray:
    around, out = np.meshgrid(np.linspace(0, 2 * np.pi, 70), np.linspace(0, 1, 14))
    y, z = 30 * out * np.sin(around), 16 * out * np.cos(around)
    ear = np.array([79 - 0.45 * z - 0.12 * y, 17 + y, z + 0.2 * y - 6]).reshape(3, -1)
    return np.c_[ear, ear * [[-1], [1], [1]]]


def make_bust(hair: float, long_hair: bool, rng: np.random.Generator) -> Bust:
    """`hair` is its thickness on the crown."""
    fine = np.arange(CROWN_Y, LOWEST_Y, 0.25)
    slices = np.array([np.interp(fine, _SLICES[:, 0], column) for column in _SLICES.T]).T
    slices[40:] = _smooth(slices, 10)[40:]
    # Equal steps along the outline, so that the crown and the chin's underside have no holes.
    along = np.cumsum(np.abs(np.gradient(slices[:, :4], axis=0)).max(1))
    slices = slices[np.searchsorted(along, np.arange(0, along[-1], 2.2))]
    y, half, front, back, square = slices.T[..., None]
    angle = np.linspace(-np.pi, np.pi, 250)
    sin, cos = np.sin(angle), np.cos(angle)
    power = np.where(cos > 0, square, 2.2)
    radius = (abs(sin) ** power + abs(cos) ** power) ** (-1 / power)
    middle = np.minimum((front + back) / 2, 0)
    x = half * radius * sin * rng.normal(1, 0.03)
    z = middle + radius * cos * np.where(cos > 0, front - middle, middle - back)
    y = y + 0 * x

    def bump(across: float, down: float, width: float, height: float) -> np.ndarray:
        return (cos > 0) * np.exp(-(((abs(x) - across) / width) ** 2) - ((y - down) / height) ** 2)

    rise, width = (np.interp(y, _NOSE[:, 0], column) for column in _NOSE.T[1:])
    z += rng.uniform(0.65, 1.25) * rise * (cos > 0) * np.exp(-((x / width) ** 2))
    z += rng.uniform(2, 8) * (bump(0, 62, 20, 6) + 0.9 * bump(0, 75, 18, 6))  # lips
    z += rng.normal(0, 4) * bump(0, 103, 30, 16) - rng.uniform(3, 8) * bump(30, -1, 17, 12)

    bust = Bust(np.array([x, y, z]), rng.uniform(100, 190) if long_hair else 0)
    hairy = _smooth(bust.hairy(x, y, z), 4)
    lumps = cv2.resize(rng.normal(1, 0.3, (9, 12)), x.shape[::-1], interpolation=cv2.INTER_CUBIC)
    thickness = hair * np.interp(y, (-100, 0, 70), (1, 0.7, 0.7 if long_hair else 0.2)) * lumps
    if long_hair:
        thickness += np.interp(y, (-30, 70), (0, rng.uniform(12, 30)))
    outward = np.array([x, np.minimum(y + 30, 0), z + 10])
    points = bust.points + hairy * thickness * outward / np.linalg.norm(outward, axis=0)
    bust.points = np.c_[points.reshape(3, -1), _ears()].astype(np.float32)
    return bust
