"""Finds what the stages so far take for heads in photos, and cuts it into tiles."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from tqdm import tqdm

from edgevision import _core
from edgevision.training import augment
from edgevision.training.datasets import Photo
from edgevision.training.examples import Examples, in_parallel
from edgevision.training.portraits import blend, read_photo
from edgevision.vision import fields as f
from edgevision.vision.evidence import SMALLEST_HEAD_PX
from edgevision.vision.model import Stage

LARGEST_ON_TILE_PX = 52
PHOTOS_AT_ONCE = 200
HARD_ODDS = -3  # a false head above these is worth learning from


def _variant(
    image: np.ndarray, known: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """The photo turned, scaled and exposed anew, so that each pass sees new things."""
    height, width = image.shape
    angle = rng.normal(0, 7) + rng.choice([0, 0, 0, 90, 180, 270])
    scale = np.exp(rng.uniform(-0.15, 0.35))
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, scale)
    matrix[0] *= rng.choice((-1, 1)) * np.exp(rng.normal(0, 0.1))
    size = np.abs(matrix[:, :2]) @ (width, height) * 0.9
    matrix[:, 2] = size / 2 - matrix[:, :2] @ (width / 2, height / 2)
    image = cv2.warpAffine(image, matrix, size.astype(int).tolist(), flags=cv2.INTER_CUBIC)
    known = np.c_[known[:, :2] @ matrix[:, :2].T + matrix[:, 2], known[:, 2] * scale]
    if rng.random() < 0.2:  # set beside another part of itself, as heads are set before backdrops
        shapes = cv2.resize(
            rng.normal(0, 9, (12, 12)).astype(np.float32),
            image.shape[::-1],
            interpolation=cv2.INTER_CUBIC,
        )
        image = blend(image, cv2.flip(image, -1), np.clip(shapes + 5, 0, 1))
        known = np.r_[known, np.c_[size - known[:, :2], known[:, 2]]]
    if rng.random() < 0.12:
        image = cv2.bitwise_not(image)
    return augment.degrade(image, rng), known


def _not_heads(rows: np.ndarray, known: np.ndarray) -> np.ndarray:
    size = rows[:, None, f.HEAD_SIZE]
    distance = np.linalg.norm(rows[:, None, f.HEAD] - known[:, :2], axis=2)
    on_head = distance < 0.6 * np.maximum(size, known[:, 2])
    return ~(on_head & (size > 0.45 * known[:, 2]) & (size < 2.2 * known[:, 2])).any(1)


def _cut_tiles(image: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whole pixels of the level that the core would read. Moves `rows` onto their tiles."""
    levels, tiles = [image], np.empty((len(rows), augment.TILE, augment.TILE), np.uint8)
    for tile, row in zip(tiles, rows, strict=True):
        level = max(0, int(np.ceil(np.log2(row[f.HEAD_SIZE] / LARGEST_ON_TILE_PX))))
        while len(levels) <= level:
            even = levels[-1][: levels[-1].shape[0] // 2 * 2, : levels[-1].shape[1] // 2 * 2]
            levels.append(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        centre = np.rint(row[f.HEAD] / 2**level)
        tile[:] = cv2.getRectSubPix(levels[level], tile.shape, (centre - 0.5).tolist())
        row[f.POINTS] = row[f.POINTS] / 2**level + np.tile(augment.TILE / 2 - centre, f.YAW // 2)
        row[f.SIZES] /= 2**level
    return tiles


class Miner:
    def __init__(self, photos: Sequence[Photo]) -> None:
        self.images = [read_photo(photo.path) for photo in photos]
        self.known = [np.reshape(photo.heads, (-1, 3)) for photo in photos]

    def _proposals(
        self, image: np.ndarray, stages: Sequence[Stage], share: float, rng: np.random.Generator
    ) -> np.ndarray:
        size = np.array(image.shape[::-1])
        if not stages:
            sizes = SMALLEST_HEAD_PX * np.minimum(1 / np.sqrt(1 - rng.random(100)), 4)
            return f.placed(rng.random((100, 2)) * size, sizes)
        corner = rng.random(2) * size * (1 - share**0.5)
        window = np.r_[corner, corner + size * share**0.5, SMALLEST_HEAD_PX, size.min() * 0.7]
        reader = _core.Reader()
        reader.show(image)
        found = reader.scan(stages[0].core, window[None].astype(np.float32))
        rows = f.placed(found[:, :2], found[:, 2])
        for stage in stages[1:]:
            reader.run([stage.core], rows)
            rows = rows[~(rows[:, f.HEAD_ODDS] < HARD_ODDS)]
        return rows[_core.best_apart(rows, 0.15, 1.25)] if stages[1:] else rows

    def mine(
        self,
        stages: Sequence[Stage],
        wanted: int,
        passes: int,
        rng: np.random.Generator,
        keep: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Examples:
        """Up to `wanted` false heads that pass `keep`, spread over all photos."""
        order = np.concatenate([rng.permutation(len(self.images)) for _ in range(passes)])
        seed, each = int(rng.integers(1 << 32)), wanted / len(order)
        share = 0.05  # of each photo that is scanned; it follows the yield

        def visit(turn: int) -> tuple[np.ndarray, np.ndarray, int]:
            own = np.random.default_rng([seed, turn])
            image, known = _variant(self.images[order[turn]], self.known[order[turn]], own)
            rows = self._proposals(image, stages, share, own)
            rows = rows[_not_heads(rows, known) & (keep(rows) if keep else True)]
            kept = own.permutation(rows)[: int((6 if stages else 1) * each + 4)]
            return _cut_tiles(image, kept), kept, len(rows)

        images = np.empty((wanted, augment.TILE, augment.TILE), np.uint8)
        heads, count = f.blank(wanted), 0
        batches = np.array_split(np.arange(len(order)), max(4, len(order) // PHOTOS_AT_ONCE))
        for turns in tqdm(batches, "mining", leave=False):
            tiles, rows, yields = zip(*in_parallel(visit, turns.tolist()), strict=True)
            room = round((wanted - count) * len(turns) / (len(order) - turns[0]))
            chosen = rng.permutation(sum(map(len, rows)))[:room]
            images[count:][: len(chosen)] = np.concatenate(tiles)[chosen]
            heads[count:][: len(chosen)] = np.concatenate(rows)[chosen]
            count += len(chosen)
            share = min(1.0, share * 1.5 * max(room, 1) / max(sum(yields), 1))
        truth = f.blank(count)
        truth[:, [f.HEAD_ODDS, f.FACE_ODDS]] = 0
        return Examples.of(images, heads[:count], truth)[rng.permutation(count)]
