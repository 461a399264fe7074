"""Smiles on GENKI, by the area of the face that is read (2018, tables 5 and 7)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgevision.training.calibration import platt
from edgevision.training.examples import Examples
from edgevision.training.recipe import StageRecipe
from edgevision.training.reproduce.faces import FOLDS, detected, folds_of, load_faces, with_truth
from edgevision.training.reproduce.lab import Lab, alone
from edgevision.training.reproduce.table import Row, table
from edgevision.vision import fields as f
from edgevision.vision.model import Stage

OTHER_FACES = {"lfw": 5, "pointing04": 4}  # one in so many
CALIBRATING = 8  # one in this many of a fold's training faces
FACE_SPAN = 1.1
CASCADE = "Mouth, then eyes"
TABLE_7 = {
    "Whole face": (80.4, 83.5, 82.9),
    "Mouth": (86.7, 88.3, 88.5),
    "Eyes": (83.6, 68.1, 75.7),
    CASCADE: (94.6, 93.5, 94.3),
}


def aligning_stages(lab: Lab, data: Path, step: int) -> list[Stage]:
    """All that come before the smile, trained on model-labelled faces that are not GENKI's."""
    faces = load_faces(data, {source: step * own for source, own in OTHER_FACES.items()})
    return lab.train(lab.until("mouth_x"), lab.multiplied(faces.examples))


def _areas(lab: Lab) -> dict[str, list[StageRecipe]]:
    cascade = [stage for stage in lab.stages if "smile_odds" in stage.estimates]
    mouth = cascade[0]
    eyes = next(stage for stage in cascade if stage.crop.anchor == "eyes")
    size = min(128, 16 * round(mouth.crop.size * FACE_SPAN / mouth.crop.span / 16))
    face = alone(mouth, anchor="face", span=FACE_SPAN, size=size)
    return dict(zip(TABLE_7, ([face], [mouth], [alone(eyes)], cascade), strict=True))


def _says_smile(
    lab: Lab, recipes: Sequence[StageRecipe], training: Examples, testing: Examples
) -> np.ndarray:
    """For each face, from forests and a calibration that have not seen it."""
    count = len(testing)
    fold_of, face_of = folds_of(np.arange(count)), np.arange(len(training)) % count
    spare, says = np.arange(count) % CALIBRATING == 0, np.zeros(count, bool)
    for fold in range(FOLDS):
        tested = fold_of == fold
        stages = lab.train(recipes, training[~(tested | spare)[face_of]])
        calibrating = testing[spare & ~tested].after(stages)
        scale, shift = platt(calibrating.heads[:, f.SMILE_ODDS], calibrating.truth[:, f.SMILE_ODDS])
        says[tested] = scale * testing[tested].after(stages).heads[:, f.SMILE_ODDS] + shift > 0
    return says


def smile(data: Path, step: int, labs: Sequence[Lab]) -> str:
    faces = load_faces(data, {"genki": step})
    smiling = faces.labels("smile") == 1
    examples = with_truth(faces.examples, smile_odds=smiling)
    rows: list[Row] = [["2018, table 5", CASCADE, 95.3, 93.8, 94.0]]
    rows += [["2018, table 7", area, *figures] for area, figures in TABLE_7.items()]
    for lab in labs:
        aligning = aligning_stages(lab, data, step)
        training, testing = (
            e.after(aligning) for e in (lab.multiplied(examples), detected(examples))
        )
        for area, recipes in _areas(lab).items():
            right = 100 * (_says_smile(lab, recipes, training, testing) == smiling)
            rows.append(
                [lab.title, area, right[smiling].mean(), right[~smiling].mean(), right.mean()]
            )
    return table("Smiles on GENKI", ["", "Area", "Smiling, %", "Not, %", "All, %"], rows)
