"""Drawn rooms for the camera tests, seen through a camera that can be turned."""

import cv2
import numpy as np

SIZE = WIDTH, HEIGHT = 640, 360
FOCAL = WIDTH / 2 / np.tan(np.radians(40))


def furnished(seed):
    """A wall of upright and tilted things, with room around the picture to turn into."""
    random = np.random.default_rng(seed)
    wall = np.full((HEIGHT * 2, WIDTH * 2), 130, np.uint8)
    for _ in range(300):
        centre, size = random.uniform(0, wall.shape[::-1]), random.uniform(15, 120, 2)
        corners = cv2.boxPoints((centre, size, random.choice([0, 0, random.uniform(0, 90)])))
        cv2.fillConvexPoly(wall, corners.astype(np.int32), int(random.integers(50, 220)))
    return wall


def photograph(wall, tilt=0.0, pan=0.0, roll=0.0):
    def lens(width, height):
        return np.array([[FOCAL, 0, width / 2], [0, FOCAL, height / 2], [0, 0, 1]])

    turn = cv2.Rodrigues(np.radians([tilt, pan, roll]))[0]
    to_wall = lens(*wall.shape[::-1]) @ turn @ np.linalg.inv(lens(*SIZE))
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    return cv2.warpPerspective(wall, to_wall, SIZE, flags=flags, borderMode=cv2.BORDER_REFLECT)


def crowded(picture, seed, people=30):
    random, picture = np.random.default_rng(seed), picture.copy()
    for _ in range(people):
        x, y = int(random.integers(WIDTH)), int(random.integers(HEIGHT // 4, HEIGHT))
        cv2.ellipse(picture, (x, y + 35), (28, 36), 0, 0, 360, int(random.integers(255)), -1)
        cv2.circle(picture, (x, y - 10), 15, int(random.integers(255)), -1)
    return picture


_NOISE = np.random.default_rng(0).standard_normal((HEIGHT + 97, WIDTH), np.float32)


def noisy(picture, frame, sigma=3):
    return np.clip(picture + sigma * _NOISE[frame % 97 :][:HEIGHT], 0, 255).astype(np.uint8)
