"""The experiments' faces, each on a tile, with the place where a face detector would leave it."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from edgevision.training import datasets, portraits
from edgevision.training.examples import Examples
from edgevision.training.recipe import Jitter
from edgevision.vision import fields as f

SIDE, HEAD_PX = 256, 120  # of a tile, and of the head on it
DETECTOR = Jitter(
    place=0.03, size=0.03
)  # the ellipses come from the same boxes: do not give it away
FOLDS = 4


@dataclass
class Faces:
    examples: Examples  # one for each face; `heads` know only a place and a size
    rows: list[datasets.Row]
    photo_px: np.ndarray  # of the photo, in one of the tile's

    def labels(self, name: str) -> np.ndarray:
        return np.array([float(row[name]) for row in self.rows])


def _boxed(row: datasets.Row) -> np.ndarray:
    """A head around the face's box. It takes nothing from the pose."""
    prefix = "model_" if row["model_x"] else ""
    x, y, w, h = datasets.numbers(row, *(prefix + name for name in "xywh"))
    side = 0.866 * h
    centre = np.array([[x + w / 2, y + h / 2 - 0.14 * side]])
    return f.placed(centre, np.array([f.HEAD_PER_FACE * side]))[0]


def load_faces(data: Path, sources: dict[str, int]) -> Faces:
    """`sources` takes one face in so many from each set."""
    photos = [
        (data / source / row["file"], row)
        for source, step in sources.items()
        for row in datasets.read_rows(data / source / "labels.csv")[::step]
        if row["model_x"] or row.get("x")
    ]
    images = np.empty((len(photos), SIDE, SIDE), np.uint8)
    heads, truth, scales = f.blank(len(photos)), f.blank(len(photos)), np.empty(len(photos))
    for index, (path, row) in enumerate(photos):
        image, head = portraits.read_photo(path), _boxed(row)
        scale = scales[index] = HEAD_PX / float(head[f.HEAD_SIZE])
        first = min(scale, 1)
        image = cv2.resize(image, None, fx=first, fy=first, interpolation=cv2.INTER_AREA)
        shift = SIDE / 2 - scale * head[f.HEAD]
        rest = np.c_[np.eye(2) * scale / first, shift]
        images[index] = portraits.warp(image, rest, SIDE, cv2.BORDER_REPLICATE)
        matrix = np.c_[np.eye(2) * scale, shift]
        heads[index] = portraits.moved(head, matrix)
        if row["model_x"]:
            truth[index] = portraits.moved(datasets.face_truth(row), matrix)
    return Faces(Examples.of(images, heads, truth), [row for _, row in photos], 1 / scales)


def detected(examples: Examples, seed: int = 0) -> Examples:
    return examples.jittered(DETECTOR, np.random.default_rng(seed))


def multiplied(examples: Examples, copies: int) -> Examples:
    """Each face `copies` times, half of them mirrored, and each detected a little differently."""
    if copies == 1:
        return detected(examples, 1)
    images, mirror = examples.images[examples.image_of], np.array([[-1.0, 0, SIDE], [0, 1, 0]])
    heads, truth = (
        np.r_[rows, [portraits.moved(row, mirror) for row in rows]]
        for rows in (examples.heads, examples.truth)
    )
    both = Examples.of(np.r_[images, images[..., ::-1]], heads, truth)
    return detected(both[np.arange(copies * len(examples)) % len(both)], 1)


def with_truth(examples: Examples, **fields: np.ndarray) -> Examples:
    truth = examples.truth.copy()
    for name, values in fields.items():
        truth[:, f.COLUMN[name]] = values
    return replace(examples, truth=truth)


def folds_of(groups: np.ndarray) -> np.ndarray:
    """A fold for each face, at random, but the same for all faces of one group."""
    names, group_of = np.unique(groups, return_inverse=True)
    return np.random.default_rng(0).permutation(len(names))[group_of] % FOLDS
