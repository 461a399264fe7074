"""Remakes the README's picture, a frame of the demo as the shipped model reads it.

python -m tests.demo.picture
"""

from pathlib import Path

import cv2

from edgevision import overlay
from edgevision.demo.tour import demo_lesson
from edgevision.pipeline import Pipeline
from edgevision.vision.model import load_model

OUT = Path(__file__).parents[2] / "docs" / "images" / "demo.png"
SECONDS = 10

if __name__ == "__main__":
    lesson = demo_lesson()
    pipeline = Pipeline(load_model(), lesson.room)
    for image, seconds in lesson.frames(SECONDS):
        reading = pipeline.process(image, seconds)
    smooth = cv2.bilateralFilter(image, 7, 8, 3)  # without its sensor noise, the file is smaller
    drawn = overlay.draw(smooth, reading, pipeline.layout)
    OUT.parent.mkdir(exist_ok=True)
    cv2.imwrite(str(OUT), drawn, [cv2.IMWRITE_PNG_COMPRESSION, 9])
