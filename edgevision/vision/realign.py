"""Another try at the faces that were found badly."""

import numpy as np

from edgevision.vision import fields as f
from edgevision.vision.evidence import CLEAR_FACE_ODDS, NO_FACE_ODDS
from edgevision.vision.heads import HeadReader

# Other places to start from, as a step right and down in head sizes, and a change of size. A lost
# face is mostly one inside big hair or a hood, so most are smaller.
STARTS = np.array([(0.13, 0.08, 0.8), (-0.13, 0.08, 0.8), (0, 0.15, 0.62), (0, 0, 1.2)])
SAME_HEAD = 0.35  # head sizes


def realign(reader: HeadReader, rows: np.ndarray) -> None:
    """Finds each doubtful face again from around its head, and keeps the clearest.

    Most large errors of pose are faces that the alignment lost. The head keeps its own odds, which
    the best of several looks would overstate.
    """
    face = rows[:, f.FACE_ODDS]
    doubtful = np.flatnonzero((face > NO_FACE_ODDS) & (face < CLEAR_FACE_ODDS))
    if not len(doubtful):
        return
    first = rows[doubtful]
    centre, size = first[:, f.HEAD], first[:, f.HEAD_SIZE]
    centres = centre + STARTS[:, None, :2] * size[:, None]
    looks = f.placed(centres.reshape(-1, 2), (STARTS[:, 2:] * size).ravel())
    reader.find(looks)
    looks = np.concatenate([first, looks]).reshape(-1, *first.shape)
    near = np.linalg.norm(looks[..., f.HEAD] - centre, axis=2) < SAME_HEAD * size
    best = np.where(near, np.fmax(looks[..., f.FACE_ODDS], -np.inf), -np.inf).argmax(0)
    looks[..., f.HEAD_ODDS] = first[:, f.HEAD_ODDS]
    rows[doubtful] = looks[best, np.arange(len(first))]
