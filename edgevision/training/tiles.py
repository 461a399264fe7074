"""The augmented heads that every stage learns from, rendered once and kept in the work folder."""

import multiprocessing
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from edgevision.training import augment, datasets, portraits
from edgevision.training.recipe import TileSettings
from edgevision.vision import fields as f

CHUNK = 2000  # tiles from one seed


@dataclass
class Tiles:
    images: np.ndarray  # (n, TILE, TILE), in random order
    truth: np.ndarray
    source: np.ndarray  # each tile's set, or "new_view"
    person: np.ndarray  # tiles of one head share a number


class Studio(portraits.Gallery):
    def __init__(self, heads: list[datasets.Head], backdrops: list[Path], settings: TileSettings):
        super().__init__(heads)
        self.settings, truth = settings, self.truth
        self.backdrops = [portraits.read_photo(path) for path in backdrops]
        # Turned faces are rare in photos, and common in a classroom.
        turn = np.nan_to_num(np.hypot(truth[:, f.YAW], 1.5 * (truth[:, f.PITCH] + 5)))
        chance = np.array([settings.sets[source] for source in self.sources])
        chance = (
            chance
            * (1 + settings.favour_turned * np.minimum(turn, 75) / 75)
            * (self.native_px >= 13)
        )
        chance[np.isnan(truth[:, f.YAW])] *= settings.favour_faceless
        self.chance = chance / chance.sum()

    def film(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        people, shares = rng.choice(len(self.chance), count, p=self.chance), self.settings.shares
        filmed = [
            augment.film(
                self.whole(person, rng),
                self.portraits[self.hosts[rng.integers(len(self.hosts))]],
                self.backdrops[rng.integers(len(self.backdrops))],
                shares,
                rng,
            )
            for person in people.tolist()
        ]
        images, truth, new_view = map(np.array, zip(*filmed, strict=True))
        return images, truth, people, new_view


_studio: Studio  # forked workers inherit it


def _film_chunk(job: tuple[int, list[int]]) -> tuple[np.ndarray, ...]:
    return _studio.film(job[0], np.random.default_rng(job[1]))


def load_tiles(data: Path, work: Path, settings: TileSettings, seed: int, held_out: bool) -> Tiles:
    global _studio
    stem = work / f"tiles-{settings.digest(seed)}-{'held-out' if held_out else 'training'}"
    if not stem.with_suffix(".npz").exists():
        cv2.setNumThreads(0)  # its thread pool does not survive a fork
        if held_out:  # only changes that leave the labels exact
            exact = replace(settings.shares, new_view=0, turn=0)
            settings = settings.model_copy(update={"shares": exact})
        heads = [head for head in datasets.load_heads(data) if head.held_out == held_out]
        photos = [photo for photo in datasets.load_photos(data) if photo.held_out == held_out]
        backdrops = [
            photo.path for photo in photos if photo.source in ("rooms", *datasets.SCENE_SETS)
        ]
        _studio = Studio(heads, backdrops, settings)
        count = settings.held_out if held_out else settings.count
        shape = (count, augment.TILE, augment.TILE)
        images = np.lib.format.open_memmap(stem.with_suffix(".npy"), "w+", np.uint8, shape)
        truth, person, new_view = f.blank(count), np.zeros(count, int), np.zeros(count, bool)
        starts = range(0, count, CHUNK)
        jobs = [(min(CHUNK, count - start), [seed, held_out, start]) for start in starts]
        with multiprocessing.get_context("fork").Pool() as pool:
            for start, chunk in zip(
                tqdm(starts, "tiles"), pool.imap(_film_chunk, jobs), strict=True
            ):
                part = slice(start, start + CHUNK)
                images[part], truth[part], person[part], new_view[part] = chunk
        source = np.where(new_view, "new_view", _studio.sources[person])
        np.savez(stem.with_suffix(".npz"), truth=truth, source=source, person=person)
        del _studio
    with np.load(stem.with_suffix(".npz")) as labels:
        return Tiles(np.asarray(np.load(stem.with_suffix(".npy"), mmap_mode="r")), **labels)
