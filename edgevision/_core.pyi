"""The C++ core. Arrays must have the stated type and be C-contiguous; nothing is converted.

"Heads" are float32, a row each, with a column for each of FIELDS (see cpp_core/head.h).
"""

from collections.abc import Sequence

import numpy as np

FIELDS: list[str]
CHANNELS: int
TREES_PER_FLOOR: int
LARGEST_SIDE: int
GLIMPSE_BYTES: int

class Branch:
    def __init__(
        self,
        under: Sequence[tuple[int, float, float]],
        tests: np.ndarray,
        children: np.ndarray,
        leaves: np.ndarray,
        trees: int,
        step: Sequence[float],
        bias: Sequence[float],
    ) -> None: ...

class Stage:
    """Raises ValueError unless it is safe to run. cpp_core/stage.h describes the arguments."""

    channels: int
    features: int  # in a patch
    centres: list[list[float]]  # of the patches, in the crop's coordinates
    def __init__(
        self,
        anchor: int,
        unit: int,
        span: float,
        upright: bool,
        mirror: bool,
        size: int,
        patch: int,
        patches: Sequence[Sequence[int]],
        rectangles: Sequence[Sequence[int]],
        vote: str,
        fields: Sequence[int],
        keep: Sequence[float],
        gain: Sequence[float],
        settings: Sequence[float],
        neighbours: int,
        branches: Sequence[Branch],
        floors: Sequence[int],
        kernels: Sequence[Sequence[float]] = (),
        bins: int = 0,
    ) -> None: ...
    def in_view(self, heads: np.ndarray, values: np.ndarray) -> np.ndarray:
        """`values`, also heads, in the coordinates of the crops that `heads` give."""

class Reader:
    """One thread's working memory. Calls release the GIL."""

    def show(self, frame: np.ndarray) -> None:
        """uint8, grey or BGR, with any row stride. It must not change until the next is shown."""
    def show_stack(self, stack: np.ndarray) -> None:
        """uint8 (images, height, width)."""
    def run(
        self,
        stages: Sequence[Stage],
        heads: np.ndarray,
        image_of: np.ndarray | None = None,
        plain: bool = False,
        seconds: np.ndarray | None = None,
    ) -> None:
        """Updates heads in place. `image_of` is int32; each stage's time is added to `seconds`."""
    def scan(self, stage: Stage, windows: np.ndarray, haste: float = 0) -> np.ndarray:
        """Left, top, right, bottom, smallest, largest in; x, y, size, odds, window out."""
    def glimpse(self, heads: np.ndarray, glimpses: np.ndarray) -> None:
        """Fills `glimpses`, uint8 (heads, GLIMPSE_BYTES), with a thumbnail of each head."""
    def follow(self, heads: np.ndarray, glimpses: np.ndarray, changes: np.ndarray) -> None:
        """Moves heads along with their glimpses, and fills `changes` (see cpp_core/glimpse.h)."""
    def sample(
        self,
        stage: Stage,
        heads: np.ndarray,
        image_of: np.ndarray,
        patch_of: np.ndarray,
        out: np.ndarray,
    ) -> None:
        """Fills `out`, uint8 (features, heads) with any row stride, from one patch of each head."""

def best_apart(heads: np.ndarray, reach: float, ratio: float) -> list[int]:
    """The rows that no better one overlaps, best first. Rows without odds are left out."""

class Booster:
    """See cpp_core/training/booster.h."""

    tests: np.ndarray  # (trees, depth, 3)
    leaves: np.ndarray  # (trees, outputs, 2 ** depth)
    answers: np.ndarray  # (outputs, samples)
    def __init__(
        self,
        features: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        start: np.ndarray,
        logistic: Sequence[bool],
        depth: int,
        ridge: float,
        seed: int,
    ) -> None: ...
    def grow(self, pairs: np.ndarray, window: int, judges: int, rate: float) -> None:
        """Adds a tree for each row of `pairs`, int32 (trees, candidates, 2)."""
    def refit(self, rate: float, steps: Sequence[float] | None = None) -> None: ...

def grow_tree(
    features: np.ndarray,
    starts: np.ndarray,
    weights: np.ndarray,
    terms: Sequence[tuple[np.ndarray, np.ndarray]],
    pairs: np.ndarray,
    depth: int,
    leaf: int,
    judges: int,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Tests, children, and each patch's leaf. See cpp_core/training/grower.h."""
