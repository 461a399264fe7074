"""Judges whether a picture shows the room: not dark, covered, frozen or moved.

A few times a second it glances at a few hundred pixels. The closer look, at a thumbnail's edges, is
taken every few seconds, and at once when the glance shows that much has changed.
"""

import math

import cv2
import numpy as np

from edgevision.cameras.aim import AimWatch
from edgevision.cameras.edges import THUMBNAIL, find_edges, thumbnail
from edgevision.cameras.framing import Framing

GLANCE_COLUMNS = 32
GLANCE_SECONDS = 0.25
LOOK_SECONDS = 5.0
DOUBT_SECONDS = 1.0  # between looks while something seems wrong
CHANGE = 0.15  # of the brightness, averaged over the picture
DARK_LEVEL = 28  # of 255; a lamp or a screen in a dark room may be brighter
DIM_LEVEL = 40
FEWEST_EDGE_PX = 8  # less than the outline of one small face
FURNISHED_EDGE_PX = 1000


class View:
    def __init__(self, framing: Framing) -> None:
        self.aim: AimWatch | None = None
        self.still_seconds = 0.0  # for how long the picture has been exactly the same
        shown = framing.blank(np.full(THUMBNAIL[::-1], 255, np.uint8))
        self._shown = cv2.erode(shown, np.ones((9, 9), np.uint8))  # a mask's rim is no edge
        self._problem: str | None = None
        self._glance = self._glance_at_look = b""
        self._changed_at = self._glanced_at = self._looked_at = -math.inf
        self._much_change = 0.0
        self._usual_edge_px = 0

    def judge(self, image: np.ndarray, seconds: float, frozen_seconds: float) -> str | None:
        aim = self.aim
        if seconds - self._glanced_at >= GLANCE_SECONDS:
            self._glance_at(image, seconds)
            doubt = self._problem or (aim and aim.in_doubt)
            due = seconds - self._looked_at >= (DOUBT_SECONDS if doubt else LOOK_SECONDS)
            if due or self._much_has_changed():
                self._looked_at, self._glance_at_look = seconds, self._glance
                self._much_change = CHANGE * sum(self._glance) + 2 * len(self._glance)
                self._problem = self._look(image, seconds, aim)
        if self._problem:
            return self._problem
        if self.still_seconds >= frozen_seconds:
            return "frozen"
        return "moved" if aim and aim.moved else None

    def _glance_at(self, image: np.ndarray, seconds: float) -> None:
        step = max(image.shape[1] // GLANCE_COLUMNS, 1)
        green = image[..., 1] if image.ndim == 3 else image
        glance = green[step // 2 :: step, step // 2 :: step].tobytes()
        if glance != self._glance:
            self._glance, self._changed_at = glance, seconds
        self._glanced_at, self.still_seconds = seconds, seconds - self._changed_at

    def _much_has_changed(self) -> bool:
        now, then = (np.frombuffer(g, np.uint8) for g in (self._glance, self._glance_at_look))
        return len(now) != len(then) or cv2.norm(now, then, cv2.NORM_L1) > self._much_change

    def _look(self, image: np.ndarray, seconds: float, aim: AimWatch | None) -> str | None:
        small = thumbnail(image)
        lit = cv2.countNonZero(cv2.inRange(small, np.array(DARK_LEVEL), np.array(255)))
        if lit <= 0.02 * cv2.countNonZero(self._shown):
            return "dark"
        brightness = cv2.mean(small, self._shown)[0]
        edges = find_edges(small, brightness, self._shown)
        # A cover may leave a few edges: its own rim, or the clock that a camera prints.
        furnished = self._usual_edge_px >= FURNISHED_EDGE_PX
        if len(edges.x) < (self._usual_edge_px / 10 if furnished else FEWEST_EDGE_PX):
            return "dark" if brightness < DIM_LEVEL else "covered"
        self._usual_edge_px = len(edges.x)
        if aim:
            aim.look(edges, seconds)
        return None
