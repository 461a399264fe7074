"""Makes the demo's atlas of average faces: `python -m edgevision.training.average_faces DATA`.

Only FairFace is used, whose licence allows it and whose photos are of different people. Faces are
aligned by their five points and then by optical flow, which keeps their mean sharp.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from edgevision.demo import atlas
from edgevision.training import datasets, portraits
from edgevision.vision import fields as f

PEOPLE = 40  # in each average, with equal weights
LOOKS = (
    ("Female", {"White"}),
    ("Male", {"Black"}),
    ("Female", {"East Asian", "Southeast Asian"}),
    ("Male", {"White", "Middle Eastern"}),
    ("Female", {"Indian", "Black"}),
    ("Male", {"East Asian", "Southeast Asian", "Latino_Hispanic"}),
)
YOUNG = {"3-9": 0.0, "10-19": 0.0, "20-29": 0.6, "30-39": 1.5}  # the cost of each age group
POSE_DEGREES = 6.0  # a pose this far off costs 1
CONTRAST = 1.2  # gives back what averaging takes
POINT_COLUMNS = [
    f"model_{name}_{axis}" for name in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"
]
SKIN = np.s_[atlas.TILE_PX // 2 - 16 : atlas.TILE_PX // 2 + 16]


@dataclass(frozen=True)
class Face:
    image: np.ndarray
    points: np.ndarray  # five, as x + iy


def read_face(head: datasets.Head, mirror: bool) -> tuple[Face, complex]:
    """The face, and the factor that sets it upright at the atlas's scale."""
    image = portraits.read_photo(head.path, colour=True)
    points = datasets.numbers(head.row, *POINT_COLUMNS).view(complex)
    roll = np.radians(head.truth[f.ROLL])
    if mirror:
        image, roll = cv2.flip(image, 1), -roll
        points = (image.shape[1] - points.conj())[[1, 0, 2, 4, 3]]
    return Face(image, points), atlas.FACE_PX / head.truth[f.FACE_SIZE] * np.exp(-1j * roll)


def choose(poses: np.ndarray, cost: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Indices of PEOPLE faces whose mean pose is the wanted one; ~index where mirrored."""
    both, aim = np.array([poses, poses * [-1, 1]]), pose.astype(float)
    for _ in range(20):  # frontal faces are commoner, and would pull the mean their way
        costs = (((both - aim) / POSE_DEGREES) ** 2).sum(-1) + cost
        chosen = np.argsort(costs.min(0), kind="stable")[:PEOPLE]
        side = costs.argmin(0)[chosen]
        aim = np.clip(aim + 0.5 * (pose - both[side, chosen].mean(0)), pose - 12, pose + 12)
    return np.where(side, ~chosen, chosen)


def murkiness(head: datasets.Head) -> float:
    """The cost of a photo that is blurred or dark, or whose labels are in doubt."""
    middle = portraits.read_photo(head.path)[16:-16, 16:-16]
    detail = cv2.Laplacian(middle, cv2.CV_32F).std()
    doubt = float(head.row["model_doubt"])
    return float(max(20 - detail, 0) / 2 + max(100 - middle.mean(), 0) / 15 + (doubt / 12) ** 2)


def by_points(faces: list[tuple[Face, complex]]) -> list[np.ndarray]:
    shape = np.mean([(face.points - face.points.mean()) * upright for face, upright in faces], 0)
    centre = atlas.TILE_PX / 2 * (1 + 1j) - shape[[0, 1, 3, 4]].mean()
    tiles = []
    for face, _ in faces:
        own = face.points - face.points.mean()
        turn = np.vdot(own, shape) / np.vdot(own, own)
        shift = centre - turn * face.points.mean()
        matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
        tiles.append(portraits.warp(face.image, matrix, atlas.TILE_PX, cv2.BORDER_REPLICATE))
    return tiles


def by_flow(tiles: list[np.ndarray]) -> np.ndarray:
    """The mean, after each tile has been bent a little to match it."""
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    flow.setVariationalRefinementIterations(0)
    flow.setPatchStride(4)
    grid = np.indices((atlas.TILE_PX,) * 2, np.float32)[::-1].transpose(1, 2, 0).copy()
    greys = [cv2.cvtColor(tile, cv2.COLOR_BGR2GRAY) for tile in tiles]
    target = np.mean(greys, 0).astype(np.uint8)
    fields = np.array([flow.calc(target, grey, np.zeros_like(grid)) for grey in greys])
    bent = []
    for tile, field in zip(tiles, np.clip(fields - fields.mean(0), -4, 4), strict=True):
        x, y = cv2.split(grid + cv2.GaussianBlur(field, (0, 0), 3))
        bent.append(cv2.remap(tile, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE))
    return np.mean(bent, 0)


def finished(means: np.ndarray) -> np.ndarray:
    """One look's tiles, with one skin colour, so that it does not change as the head turns."""
    skin = means[:, SKIN, SKIN].mean((1, 2), keepdims=True)
    tone = 1.12 * skin.mean(0)
    tiles = tone + CONTRAST * (means * tone / skin - tone)
    sharp = [1.6 * tile - 0.6 * cv2.GaussianBlur(tile, (0, 0), 1.5) for tile in tiles]
    return np.clip(sharp, 0, 255).astype(np.uint8)


def build(data: Path) -> np.ndarray:
    heads = [head for head in datasets.portrait_heads(data) if head.source == "fairface"]
    truth = np.array([head.truth for head in heads])
    poor = np.array([YOUNG.get(head.row["age"], 4.0) + murkiness(head) for head in heads])
    looks = []
    for gender, groups in tqdm(LOOKS, "average faces"):
        unlike = [
            3 * (h.row["gender"] != gender) + 3 * (h.row["group"] not in groups) for h in heads
        ]
        means = []
        for smiling, pitch, yaw in np.ndindex(atlas.GRID[1:]):
            cost = poor + unlike + 20 * np.maximum(abs(truth[:, f.SMILE_ODDS] - smiling) - 0.2, 0)
            pose = np.array([atlas.YAWS[yaw], atlas.PITCHES[pitch]])
            chosen = choose(truth[:, [f.YAW, f.PITCH]], cost, pose)
            means.append(by_flow(by_points([read_face(heads[max(i, ~i)], i < 0) for i in chosen])))
        looks.append(finished(np.array(means)))
    return np.array(looks)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    atlas.save(build(Path(sys.argv[1])), atlas.PATH)
