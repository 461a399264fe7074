"""A model's accuracy on held-out photos, in all and by size, angle, age and group."""

from pathlib import Path
from typing import Any

import numpy as np

from edgevision.training.held_out import Faces, HeldOutFaces, search_scenes
from edgevision.training.scores import direction_error, field_error
from edgevision.vision import fields as f
from edgevision.vision.model import Model
from edgevision.vision.search import FOUND_ODDS

SIZES_PX = (20, 24, 32, 48)
USUAL_PX = 32
ANGLES = (0, 15, 30, 45, 60, 90)
AGES = {"0-2": "0-9", "3-9": "0-9", "10-19": "10-19", "20-29": "20-39", "30-39": "20-39"}


def _mean(values: np.ndarray, scale: float = 1) -> float | None:
    values = values[~np.isnan(values)]
    return round(scale * float(values.mean()), 1) if len(values) else None


def _figures(faces: Faces, rows: np.ndarray) -> dict[str, Any]:
    found, truth, smile = faces.found[rows], faces.truth[rows], faces.smile[rows]
    right = (smile > 0.5) == (truth[:, f.SMILE_ODDS] > 0.5)
    return {
        "faces": len(found),
        "found": _mean(~np.isnan(found[:, f.YAW]), 100),
        "pose_error": _mean(direction_error(found, truth)),
        "nose_error": _mean(field_error(found, truth, "nose_x"), f.HEAD_PER_FACE),
        "smile_read": _mean(~np.isnan(smile), 100),
        "smile_right": _mean(right[~np.isnan(smile)], 100),
    }


def _by(faces: Faces, labels: list[str]) -> dict[str, Any]:
    return {name: _figures(faces, np.array(labels) == name) for name in sorted(set(labels) - {""})}


def _calibration_error(chance: np.ndarray, truth: np.ndarray) -> float:
    """The mean gap between stated and observed shares, over ten bins, in points."""
    bins = np.minimum(chance * 10, 9).astype(int)
    return round(100 * float(np.abs(np.bincount(bins, chance - truth)).sum()) / len(bins), 1)


def evaluate(model: Model, data: Path) -> dict[str, Any]:
    held_out = HeldOutFaces(data)
    by_size = {size: held_out.search(model, size) for size in SIZES_PX}
    faces = by_size[USUAL_PX]
    everyone = np.ones(len(faces.heads), bool)
    fairface = [head.row if head.source == "fairface" else {} for head in faces.heads]
    turn = np.searchsorted(ANGLES[1:-1], abs(faces.truth[:, f.YAW]))
    genki = ~np.isnan(faces.smile) & [head.source == "genki" for head in faces.heads]
    smiles = np.array([head.row.get("smile") == "1" for head in faces.heads])

    rows, is_head, total = search_scenes(model, data, FOUND_ODDS)
    odds = rows[:, f.HEAD_ODDS]
    hits = is_head[np.argsort(-odds)]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return {
        "heads": {
            "ap": round(100 * float(precision[hits].sum()) / total, 1),
            "precision": _mean(hits, 100),
            "calibration_error": _calibration_error(f.probability(odds), is_head),
        },
        "smile_calibration_error": _calibration_error(faces.smile[genki], smiles[genki]),
        "by_face_px": {str(size): _figures(found, everyone) for size, found in by_size.items()},
        "by_set": _by(faces, [head.source for head in faces.heads]),
        "by_yaw": _by(faces, [f"{ANGLES[index]}-{ANGLES[index + 1]}" for index in turn]),
        "by_age": _by(faces, [AGES.get(row["age"], "40+") if row else "" for row in fairface]),
        "by_gender": _by(faces, [row.get("gender", "") for row in fairface]),
        "by_group": _by(faces, [row.get("group", "") for row in fairface]),
    }
