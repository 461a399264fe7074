"""Cameras that owe nothing to edgevision.geometry: turned by angles, and projected by OpenCV."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class TrueCamera:
    position: tuple
    pan: float  # degrees to the right of straight down the room
    tilt: float  # degrees below the horizon
    fov: float = 80
    distortion: tuple = (0, 0)
    roll: float = 0
    size: tuple = (1920, 1080)

    @property
    def rotation(self):
        """From the room's axes to OpenCV's."""
        turns = [(0, 0, self.roll), (90 + self.tilt, 0, 0), (0, 0, self.pan)]
        roll, tilt, pan = (cv2.Rodrigues(np.radians(turn))[0] for turn in turns)
        return roll @ tilt @ pan

    @property
    def focal(self):
        return self.size[0] / 2 / np.tan(np.radians(self.fov / 2))

    def project(self, points):
        (width, height), focal = self.size, self.focal
        matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
        turn, shift = cv2.Rodrigues(self.rotation)[0], -self.rotation @ self.position
        bend = np.array([*self.distortion, 0, 0], float)
        return cv2.projectPoints(np.array(points, float), turn, shift, matrix, bend)[0][:, 0]

    def pose(self, nose, looked_at):
        """Yaw and pitch, as this camera sees a head that faces a spot."""
        toward = unit(np.subtract(self.position, nose))
        right = unit(self.rotation[0] - (self.rotation[0] @ toward) * toward)
        facing = unit(np.subtract(looked_at, nose))
        yaw = np.arctan2(facing @ right, facing @ toward)
        return np.degrees([yaw, np.arcsin(facing @ np.cross(toward, right))])

    def sighting(self, noses):
        """Nose u, nose v and face side for each head."""
        across = self.project(np.add(noses, 0.155 * self.rotation[1])) - self.project(noses)
        return np.column_stack([self.project(noses), np.linalg.norm(across, axis=1)])

    def lens(self):
        return {"image_size": self.size, "horizontal_fov": self.fov, "distortion": self.distortion}

    def by_look_at(self):
        look_at = (self.position + 3 * self.rotation[2]).tolist()
        return self.lens() | {"position": self.position, "look_at": look_at}

    def by_points(self, positions, pixels=None):
        pixels = self.project(positions) if pixels is None else pixels
        pairs = zip(pixels.tolist(), np.array(positions).tolist(), strict=True)
        return self.lens() | {"points": [{"pixel": a, "position": b} for a, b in pairs]}


def unit(vector):
    return vector / np.linalg.norm(vector)


def seat_grid(columns=4, rows=3, front=3.0, across=0.8, back=1.1):
    xs = 4 + across * (np.arange(columns) - (columns - 1) / 2)
    return np.array([(x, front + back * row, 1.2) for row in range(rows) for x in xs])


def room_of(camera, noses=None, **changes):
    """A room file's contents, with seats S0, S1..."""
    noses = seat_grid() if noses is None else noses
    seats = [{"id": f"S{i}", "position": nose[:2].tolist()} for i, nose in enumerate(noses)]
    targets = [
        {"id": "board", "corners": [[2, 0, 0.9], [6, 0, 2.1]]},
        {"id": "side", "corners": [[0, 1, 1], [0, 3, 2]]},
    ]
    return {"camera": camera, "seats": seats, "targets": targets} | changes


CAMERAS = {
    "front": TrueCamera((4, 0.2, 2.6), pan=0, tilt=20),
    "high": TrueCamera((4, 0.5, 4.5), pan=0, tilt=42),
    "corner": TrueCamera((0.3, 0.3, 2.8), pan=42, tilt=18),
    "wide": TrueCamera((4, 0.6, 2.7), pan=-3, tilt=24, fov=102, distortion=(-0.16, 0.025)),
}
MARKERS = [
    (2.5, 3, 0), (5.5, 3.2, 0), (3, 2.4, 0.75), (5.2, 2.4, 0.75),
    (1.5, 6, 0.75), (6.5, 6, 0), (2, 7, 1.9), (7, 6.5, 1.9),
]  # fmt: skip
