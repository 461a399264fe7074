"""Pose and contour on Pointing'04 (2017, sections 4.3 to 4.5; 2018, table 1)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgevision.training.examples import Examples
from edgevision.training.recipe import StageRecipe
from edgevision.training.reproduce.faces import FOLDS, detected, folds_of, load_faces, with_truth
from edgevision.training.reproduce.lab import Lab, alone
from edgevision.training.reproduce.table import Row, table
from edgevision.training.targets import nearest_class
from edgevision.vision import fields as f
from edgevision.vision.model import Stage

CLASSES = (-90, -45, 0, 45, 90)
# The published angles are where people were told to look, and their heads turned about this share
# of it. A stage that undoes roll rotates the direction, so it has to be given a real one.
REAL_TURN = 0.65
NEIGHBOURS = (1, 3, 5, 7, 9, 15)
CHANNELS = {
    "Grey": ["grey"],
    "Gabor with PCA": ["gabor"],
    "Grey, HOG": ["grey", "hog"],
    "Grey, Sobel, HOG (2017)": ["grey", "sobel", "hog"],
    "Grey, Gabor, histograms (2018)": ["grey", "gabor", "histogram"],
}
RANDOM, BY_PERSON = "random", "no person shared"


def pose_figures(found: np.ndarray, truth: np.ndarray) -> list[float]:
    """Percent right in yaw, in pitch and in both; then the mean error, and its spread."""
    right = nearest_class(found, CLASSES) == nearest_class(truth, CLASSES)
    error = np.abs(found - truth).mean(1)
    return [*(100 * right.mean(0)), 100 * right.all(1).mean(), error.mean(), error.std()]


def contour_distance(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """2017's equation 14 for each head, as a mean over its contour's points."""

    def points(row: np.ndarray, count: int) -> np.ndarray:
        turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
        across, down = row[f.HALF_WIDTH] * np.cos(turn), row[f.HALF_HEIGHT] * np.sin(turn)
        return complex(*row[f.ELLIPSE]) + across + 1j * down

    pairs = zip(found, truth, strict=True)
    return np.array([abs(points(a, 36)[:, None] - points(b, 720)).min(1).mean() for a, b in pairs])


def _turn(lab: Lab) -> float:
    return REAL_TURN if any(stage.crop.upright for stage in lab.until("yaw")) else 1


@dataclass
class Fold:
    tested: np.ndarray  # which faces
    last: Stage
    before: list[Examples]  # the tested faces before each stage, and after the last


def _nose_error(folds: Sequence[Fold]) -> float:
    """In percent of the face's size."""
    heads = np.concatenate([fold.before[-1].heads for fold in folds])
    truth = np.concatenate([fold.before[-1].truth for fold in folds])
    apart = np.linalg.norm((heads - truth)[:, f.NOSE], axis=1) / truth[:, f.FACE_SIZE]
    return 100 * float(apart[~np.isnan(truth[:, f.FACE_SIZE])].mean())


