"""Draws a Reading over its frame: heads, angles, targets, smiles and the class's pie chart."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from edgevision.canvas import INK, PAPER, SMILE, Canvas
from edgevision.geometry.blanking import blanked, excluded_boxes
from edgevision.geometry.layout import Layout
from edgevision.readings import ABSENT, AWAY, DESK, UNKNOWN, Heads, Reading, Seats

# Okabe and Ito's palette, which stays distinct with colour blindness, and then some more.
TARGET_COLOURS = ("#56b4e9", "#2fc79a", "#cc79a7", "#8f9bff", "#b5d94c", "#7fe0e0", "#d9a3ff")
BUILT_IN_COLOURS = {DESK: "#e6b422", AWAY: "#f0703c", UNKNOWN: "#b4bac4", ABSENT: "#646b78"}
LEGEND_ROWS = 10


@dataclass(frozen=True)
class Slice:
    name: str
    count: int
    colour: str


def target_colour(target_names: tuple[str, ...], index: int) -> str:
    return BUILT_IN_COLOURS.get(target_names[index], TARGET_COLOURS[index % len(TARGET_COLOURS)])


def target_slices(seats: Seats) -> list[Slice]:
    counts = np.bincount(seats.target, minlength=len(seats.target_names)).tolist()
    return [
        Slice(name, counts[index], target_colour(seats.target_names, index))
        for index, name in enumerate(seats.target_names)
    ]


def pointer_tips(heads: Heads) -> np.ndarray:
    """(n, 2): the end of a stick that points out of each nose, as the camera sees it."""
    yaw, pitch = np.radians(heads.yaw), np.radians(heads.pitch)
    sideways = np.column_stack([np.sin(yaw) * np.cos(pitch), -np.sin(pitch)])
    return heads.nose + 1.3 * heads.face_px[:, None] * sideways


def draw(image: np.ndarray, reading: Reading, layout: Layout | None = None) -> np.ndarray:
    """A copy of a BGR frame with the reading on it, and excluded seats blanked."""
    canvas = Canvas(blanked(image, excluded_boxes(layout.room if layout else None)))
    heads, seats = reading.heads, reading.seats
    tags: list[tuple[str, str]] = [("", TARGET_COLOURS[0])] * len(heads)
    smiling = heads.smile > 0.5
    if seats and layout:
        tags = [("", BUILT_IN_COLOURS[UNKNOWN])] * len(heads)
        pixels, sides = layout.seat_pixels[~layout.excluded], layout.face_px[~layout.excluded]
        for index, (seat, head) in enumerate(zip(seats.ids, seats.head, strict=True)):
            target = seats.target[index]
            text = f"{seat} {seats.target_names[target]}"
            colour = target_colour(seats.target_names, target)
            if head >= 0:
                tags[head] = text, colour
                smiling[head] = seats.smiling[index] == 1
            else:
                _draw_seat(canvas, pixels[index], sides[index], text, colour)
        _draw_chart(canvas, target_slices(seats), pixels, int((seats.smiling == 1).sum()))
    tips = pointer_tips(heads)
    for head in np.argsort(heads.face_px):  # near heads over far ones
        text, colour = tags[head]
        _draw_head(canvas, heads, head, tips[head], text, colour, smiling[head])
    if not seats:
        _draw_chart(canvas, _smile_slices(heads), None, None)
    return canvas.image


def _smile_slices(heads: Heads) -> list[Slice]:
    """Without a room there are no targets, so the chart counts smiles."""
    return [
        Slice("smile", int((heads.smile > 0.5).sum()), SMILE),
        Slice("no smile", int((heads.smile <= 0.5).sum()), TARGET_COLOURS[0]),
        Slice(UNKNOWN, int(np.isnan(heads.smile).sum()), BUILT_IN_COLOURS[UNKNOWN]),
    ]


def _text_px(face_px: float) -> float:
    return round(min(max(8, 0.2 * float(face_px)), 22))


def _draw_seat(canvas: Canvas, pixel: np.ndarray, side: float, text: str, colour: str) -> None:
    canvas.arc(pixel, (0.3 * side, 0.3 * side), colour, 2)
    canvas.tag(text, pixel - (0, 0.4 * side), _text_px(side), INK, colour)


def _draw_head(
    canvas: Canvas, heads: Heads, i: int, tip: np.ndarray, text: str, colour: str, smiling: bool
) -> None:
    x, y, w, h = heads.box[i].tolist()
    size, stroke = _text_px(heads.face_px[i]), max(1, round(w / 45))
    canvas.brackets(heads.box[i], colour, stroke + 1)
    if math.isfinite(sum(ellipse := heads.ellipse[i].tolist())):
        canvas.arc(ellipse[:2], ellipse[2:4], colour, stroke, tilt=ellipse[4])
    if math.isfinite(tip[0] + tip[1]):
        canvas.line([heads.nose[i], tip], INK, stroke + 2)
        canvas.line([heads.nose[i], tip], PAPER, stroke)
        canvas.disc(tip, stroke + 1.5, colour)
        angles = f"{round(heads.yaw.item(i)):+d}  {round(heads.pitch.item(i)):+d}"
        canvas.tag(angles, (x + w / 2, y + h + 1.6 * size), 0.85 * size, PAPER, INK)
    if text:
        canvas.tag(text, (x + w / 2, y - 2), size, INK, colour)
    if smiling:
        canvas.smiley(np.array([x + w, y + h - 0.6 * size]), 0.85 * size)


def _draw_chart(
    canvas: Canvas, slices: list[Slice], avoid: np.ndarray | None, smiles: int | None
) -> None:
    """A ring and its legend, in the corner that is farthest from the pixels to avoid."""
    height, width = canvas.image.shape[:2]
    em = max(9.0, width / 120)
    rows = slices
    if len(rows) > LEGEND_ROWS:
        rows = sorted(slices, key=lambda part: -part.count)[:LEGEND_ROWS]
    lines = len(rows) + (smiles is not None)
    names = [part.name[:18] for part in rows]
    names_px = max(canvas.text_width(name, em) for name in [*names, "smiling"])
    card = np.array([names_px + 16 * em, max(9.5, 1.9 * lines + 1.6) * em])
    if (card + 2 * em > (0.7 * width, 0.7 * height)).any():
        return  # it would hide the picture
    far = np.array([width, height]) - card - em
    corners = np.array([(far[0], em), (em, em), (em, far[1]), far])
    corner = corners[0]
    if avoid is not None and len(avoid):
        gaps = (np.abs(avoid - (corners + card / 2)[:, None]) - card / 2).max(2).min(1)
        corner = corners[gaps.clip(max=5 * em).argmax()]
    canvas.shade(corner, card)

    total = sum(part.count for part in slices)
    centre, radius = corner + np.array([4.9 * em, card[1] / 2]), 3.7 * em
    start = -90.0
    canvas.disc(centre, radius, BUILT_IN_COLOURS[ABSENT])
    for part in filter(lambda part: part.count, slices):
        end = start + 360 * part.count / total
        canvas.arc(centre, (radius, radius), part.colour, cv2.FILLED, span=(start, end))
        start = end
    canvas.disc(centre, 0.58 * radius, INK)
    canvas.text(str(total), centre + np.array([0, 0.7 * em]), 1.5 * em, PAPER, 0.5)

    left, top = corner[0] + 10.2 * em, centre[1] - 0.95 * em * (lines - 1)
    entries = [(name, part.count) for name, part in zip(names, rows, strict=True)]
    for line, (name, count) in enumerate([*entries, ("smiling", smiles or 0)][:lines]):
        spot = np.array([left, top + 1.9 * em * line])
        if line < len(rows):
            canvas.disc(spot, 0.5 * em, rows[line].colour)
        else:
            canvas.smiley(spot, 0.65 * em)
        baseline = spot[1] + 0.45 * em
        canvas.text(name, (left + 1.2 * em, baseline), em, PAPER)
        canvas.text(str(count), (corner[0] + card[0] - 1.2 * em, baseline), em, PAPER, 1)
