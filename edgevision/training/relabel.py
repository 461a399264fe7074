"""Makes the model-labelled files in labels/, with the CNN peers as teachers: `make labels`.

poses.csv.gz has FairFace's poses and smiles, read after its tight crops were set into whole heads,
as the teachers expect them. faces.csv.gz has every face that can be seen in the photos of several
people, so that none is mined as background; angles are given only for the sure ones.
outlines.csv.gz has a polygon round each person who was photographed with hair and shoulders, by
MediaPipe's selfie segmentation: each corner's x and y, as a step from the one before.
"""

import csv
import gzip
import io
import runpy
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from edgevision.training import datasets, portraits
from edgevision.vision import fields as f

POINT_NAMES = [
    f"{name}_{axis}" for name in ("eye1", "eye2", "nose", "mouth1", "mouth2") for axis in "xy"
]
ANGLES = ["yaw", "pitch", "roll", "smile"]
FAINTEST_FACE = 0.4


class Teachers:
    def __init__(self, peers_script: Path, weights: Path) -> None:
        self.peers, self.weights = runpy.run_path(str(peers_script)), weights

    def infer(self, name: str, images: list[np.ndarray]) -> Any:
        return self.peers["infer"](self.weights / name, images)

    def pose_and_smile(self, images: list[np.ndarray], box: list[float]) -> list[float]:
        """From two pictures of one face in one box: a tighter crop, and a wider one mirrored."""

        def views(margins: tuple[float, float]) -> list[np.ndarray]:
            crops = [
                self.peers["crop"](i, box, m, 64) for i, m in zip(images, margins, strict=True)
            ]
            return [crops[0], crops[1][:, ::-1]]

        faces = [(view - 127.5) / 128 for view in views((1.5, 1.7))]
        euler = np.mean(
            [[self.infer(n, [face])[0][0] for face in faces] for n in self.peers["FSA"]], 0
        )
        euler[1] *= [-1, 1, -1]
        yaw, pitch, roll = np.radians(euler.mean(0))
        azimuth = np.arctan2(-np.sin(yaw), np.cos(yaw) * np.cos(pitch))
        elevation = np.arcsin(np.cos(yaw) * np.sin(pitch))
        smile = self.infer(self.peers["EMOTION"] + ".xml", views((1.1, 1.2)))[0][:, 1].mean()
        return [*np.degrees([azimuth, elevation, roll]).round(1), round(float(smile), 2)]

    def faces(self, image: np.ndarray, side: int) -> list[tuple[float, np.ndarray, np.ndarray]]:
        """Score, box and five points of each face, with the photo enlarged to `side`."""
        scale = side / max(image.shape[:2])
        canvas = np.zeros((side, side, 3), np.uint8)
        fitted = cv2.resize(image, None, fx=scale, fy=scale)[:side, :side]
        canvas[: fitted.shape[0], : fitted.shape[1]] = fitted
        out, found = self.infer(self.peers["YUNET"], [canvas]), []
        for stride in (8, 16, 32):
            scores = np.sqrt(out[f"cls_{stride}"][0, :, 0] * out[f"obj_{stride}"][0, :, 0])
            for index in np.flatnonzero(scores > FAINTEST_FACE):
                cell = np.array([index % (side // stride), index // (side // stride)])
                offset, size = np.split(out[f"bbox_{stride}"][0, index], 2)
                box = np.r_[cell + offset - np.exp(size) / 2, np.exp(size)]
                points = out[f"kps_{stride}"][0, index] + np.tile(cell, 5)
                found.append((float(scores[index]), box * stride / scale, points * stride / scale))
        kept = cv2.dnn.NMSBoxes([list(x[1]) for x in found], [x[0] for x in found], 0, 0.3)
        return [found[index] for index in kept]


def write(name: str, own: list[str], modelled: list[str], rows: list[list[Any]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(own + [f"model_{column}" for column in modelled])
    writer.writerows([[cell if isinstance(cell, str) else f"{cell:g}" for cell in r] for r in rows])
    (datasets.LABELS / name).write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))


def label_poses(data: Path, teachers: Teachers) -> None:
    heads = list(datasets.portrait_heads(data, relabelled=False))
    guests = [head for head in heads if head.source == "fairface"]
    hosts = [head for head in heads if head.source != "fairface"]
    wanted, offered = (np.array([head.truth for head in group]) for group in (guests, hosts))
    like, rows = portraits.like_hosts(wanted, offered, np.random.default_rng(0)), []
    for head, choices in zip(tqdm(guests, "poses"), like, strict=True):
        guest, images = portraits.cut_portrait(head, colour=True), []
        for index in choices[[0, -1]]:
            host = portraits.cut_portrait(hosts[max(index, ~index)], colour=True)
            host = portraits.mirrored(host) if index < 0 else host
            images.append(portraits.set_into(guest, host).image)
        w = float(head.row["model_w"]) * portraits.FACE_PX / head.truth[f.FACE_SIZE]
        h = portraits.FACE_PX / 0.866
        box = [(portraits.SIDE - w) / 2, (portraits.SIDE - h) / 2, w, h]
        rows.append([head.source, head.row["file"], *teachers.pose_and_smile(images, box)])
    write("poses.csv.gz", ["set", "file"], ANGLES, rows)


def label_faces(data: Path, teachers: Teachers) -> None:
    rows = []
    for source, side in {"hardhat": 768, "coco": 768, "genki": 192}.items():
        for path in tqdm(sorted((data / source / "images").iterdir()), source):
            image = portraits.read_photo(path, colour=True)
            for score, box, points in teachers.faces(image, side):
                sure = score >= datasets.SURE_FACE and source in datasets.SCENE_SETS
                angles = teachers.pose_and_smile([image] * 2, box.tolist()) if sure else [0] * 4
                where = np.r_[box, points].astype(float).round(1)
                rows.append([source, f"images/{path.name}", round(score, 2), *where, *angles])
    write("faces.csv.gz", ["set", "file", "score"], [*"xywh", *POINT_NAMES, *ANGLES], rows)


def label_outlines(data: Path, weights: Path) -> None:
    segmenter, rows, middle = cv2.dnn.readNet(str(weights)), [], portraits.SIDE // 2
    heads = [h for h in datasets.portrait_heads(data, relabelled=False) if h.source != "fairface"]
    for head in tqdm(heads, "outlines"):
        portrait = portraits.cut_portrait(head, colour=True)
        segmenter.setInput(cv2.dnn.blobFromImage(portrait.image, 1 / 255, (256, 256), swapRB=True))
        person = cv2.resize(segmenter.forward().squeeze(), (portraits.SIDE, portraits.SIDE))
        if person[middle - 16 : middle + 16, middle - 8 : middle + 8].mean() < 0.9:
            continue
        # Well inside, so that none of the wall behind comes along.
        inside = (cv2.resize(person, None, fx=2, fy=2) > 0.75).astype(np.uint8)
        outlines = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        corners = cv2.approxPolyDP(max(outlines, key=cv2.contourArea), 1.4, True)[:, 0]
        from_face = ((corners + 0.5) / 2 - middle) * portrait.native_px / portraits.FACE_PX
        points = np.rint(from_face + head.truth[f.FACE]).astype(int)
        steps = np.diff(points, axis=0, prepend=0)
        rows.append([head.source, head.row["file"], " ".join(map(str, steps.ravel()))])
    write("outlines.csv.gz", ["set", "file"], ["outline"], rows)


if __name__ == "__main__":
    data, peers_script, weights, segmenter = map(Path, sys.argv[1:])
    label_outlines(data, segmenter)
    label_faces(data, Teachers(peers_script, weights))
    label_poses(data, Teachers(peers_script, weights))