class Pointing:
    def __init__(self, data: Path, step: int, labs: Sequence[Lab]) -> None:
        self.labs, self.faces = labs, load_faces(data, {"pointing04": step})
        self.angles = np.c_[self.faces.labels("yaw"), self.faces.labels("pitch")]
        self.fold_of = {
            RANDOM: folds_of(np.arange(len(self.angles))),
            BY_PERSON: folds_of(self.faces.labels("person")),
        }
        self._folds: dict[tuple[str, str], list[Fold]] = {}

    def fold(self, lab: Lab, recipes: Sequence[StageRecipe], tested: np.ndarray) -> Fold:
        yaw, pitch = _turn(lab) * self.angles.T
        examples = with_truth(self.faces.examples, yaw=yaw, pitch=pitch)
        stages = lab.train(recipes, lab.multiplied(examples[~tested]))
        before = [detected(examples)[tested]]
        for stage in stages:
            before.append(before[-1].after([stage]))
        return Fold(tested, stages[-1], before)

    def folds(self, lab: Lab, kind: str = RANDOM) -> list[Fold]:
        if (lab.name, kind) not in self._folds:
            self._folds[lab.name, kind] = [
                self.fold(lab, lab.until("yaw", "nose_x"), self.fold_of[kind] == fold)
                for fold in range(FOLDS)
            ]
        return self._folds[lab.name, kind]

    def _figures(self, lab: Lab, folds: Sequence[Fold], after: int = -1) -> list[float]:
        found = np.concatenate([fold.before[after].heads[:, [f.YAW, f.PITCH]] for fold in folds])
        truth = np.concatenate([self.angles[fold.tested] for fold in folds])
        return pose_figures(found / _turn(lab), truth)

    def pose(self) -> str:
        rows: list[Row] = [
            ["2017, table 2", RANDOM, 92.3, 90.7, 84.0, 6.6, 3.5, ""],
            ["2018, table 1", RANDOM, 90.8, 94.2, 83.5, 6.5, 3.4, "0.14 px"],
        ]
        for kind in self.fold_of:
            for lab in self.labs:
                folds = self.folds(lab, kind)
                rows.append([lab.title, kind, *self._figures(lab, folds), _nose_error(folds)])
        header = [
            "",
            "4 folds",
            "Yaw, %",
            "Pitch, %",
            "Both, %",
            "Error, °",
            "Spread, °",
            "Nose, %",
        ]
        return table("Pose on Pointing'04", header, rows)

    def layers(self) -> str:
        errors = [
            {
                recipe.name: self._figures(lab, self.folds(lab), after)[3]
                for after, recipe in enumerate(lab.until("yaw"), 1)
                if recipe.estimates.keys() & {"yaw", "pitch"}
            }
            for lab in self.labs
        ]
        longest_first = sorted(errors, key=len, reverse=True)
        names = list(dict.fromkeys(name for by_name in longest_first for name in by_name))
        rows: list[Row] = [["2017, figure 11", *(7.9 if name == "L5" else "" for name in names)]]
        for lab, by_name in zip(self.labs, errors, strict=True):
            rows.append([lab.title, *(by_name.get(name, "") for name in names)])
        return table("Error after each layer, in degrees", ["", *names], rows)

    def contour(self) -> str:
        def figures(heads: np.ndarray, tested: np.ndarray) -> list[float]:
            truth = self.faces.examples.truth[tested]
            known = ~np.isnan(truth[:, f.HALF_WIDTH])
            distance = contour_distance(heads[known], truth[known])
            pixels = distance * self.faces.photo_px[tested][known]
            return [
                pixels.mean(),
                pixels.std(),
                100 * np.mean(distance / truth[known, f.HEAD_SIZE]),
            ]

        start = detected(self.faces.examples).heads
        start[:, f.ELLIPSE] = start[:, f.HEAD]
        start[:, [f.HALF_WIDTH, f.HALF_HEIGHT]] = start[:, f.HEAD_SIZE, None] * f.HALF_HEAD
        rows: list[Row] = [
            ["2017, table 1: a sum, against other ellipses", 36.5, 1.5, ""],
            ["A typical ellipse on the detector's box", *figures(start, np.arange(len(start)))],
        ]
        for lab in self.labs:
            folds = self.folds(lab)
            heads = np.concatenate([fold.before[-1].heads for fold in folds])
            tested = np.concatenate([np.flatnonzero(fold.tested) for fold in folds])
            rows.append([lab.title, *figures(heads, tested)])
        header = ["", "Distance, px", "Spread, px", "% of the head"]
        return table("Contour on Pointing'04, against derived ellipses", header, rows)

    def neighbours(self) -> str:
        def error(lab: Lab, count: int) -> float | str:
            folds = []
            for fold in self.folds(lab):
                last = fold.last
                if count > len(last.layout["patches"]):
                    return "one patch"
                last = replace(last, layout=last.layout | {"neighbours": count})
                folds.append(Fold(fold.tested, last, [fold.before[-2].after([last])]))
            return f"{self._figures(lab, folds)[3]:.2f}"

        rows: list[Row] = [["2017, figure 12", "highest", "", "", "levels off", "chosen", ""]]
        rows += [[lab.title, *(error(lab, count) for count in NEIGHBOURS)] for lab in self.labs]
        return table("Error by number of neighbours, in degrees", ["", *map(str, NEIGHBOURS)], rows)

    def channels(self) -> str:
        def error(lab: Lab, channels: list[str]) -> float:
            """Of the first stage that gives both angles, with no classes above it."""
            recipes = []
            for recipe in lab.stages:
                if recipe.estimates.keys() >= {"yaw", "pitch"}:
                    recipes.append(alone(recipe, channels=channels))
                    break
                if not recipe.estimates.keys() & {"yaw", "pitch"}:
                    recipes.append(recipe)
            return self._figures(lab, [self.fold(lab, recipes, self.fold_of[RANDOM] == 0)])[3]

        ranks = ["worst", "between", "", "best", ""]
        rows: list[Row] = [
            [name, rank, *(error(lab, channels) for lab in self.labs)]
            for (name, channels), rank in zip(CHANNELS.items(), ranks, strict=True)
        ]
        header = ["", "2017, figure 12", *(lab.title for lab in self.labs)]
        return table("Error of one forest by its channels, in degrees", header, rows)
