"""Makes a model's odds mean what they say, on held-out photos (Platt scaling)."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgevision.training.held_out import HeldOutFaces, search_scenes
from edgevision.vision import fields as f
from edgevision.vision.evidence import head_evidence
from edgevision.vision.model import Model

log = logging.getLogger(__name__)


def platt(odds: np.ndarray, truth: np.ndarray) -> tuple[float, ...]:
    """The scale for each column of odds, then the shift, that make `truth` likeliest."""
    inputs = np.c_[odds, np.ones(len(odds))]
    fit = np.zeros(inputs.shape[1])
    for _ in range(25):
        chance = f.probability(inputs @ fit)
        curvature = inputs.T * (chance * (1 - chance)) @ inputs + np.eye(len(fit))
        fit += np.linalg.solve(curvature, inputs.T @ (truth - chance) - fit)
    return tuple(fit.tolist())


def calibrated(model: Model, data: Path) -> Model:
    rows, is_head, _ = search_scenes(model, data, -2, calibrating=True)
    model = replace(model, head_calibration=platt(np.transpose(head_evidence(rows)), is_head))
    log.info("head odds: look %.2f, size %.2f, shift %.2f", *model.head_calibration)

    faces = HeldOutFaces(data).search(model, face_px=32)
    odds, truth = faces.found[:, f.SMILE_ODDS], faces.truth[:, f.SMILE_ODDS]
    # The studio sets' smiles are posed or absent. FairFace has children, and faces from above.
    unposed = ("genki", "lfw", "fairface")
    known = ~np.isnan(odds) & [head.source in unposed for head in faces.heads]
    scale, shift = platt(odds[known], truth[known] > 0.5)
    log.info("smile odds: scale %.2f, shift %.2f", scale, shift)
    return replace(model, smile_calibration=(scale, shift))
