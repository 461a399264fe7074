"""Heads on stacks of tiles: running stages on them, and turning them into feature matrices."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from edgevision import _core
from edgevision.training.recipe import Jitter
from edgevision.vision import fields as f
from edgevision.vision.model import Stage

BLOCK = 512  # samples that stay together when several sets of examples are shuffled into one
THREADS = min(os.cpu_count() or 1, 8)

Job = TypeVar("Job")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Job], Result], jobs: Iterable[Job], most: int = THREADS
) -> list[Result]:
    with ThreadPoolExecutor(min(most, THREADS)) as pool:
        return list(pool.map(work, jobs))


@dataclass
class Examples:
    images: np.ndarray
    image_of: np.ndarray  # int32
    heads: np.ndarray  # as the stages so far left them
    truth: np.ndarray
    weights: np.ndarray
    patch_of: np.ndarray  # int32

    @classmethod
    def of(cls, images: np.ndarray, heads: np.ndarray, truth: np.ndarray) -> "Examples":
        count = len(heads)
        index, ones = np.arange(count, dtype=np.int32), np.ones(count, np.float32)
        return cls(images, index, heads, truth, ones, np.zeros(count, np.int32))

    def __len__(self) -> int:
        return len(self.heads)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        columns = (self.image_of, self.heads, self.truth, self.weights, self.patch_of)
        return Examples(self.images, *(column[rows] for column in columns))

    def blocks(self, size: int = BLOCK) -> list["Examples"]:
        return [self[start : start + size] for start in range(0, len(self), size)]

    def after(self, stages: Sequence[Stage]) -> "Examples":
        result = replace(self, heads=self.heads.copy())

        def run(block: Examples) -> None:
            reader = _core.Reader()
            reader.show_stack(self.images)
            reader.run([stage.core for stage in stages], block.heads, block.image_of)

        in_parallel(run, result.blocks(4096))
        return result

    def jittered(self, jitter: Jitter, rng: np.random.Generator) -> "Examples":
        """Mostly by less than `jitter`, and now and then by much more."""
        heads, count = self.heads.copy(), len(self)
        strength = rng.choice([0.5, 1, 2.5], (count, 1), p=[0.45, 0.45, 0.1])
        noise = strength * rng.standard_normal((count, 6))
        size = np.where(
            np.isnan(heads[:, f.FACE_SIZE]), heads[:, f.HEAD_SIZE], heads[:, f.FACE_SIZE]
        )
        heads[:, f.POINTS] += np.tile(jitter.place * size[:, None] * noise[:, :2], f.YAW // 2)
        heads[:, f.SIZES] *= np.exp(jitter.size * noise[:, 2:3])
        heads[:, f.ROLL] += jitter.roll * noise[:, 3]
        heads[:, f.YAW : f.PITCH + 1] += jitter.pose * noise[:, 4:]
        return replace(self, heads=heads)


def shuffled_blocks(parts: Sequence[Examples], rng: np.random.Generator) -> list[Examples]:
    blocks = [block for part in parts for block in part.blocks()]
    return [blocks[index] for index in rng.permutation(len(blocks))]


def features_of(stage: Stage, blocks: Sequence[Examples]) -> np.ndarray:
    ends = np.cumsum([len(block) for block in blocks])
    matrix = np.empty((stage.core.features, ends[-1]), np.uint8)

    def fill(indices: np.ndarray) -> None:
        reader = _core.Reader()
        for index in indices:
            block, end = blocks[index], ends[index]
            reader.show_stack(block.images)
            out = matrix[:, end - len(block) : end]
            reader.sample(stage.core, block.heads, block.image_of, block.patch_of, out)

    in_parallel(fill, np.array_split(np.arange(len(blocks)), THREADS))
    return matrix


def misplacement(heads: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distance in head sizes, and the size's error as a logarithm."""
    size = truth[..., f.HEAD_SIZE]
    distance = np.linalg.norm(heads[..., f.HEAD] - truth[..., f.HEAD], axis=-1) / size
    return distance, np.abs(np.log(heads[..., f.HEAD_SIZE] / size))
