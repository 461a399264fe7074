"""The training sets, brought to one convention: a row of the core's fields for each head.

In these rows, the odds columns hold probabilities, and NaN is "no label". No set has contours, and
few have both a face box and a head box, so each is derived from the other and the pose.
"""

import csv
import gzip
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edgevision.errors import UserError
from edgevision.vision import fields as f

FACE_SETS = ("fairface", "genki", "lfw", "london", "pointing04")
SCENE_SETS = ("hardhat", "coco")
LABELS = Path(__file__).parent / "labels"  # model-labelled; relabel.py makes them
HELD_OUT_SHARE = 12  # one person in this many is kept for calibration and evaluation
SURE_FACE = 0.8  # the labelling model's score

Row = dict[str, str]


@dataclass
class Head:
    source: str  # the set
    path: Path
    truth: np.ndarray
    held_out: bool
    row: Row  # the set's own labels
    outline: np.ndarray | None = None  # the corners of a polygon round the person


@dataclass
class Photo:
    """A photo in which to look for things that are not heads."""

    source: str
    path: Path
    held_out: bool
    heads: list[np.ndarray] = field(default_factory=list)  # x, y and size of each that may be one


def read_rows(path: Path) -> list[Row]:
    if not path.is_file():
        raise UserError(f"{path}: no such file; is --data the folder of training sets?")
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def is_held_out(source: str, row: Row) -> bool:
    if source == "pointing04":  # 15 people: too few to leave to a hash
        return row["person"] == "15"
    return zlib.crc32(f"{source}/{row.get('person', row['file'])}".encode()) % HELD_OUT_SHARE == 0


def numbers(row: Row, *names: str) -> np.ndarray:
    return np.array([float(row[name] or "nan") for name in names])


