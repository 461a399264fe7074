"""Each training head cut out at one scale, and tightly cropped faces set into other heads."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from edgevision.errors import UserError
from edgevision.training.datasets import Head
from edgevision.vision import fields as f

SIDE = 160  # pixels
FACE_PX = 48
CENTRE = np.array([SIDE / 2, SIDE / 2])
HOSTS = 12  # of like pose, for each tight crop


@dataclass
class Portrait:
    """The face is centred, or the head where there is no face."""

    image: np.ndarray
    truth: np.ndarray
    photo: tuple[int, int, int, int]  # left, top, right and bottom of what the photo covers
    native_px: float  # the face's size in its photo
    matte: np.ndarray | None = None  # 255 on the person and 0 around them


def moved(truth: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The truth after a 2x3 similarity, which may mirror."""
    linear, out = matrix[:, :2], truth.copy()
    determinant = linear[0, 0] * linear[1, 1] - linear[0, 1] * linear[1, 0]
    scale = abs(determinant) ** 0.5
    out[f.POINTS] = (truth[f.POINTS].reshape(-1, 2) @ linear.T + matrix[:, 2]).ravel()
    out[f.SIZES] *= scale
    yaw, pitch, roll = np.radians(truth[[f.YAW, f.PITCH, f.ROLL]])
    right, down = linear @ (np.sin(yaw) * np.cos(pitch), -np.sin(pitch)) / scale
    axis = linear @ (np.sin(roll), -np.cos(roll))
    out[f.YAW] = np.degrees(np.arctan2(right, np.cos(yaw) * np.cos(pitch)))
    out[f.PITCH] = np.degrees(np.arcsin(min(max(-down, -1), 1)))
    out[f.ROLL] = np.degrees(np.arctan2(axis[0], -axis[1]))
    return out


def warp(image: np.ndarray, matrix: np.ndarray, side: int, border: int) -> np.ndarray:
    """Our coordinates start at a pixel's corner, and OpenCV's at its centre."""
    centred = matrix.copy()
    centred[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2
    return cv2.warpAffine(image, centred, (side, side), borderMode=border)


def blend(front: np.ndarray, back: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return cv2.blendLinear(front, back, alpha, 1 - alpha)


@lru_cache(maxsize=2)
def read_photo(path: Path, colour: bool = False) -> np.ndarray:
    image = cv2.imread(str(path), cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
    if image is None:
        raise UserError(f"{path}: cannot be read as an image")
    return image


def cut_portrait(head: Head, colour: bool = False) -> Portrait:
    image, truth = read_photo(head.path, colour), head.truth
    faceless = np.isnan(truth[f.FACE_SIZE])
    native_px = truth[f.HEAD_SIZE] / f.HEAD_PER_FACE if faceless else truth[f.FACE_SIZE]
    scale = float(FACE_PX / native_px)
    shift = CENTRE - scale * truth[f.HEAD if faceless else f.FACE]
    height, width = image.shape[:2]
    first = min(scale, 1.0) if scale < 0.9 else 1.0
    if first < 1:
        image = cv2.resize(image, None, fx=first, fy=first, interpolation=cv2.INTER_AREA)
    image = warp(image, np.c_[np.eye(2) * scale / first, shift], SIDE, cv2.BORDER_REPLICATE)
    corners = np.r_[shift, shift + scale * np.array([width, height])]
    left, top, right, bottom = np.clip(np.rint(corners), 0, SIDE).astype(int).tolist()
    truth = moved(truth, np.c_[np.eye(2) * scale, shift])
    matte = None
    if head.outline is not None:
        corners = (16 * (scale * head.outline + shift - 0.5)).astype(np.int32)
        matte = cv2.fillPoly(np.zeros((SIDE, SIDE), np.uint8), [corners], (255,), shift=4)
        matte = cv2.convertScaleAbs(np.maximum(cv2.blur(matte, (3, 3)), 85) - 85, alpha=1.5)
    return Portrait(image, truth, (left, top, right, bottom), float(native_px), matte)


def mirrored(portrait: Portrait) -> Portrait:
    left, top, right, bottom = portrait.photo
    truth = moved(portrait.truth, np.array([[-1.0, 0, SIDE], [0, 1, 0]]))
    photo = (SIDE - right, top, SIDE - left, bottom)
    matte = None if portrait.matte is None else cv2.flip(portrait.matte, 1)
    return Portrait(cv2.flip(portrait.image, 1), truth, photo, portrait.native_px, matte)


def like_hosts(guests: np.ndarray, hosts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each guest's truth, the indices of HOSTS hosts of about its pose; ~index if mirrored."""
    pose = [f.YAW, f.PITCH, f.ROLL]
    offered = np.r_[hosts[:, pose], hosts[:, pose] * [-1, 1, -1]].astype(np.float32)
    chosen = []
    for part in np.array_split(guests[:, pose], max(1, len(guests) // 500)):
        wanted = part + rng.normal(0, 2, part.shape).astype(np.float32)
        distance = (offered**2).sum(1) - 2 * wanted @ offered.T
        chosen.append(np.sort(np.argpartition(distance, HOSTS)[:, :HOSTS]))
    index = np.concatenate(chosen)
    return np.where(index < len(hosts), index, ~(index - len(hosts)))


def set_into(guest: Portrait, host: Portrait) -> Portrait:
    """The guest's face with the host's hair and shoulders, so that no forest learns its edge."""
    left, top, right, bottom = guest.photo
    middle = np.s_[SIDE // 2 - 10 : SIDE // 2 + 14, SIDE // 2 - 12 : SIDE // 2 + 12]
    ratio = (guest.image[middle].mean() + 8) / (host.image[middle].mean() + 8)
    image = cv2.convertScaleAbs(host.image, alpha=float(np.clip(ratio, 0.3, 1.4)))
    window = np.s_[max(top - 3, 0) : bottom + 3, max(left - 3, 0) : right + 3]
    alpha = _feather(*image[window].shape[:2])
    image[window] = blend(guest.image[window], image[window], alpha)
    matte = None if host.matte is None else host.matte.copy()
    if matte is not None:
        matte[window] = np.maximum(matte[window], 255 * alpha)
    return Portrait(image, guest.truth, host.photo, guest.native_px, matte)


@lru_cache(maxsize=1024)
def _feather(height: int, width: int) -> np.ndarray:
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    return np.clip((1.02 - (x**4 + y**4) ** 0.25) / 0.2, 0, 1).astype(np.float32)


class Gallery:
    """The heads of one side of the split, so that no held-out hair or shoulders reach training."""

    def __init__(self, heads: list[Head]) -> None:
        self.sources = np.array([head.source for head in heads])
        self.portraits = [cut_portrait(head) for head in tqdm(heads, "portraits", leave=False)]
        self.truth = np.array([portrait.truth for portrait in self.portraits])
        self.native_px = np.array([portrait.native_px for portrait in self.portraits])
        whole = (self.sources != "fairface") & ~np.isnan(self.truth[:, f.YAW])
        self.hosts = np.flatnonzero(whole & (self.native_px >= 30))
        rng = np.random.default_rng(0)
        self._like = like_hosts(np.nan_to_num(self.truth), self.truth[self.hosts], rng)

    def whole(self, index: int, rng: np.random.Generator) -> Portrait:
        if self.sources[index] != "fairface":
            return self.portraits[index]
        choice = self._like[index, rng.integers(HOSTS)]
        host = self.portraits[self.hosts[max(choice, ~choice)]]
        return set_into(self.portraits[index], mirrored(host) if choice < 0 else host)
