"""Judges whether a picture shows the room: not dark, covered, frozen or moved.

Each frame costs a glance at a few hundred pixels. The closer look, at a thumbnail's edges, is taken
every few seconds, and at once when the glance shows that much has changed.
"""

import math

import cv2
import numpy as np

from edgevision.cameras.aim import AimWatch
from edgevision.cameras.edges import THUMBNAIL, find_edges, thumbnail
from edgevision.cameras.framing import Framing

GLANCE = 32, 18
LOOK_SECONDS = 4.0
DOUBT_SECONDS = 1.0  # between looks while something seems wrong
SOONEST_SECONDS = 0.25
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
        self._glance = b""
        self._changed_at = self._looked_at = -math.inf
        self._glance_at_look = np.zeros(GLANCE[::-1], np.uint8)
        self._much_change = 0.0
        self._usual_edge_px = 0

    def judge(self, image: np.ndarray, seconds: float, frozen_seconds: float) -> str | None:
        glance = cv2.resize(image, GLANCE, interpolation=cv2.INTER_NEAREST)
        if glance.ndim == 3:
            glance = cv2.cvtColor(glance, cv2.COLOR_BGR2GRAY)
        if (pixels := glance.tobytes()) != self._glance:
            self._glance, self._changed_at = pixels, seconds
        self.still_seconds = seconds - self._changed_at

        aim, waited = self.aim, seconds - self._looked_at
        doubt = self._problem or (aim and aim.in_doubt)
        if waited >= (DOUBT_SECONDS if doubt else LOOK_SECONDS) or (
            waited >= SOONEST_SECONDS
            and cv2.norm(glance, self._glance_at_look, cv2.NORM_L1) > self._much_change
        ):
            self._looked_at, self._glance_at_look = seconds, glance
            self._much_change = CHANGE * cv2.sumElems(glance)[0] + 2 * glance.size
            self._problem = self._look(image, seconds, aim)

        if self._problem:
            return self._problem
        if self.still_seconds >= frozen_seconds:
            return "frozen"
        return "moved" if aim and aim.moved else None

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
