"""Cartoon heads whose pose and smile can be seen, for training without photos."""

import cv2
import numpy as np

from edgevision.training.datasets import derive_head
from edgevision.vision import fields as f

SIDE = 160


def drawn_head(yaw, pitch, smiling, rng):
    """A picture and its truth. Stripes stand in for all that a real face shows of its pose."""
    truth = f.blank(1)[0]
    truth[f.FACE], truth[f.FACE_SIZE] = rng.uniform(75, 85, 2), rng.uniform(56, 64)
    truth[[f.YAW, f.PITCH, f.ROLL, f.SMILE_ODDS]] = yaw, pitch, 0, smiling
    truth[f.NOSE] = truth[f.FACE] + np.array([yaw, -pitch]) / 12
    truth[f.EYES], truth[f.MOUTH] = truth[f.NOSE] - (0, 14), truth[f.NOSE] + (0, 14)
    derive_head(truth)
    y, x = np.mgrid[:SIDE, :SIDE] + 0.5
    u, v = (np.dstack([x, y]) - truth[f.ELLIPSE]).T / truth[
        [f.HALF_WIDTH, f.HALF_HEIGHT], None, None
    ]
    across, down = x // 6 % 2, y // 6 % 2
    skin = 120 + across * (yaw + 90) / 4 + down * (pitch + 90) / 4
    image = np.where(np.hypot(u, v).T < 1, skin, 50) + rng.normal(0, 2, x.shape)
    image = image.astype(np.uint8)
    for point, radius, grey in ((f.NOSE, 3, 255), (f.EYES, 4, 0), (f.MOUTH, 6, 255 * smiling)):
        cv2.circle(image, truth[point].astype(int).tolist(), radius, (int(grey),), -1)
    return image, truth