def facing(yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Unit vectors: right, up, toward the camera."""
    yaw, pitch = np.radians(yaw), np.radians(pitch)
    return np.stack([np.sin(yaw) * np.cos(pitch), np.sin(pitch), np.cos(yaw) * np.cos(pitch)], -1)


def derive_head(truth: np.ndarray) -> None:
    """The head lies behind and above its face, and is deeper than it is wide."""
    right, up, _ = facing(truth[..., f.YAW], truth[..., f.PITCH]).T
    roll, side = np.radians(truth[..., f.ROLL]), truth[..., f.FACE_SIZE]
    offset = np.stack([0.14 * np.sin(roll) - 0.3 * right, 0.22 * up - 0.14 * np.cos(roll)], -1)
    truth[..., f.HEAD] = truth[..., f.ELLIPSE] = truth[..., f.FACE] + side[..., None] * offset
    truth[..., f.HALF_WIDTH] = side * (0.58 + 0.12 * right**2)
    truth[..., f.HALF_HEIGHT] = side * 0.77
    truth[..., f.HEAD_SIZE] = 2 * np.sqrt(truth[..., f.HALF_WIDTH] * truth[..., f.HALF_HEIGHT])


def face_truth(row: Row, cut_short: bool = False) -> np.ndarray:
    """From a row's model-labelled box, points, pose and smile."""
    x, y, w, h = numbers(row, "model_x", "model_y", "model_w", "model_h")
    eye1, eye2, nose, mouth1, mouth2 = (
        numbers(row, f"model_{name}_x", f"model_{name}_y")
        for name in ("eye1", "eye2", "nose", "mouth1", "mouth2")
    )
    eyes, mouth = (eye1 + eye2) / 2, (mouth1 + mouth2) / 2
    centre = np.array([x + w / 2, y + h / 2])
    if cut_short:  # FairFace's crops lose the brow; these ratios are the other sets' medians
        h = np.sqrt(1.16 * h * np.linalg.norm(eyes - mouth) / 0.36)
        centre[1] = (eyes[1] + mouth[1]) / 2 - 0.063 * h
    truth = f.blank(1)[0]
    truth[f.FACE], truth[f.FACE_SIZE] = centre, 0.866 * h  # height alone, so that turning keeps it
    truth[f.NOSE], truth[f.MOUTH], truth[f.EYES] = nose, mouth, eyes
    yaw, pitch, euler_roll = numbers(row, "model_yaw", "model_pitch", "model_roll")
    truth[f.YAW], truth[f.PITCH] = yaw, pitch

    # Euler's roll is undefined in profile. Ours is the tilt of the head's axis in the image.
    right, up, toward = facing(yaw, pitch)
    nod, turn, spin = np.arctan2(up, toward), np.arcsin(right), np.radians(euler_roll)
    axis_up = np.cos(spin) * np.cos(nod) - np.sin(spin) * np.sin(turn) * np.sin(nod)
    by_pose = np.arctan2(np.sin(spin) * np.cos(turn), axis_up)
    by_points = np.arctan2(eyes[0] - mouth[0], mouth[1] - eyes[1])
    agree = abs(by_pose - by_points) < 0.3
    truth[f.ROLL] = np.degrees((by_pose + by_points) / 2 if agree else by_points)
    truth[[f.HEAD_ODDS, f.FACE_ODDS, f.MOUTH_ODDS]] = 1
    truth[f.SMILE_ODDS] = numbers(row, "model_smile")[0]
    derive_head(truth)
    return truth


def box_truth(x: float, y: float, w: float, h: float) -> np.ndarray:
    truth = f.placed(np.array([[x + w / 2, y + h / 2]]), np.sqrt([w * h]))[0]
    truth[f.ELLIPSE], truth[f.HALF_WIDTH], truth[f.HALF_HEIGHT] = truth[f.HEAD], w / 2, h / 2
    truth[f.HEAD_ODDS] = 1
    return truth


def portrait_heads(data: Path, relabelled: bool = True) -> Iterator[Head]:
    """The sets with one face to a photo."""
    by_file, outlines = (
        {(row["set"], row["file"]): row for row in (read_rows(LABELS / name) if relabelled else [])}
        for name in ("poses.csv.gz", "outlines.csv.gz")
    )
    for source in FACE_SETS:
        for row in read_rows(data / source / "labels.csv"):
            if not row["model_yaw"]:
                continue
            for name, value in by_file.get((source, row["file"]), {}).items():
                if name.startswith("model_"):  # two readings err less than either
                    row[name] = str((float(row[name]) + float(value)) / 2)
            truth = face_truth(row, cut_short=source == "fairface")
            if row.get("smile"):  # London's smiles are posed, and often too faint to see
                trust = {"genki": 0.8, "lfw": 0.5, "london": 0.4}[source]
                truth[f.SMILE_ODDS] += trust * (float(row["smile"]) - truth[f.SMILE_ODDS])
            elif (
                source == "pointing04"
            ):  # nobody was asked to smile, and turned faces fool the model
                truth[f.SMILE_ODDS] *= 0.3
            head = Head(source, data / source / row["file"], truth, is_held_out(source, row), row)
            if outline := outlines.get((source, row["file"])):
                steps = np.array(outline["model_outline"].split(), int)
                head.outline = steps.reshape(-1, 2).cumsum(0)
            yield head


def hardhat_head(row: Row) -> np.ndarray:
    """Where this set's heads show a face, its boxes are 1.2 times the size that we derive."""
    truth = box_truth(*numbers(row, *"xywh"))
    truth[f.SIZES] /= 1.2
    return truth


def coco_head(row: Row) -> np.ndarray | None:
    """A head from both ears: the only points that fix one which faces away."""
    left, right = (
        numbers(row, "left_ear_x", "left_ear_y"),
        numbers(row, "right_ear_x", "right_ear_y"),
    )
    width = 1.15 * float(np.linalg.norm(left - right))
    if not width > 12:
        return None
    x, y = (left + right) / 2
    return box_truth(x - width / 2, y - 0.75 * width, width, 1.25 * width)


def found_faces() -> dict[tuple[str, str], list[Row]]:
    """Every face that the labelling model saw in a photo, by set and file."""
    found = defaultdict(list)
    for row in read_rows(LABELS / "faces.csv.gz"):
        found[row["set"], row["file"]].append(row)
    return found


def scene_heads(data: Path) -> Iterator[Head]:
    """The heads in photos of several people: their faces, and those that show none."""
    found = found_faces()
    for source in SCENE_SETS:
        boxes: dict[str, list[np.ndarray | None]] = defaultdict(list)
        for row in read_rows(data / source / "labels.csv"):
            box = hardhat_head(row) if source == "hardhat" else coco_head(row)
            boxes[row["file"]].append(None if row.get("kind") == "helmet" else box)
        for name in sorted(boxes):
            path, held_out = data / source / name, is_held_out(source, {"file": name})
            faces = [(face_truth(row), row) for row in found[source, name]]
            for box in boxes[name]:
                if box is None:
                    continue
                near = [
                    float(row["score"])
                    for truth, row in faces
                    if np.linalg.norm(truth[f.HEAD] - box[f.HEAD]) < 0.5 * box[f.HEAD_SIZE]
                ]
                if max(near, default=0) < SURE_FACE:
                    box[f.FACE_ODDS] = np.nan if near else 0
                    yield Head(source, path, box, held_out, {"file": name})
            for truth, row in faces:
                if float(row["score"]) >= SURE_FACE:
                    yield Head(source, path, truth, held_out, row)


def load_heads(data: Path) -> list[Head]:
    return [*portrait_heads(data), *scene_heads(data)]


def load_photos(data: Path) -> list[Photo]:
    found, photos = found_faces(), []
    for source in ("rooms", *SCENE_SETS, "genki", "london", "pointing04"):
        by_file: dict[str, Photo] = {}
        for row in read_rows(data / source / "labels.csv"):
            name = row["file"]
            if name not in by_file:
                by_file[name] = Photo(source, data / source / name, is_held_out(source, row))
                truths = [face_truth(face) for face in found[source, name]]
                by_file[name].heads += [np.r_[t[f.HEAD], t[f.HEAD_SIZE]] for t in truths]
            if source == "hardhat" or row.get("model_yaw"):
                t = face_truth(row) if "model_yaw" in row else hardhat_head(row)
                by_file[name].heads.append(np.r_[t[f.HEAD], t[f.HEAD_SIZE]])
            elif source == "coco":
                by_file[name].heads += _coco_guesses(row)
        kept = list(by_file.values())
        photos += kept[:: {"genki": 2, "london": 6, "pointing04": 18}.get(source, 1)]
    return photos


def _coco_guesses(row: Row) -> list[np.ndarray]:
    """Places where a labelled person's head may be."""
    x, y, w, h = numbers(row, "person_x", "person_y", "person_w", "person_h")
    names = ("nose", "left_eye", "right_eye", "left_ear", "right_ear")
    points = np.array([numbers(row, f"{name}_x", f"{name}_y") for name in names])
    points = points[~np.isnan(points[:, 0])]
    sizes = {min(w, h / 6), min(w, h) / 2, min(w, h)}
    return [
        np.r_[points.mean(0) if len(points) else (x + w / 2, y + size / 2), size]
        for size in sorted(sizes)
    ]
