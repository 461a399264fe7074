"""Times the view checks on videos, and counts their verdicts: benchmark.py VIDEO..."""

import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2

from edgevision.cameras.aim import AimWatch
from edgevision.cameras.framing import Framing
from edgevision.cameras.view import View

cv2.setNumThreads(1)
for path in sys.argv[1:]:
    video, view = cv2.VideoCapture(path), View(Framing(None, 0, []))
    fps, verdicts, costs = video.get(cv2.CAP_PROP_FPS), Counter(), []
    with tempfile.TemporaryDirectory() as folder:
        view.aim = AimWatch(Path(folder, "aim.json"), 1)
        while (image := video.read()[1]) is not None:
            start = time.thread_time()
            verdicts[view.judge(image, len(costs) / fps, float("inf")) or "usable"] += 1
            costs.append(time.thread_time() - start)
    settled = costs[round(3 * fps) :]
    print(f"{path}: {1e6 * sum(settled) / len(settled):.0f} µs a frame, {dict(verdicts)}")
