"""Makes a model's odds mean what they say, on held-out photos (Platt scaling)."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgevision.training.held_out import HeldOutFaces, search_scenes
from edgevision.vision import fields as f
from edgevision.vision.model import Model

log = logging.getLogger(__name__)


def platt(odds: np.ndarray, truth: np.ndarray) -> tuple[float, float]:
    """The scale and shift of the odds that make `truth` likeliest, by Newton's method."""
    inputs, fit = np.c_[odds, np.ones(len(odds))], np.zeros(2)
    for _ in range(25):
        chance = f.probability(inputs @ fit)
        curvature = inputs.T * (chance * (1 - chance)) @ inputs + np.eye(2)
        fit += np.linalg.solve(curvature, inputs.T @ (truth - chance) - fit)
    return float(fit[0]), float(fit[1])


def calibrated(model: Model, data: Path) -> Model:
    rows, is_head, _ = search_scenes(model, data, least_odds=-2)
    faceless = ~(rows[:, f.FACE_ODDS] > -2)
    head = platt(rows[faceless, f.HEAD_ODDS], is_head[faceless])
    face = platt(rows[~faceless, f.FACE_ODDS], is_head[~faceless])
    log.info("head odds: scale %.2f, shift %.2f; face odds: scale %.2f, shift %.2f", *head, *face)
    model = replace(model, head_calibration=head, face_calibration=face)

    faces = HeldOutFaces(data).search(model, face_px=32)
    odds, truth = faces.found[:, f.SMILE_ODDS], faces.truth[:, f.SMILE_ODDS]
    # GENKI's and LFW's smiles were labelled by people, and about half of their faces smile.
    known = ~np.isnan(odds) & [head.source in ("genki", "lfw") for head in faces.heads]
    scale, shift = platt(odds[known], truth[known] > 0.5)
    log.info("smile odds: scale %.2f, shift %.2f", scale, shift)
    return replace(model, smile_calibration=(scale, shift))
