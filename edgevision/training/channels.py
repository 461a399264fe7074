"""The papers' channels: which of a stage's each name stands for, and their kernels."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edgevision import _core
from edgevision.training.examples import Examples
from edgevision.vision import fields as f
from edgevision.vision.model import Stage

HOG_CHANNELS = 9  # the core's first; the rest of its own are grey
SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 4
GABOR_SIDE, GABOR_WAVELENGTH, GABOR_COMPONENTS = 7, 4, 12  # the first two in cells
GABOR_SPREAD = 24  # each component's standard deviation, as a byte
BINS = 8


def channels_of(names: Sequence[str]) -> np.ndarray:
    """The channels that tests may read, in the order that `with_channels` makes them."""
    order = ["hog"] * HOG_CHANNELS + ["grey"] * (_core.CHANNELS - HOG_CHANNELS)
    for name, count in (("sobel", 2), ("gabor", GABOR_COMPONENTS), ("histogram", BINS)):
        order += [name] * count * (name in names)
    return np.flatnonzero(np.isin(order, names))


def gabor_bank() -> np.ndarray:
    """Eight rotations by five phases (2018, section 3), a row each, blind to even light."""
    size, sigma = (GABOR_SIDE, GABOR_SIDE), 0.45 * GABOR_WAVELENGTH
    bank = np.array(
        [
            cv2.getGaborKernel(size, sigma, rotation, GABOR_WAVELENGTH, 1, phase).ravel()
            for rotation in np.arange(8) * np.pi / 8
            for phase in np.arange(5) * np.pi / 5
        ]
    )
    return bank - bank.mean(1, keepdims=True)


def principal_kernels(bank: np.ndarray, windows: np.ndarray) -> np.ndarray:
    """Filtering and PCA are both linear, so each component of the responses is one kernel."""
    responses = windows @ bank.T
    variance, axes = np.linalg.eigh(responses.T @ responses / len(windows))
    largest = np.s_[: -GABOR_COMPONENTS - 1 : -1]
    spread = np.sqrt(np.maximum(variance[largest], 1))
    return (axes[:, largest] * GABOR_SPREAD / spread).T @ bank


def _windows(stage: Stage, examples: Examples) -> np.ndarray:
    """Squares of cells from the middle of some heads, at the scale of the stage's crops."""
    layout, windows = stage.layout, []
    cells = layout["size"] // 2
    for image, head in zip(examples.image_of[:200], examples.heads, strict=False):
        side = max(1, round(layout["span"] * head[f.COLUMN[layout["unit"]]]))
        centre = head[f.point(layout["anchor"])].tolist()
        crop = cv2.getRectSubPix(examples.images[image], (side, side), centre)
        crop = cv2.resize(crop, (cells, cells), interpolation=cv2.INTER_AREA)
        every = np.lib.stride_tricks.sliding_window_view(crop, (GABOR_SIDE, GABOR_SIDE))
        windows.append(every[::3, ::3].reshape(-1, GABOR_SIDE**2))
    return np.concatenate(windows)


def with_channels(stage: Stage, names: Sequence[str], examples: Examples) -> Stage:
    """The stage with the filters that these names need. The core has grey and HOG anyway."""
    kernels = [SOBEL, SOBEL.T] if "sobel" in names else []
    if "gabor" in names:
        kernels += list(principal_kernels(gabor_bank(), _windows(stage, examples)))
    filters = {
        "kernels": [kernel.round(5).ravel().tolist() for kernel in kernels],
        "bins": BINS * ("histogram" in names),
    }
    return replace(stage, layout=stage.layout | {k: v for k, v in filters.items() if v})
