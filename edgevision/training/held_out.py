"""The whole pipeline on photos that training never saw: for calibration and for `evaluate`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edgevision.training import datasets, portraits
from edgevision.training.examples import in_parallel, misplacement
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader
from edgevision.vision.model import Model
from edgevision.vision.search import search

SMALLEST_LABELLED_PX = 24  # narrower boxes count neither for nor against


@dataclass
class Faces:
    """A row for each face; `found` is blank where the search missed it."""

    heads: list[datasets.Head]
    truth: np.ndarray
    found: np.ndarray
    smile: np.ndarray  # as reported


class HeldOutFaces:
    def __init__(self, data: Path) -> None:
        self.heads = [head for head in datasets.portrait_heads(data) if head.held_out]
        gallery, rng = portraits.Gallery(self.heads), np.random.default_rng(0)
        self.portraits = [gallery.whole(index, rng) for index in range(len(self.heads))]

    def search(self, model: Model, face_px: float = portraits.FACE_PX) -> Faces:
        """Searches each portrait, scaled so that its face has this size."""
        side = round(portraits.SIDE * face_px / portraits.FACE_PX)
        matrix = np.eye(2, 3) * side / portraits.SIDE
        truth = np.array([portraits.moved(portrait.truth, matrix) for portrait in self.portraits])
        found = f.blank(len(truth))

        def search_some(indices: np.ndarray) -> None:
            reader = HeadReader(model)
            for index in indices:
                image = self.portraits[index].image
                reader.show(cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA))
                rows = search(reader)
                distance, size = misplacement(rows, truth[index])
                rows = rows[(distance < 0.5) & (size < 0.7)][:1]
                reader.read(rows)
                found[index : index + len(rows)] = rows

        in_parallel(search_some, np.array_split(np.arange(len(truth)), 8))
        return Faces(self.heads, truth, found, HeadReader(model).report(found).smile)


def search_scenes(
    model: Model, data: Path, least_odds: float, calibrating: bool = False
) -> tuple[np.ndarray, np.ndarray, int]:
    """In the held-out crowds and empty rooms: each head found, whether it is one, and how many are.

    Photos are searched as they are and mirrored. Heads that only the labelling model saw, and those
    in helmets, count neither for nor against. Calibrating adds large faces.
    """
    wanted = defaultdict(list)
    for row in datasets.read_rows(data / "hardhat" / "labels.csv"):
        if row["kind"] == "head" and float(row["w"]) >= SMALLEST_LABELLED_PX:
            wanted[data / "hardhat" / row["file"]].append(datasets.hardhat_head(row))
    for head in datasets.portrait_heads(data) if calibrating else ():
        wanted[head.path].append(head.truth)
    sources = ("hardhat", "rooms", *(datasets.FACE_SETS if calibrating else ()))
    photos = [p for p in datasets.load_photos(data) if p.held_out and p.source in sources]
    reader, outcomes, total = HeadReader(model), [], 0
    for photo in photos:
        image = portraits.read_photo(photo.path)
        known = np.reshape(photo.heads, (-1, 3))
        others = f.placed(known[:, :2], known[:, 2])
        for mirror in (False, True):
            reader.show(image[:, ::-1] if mirror else image)
            free = np.reshape(wanted[photo.path], (-1, len(f.COLUMN)))
            total += len(free)
            for row in search(reader, least_odds, calibrating):
                if mirror:
                    row[f.HEAD][0] = image.shape[1] - row[f.HEAD][0]
                distance, size = misplacement(row, free)
                if (hits := np.flatnonzero((distance < 0.6) & (size < 0.7))).size:
                    free = np.delete(free, hits[distance[hits].argmin()], axis=0)
                    outcomes.append((row, True))
                    continue
                distance, size = misplacement(row, others)
                if not ((distance < 0.6) & (size < 0.9)).any():
                    outcomes.append((row, False))
    rows, is_head = map(np.array, zip(*outcomes, strict=True))
    return rows, is_head, total
