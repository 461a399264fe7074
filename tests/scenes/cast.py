"""Cut-outs of people and things from photos that training never sees."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from edgevision.training import datasets
from edgevision.vision import fields as f

SIDE, SPAN = 96, 1.5  # a cut-out's pixels, and the head sizes that they cover
# Photos whose largest faceless head is seen from behind or above.
BACKS = [f"hardhat/{name:06}" for name in (679, 1836, 2158, 2979, 3659)] + ["coco/000000571264"]


@dataclass(frozen=True)
class CutOut:
    path: Path
    truth: np.ndarray

    @cached_property
    def layers(self):
        """Colour, and the share of it that shows: an ellipse a little larger than the head."""
        (x, y), size = self.truth[f.HEAD], self.truth[f.HEAD_SIZE]
        scale = 2 * SIDE / (SPAN * size)
        matrix = np.array([[scale, 0, SIDE - scale * x], [0, scale, SIDE - scale * y]])
        large = cv2.warpAffine(
            cv2.imread(str(self.path)), matrix, (2 * SIDE,) * 2, borderMode=cv2.BORDER_REPLICATE
        )
        v, u = (np.indices((SIDE, SIDE)) + 0.5 - SIDE / 2) * SPAN / SIDE
        radius = np.hypot(u / 0.52, v / 0.64)
        return cv2.pyrDown(large), np.clip((1.05 - radius) / 0.1, 0, 1).astype(np.float32)

    def paste(self, image, centre, size, tilt=0.0):
        scale, reach = SPAN * size / SIDE, int(0.75 * size) + 2
        left, top = np.maximum(centre.astype(int) - reach, 0)
        under = image[top : top + 2 * reach, left : left + 2 * reach]
        matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), tilt, scale)
        matrix[:, 2] += centre - SIDE / 2 - (left, top)
        if under.size:
            colour, share = (cv2.warpAffine(a, matrix, under.shape[1::-1]) for a in self.layers)
            under[:] = cv2.blendLinear(colour, under, share, 1 - share)


class Cast:
    def __init__(self, data):
        self._portraits = [head for head in datasets.portrait_heads(data) if head.held_out]
        faceless = [
            head
            for head in datasets.scene_heads(data)
            if head.held_out and head.truth[f.FACE_ODDS] == 0
        ]
        faceless.sort(key=lambda head: head.truth[f.HEAD_SIZE])
        largest = {f"{head.source}/{head.path.stem}": head for head in faceless}
        self.backs = [CutOut(largest[name].path, largest[name].truth) for name in BACKS]
        self.faces = self.portraits("lfw")
        rooms = datasets.read_rows(data / "rooms" / "labels.csv")
        self.rooms = [data / "rooms" / r["file"] for r in rooms if datasets.is_held_out("rooms", r)]
        self.coats = [
            coat
            for row in datasets.read_rows(data / "coco" / "labels.csv")
            if datasets.is_held_out("coco", row) and (coat := _coat(data / "coco", row))
        ]

    def portraits(self, source, **labels):
        return [
            CutOut(head.path, head.truth)
            for head in self._portraits
            if head.source == source and labels.items() <= head.row.items()
        ]


def _coat(folder, row):
    """The clothes below someone's shoulders."""
    left, right = (
        datasets.numbers(row, f"{side}_shoulder_x", f"{side}_shoulder_y")
        for side in ("left", "right")
    )
    width = np.linalg.norm(left - right)
    if not width > 60:
        return None
    centre = (left + right) / 2 + (0, 0.6 * width)
    return CutOut(folder / row["file"], f.placed(centre[None], np.array([width]))[0])
