"""A Reading as the line that `analyze` prints."""

import json
from functools import lru_cache

import numpy as np

from edgevision.readings import Heads, Reading, Seats

# One format call for all heads is several times as fast as building dicts for json.dumps.
HEAD = (
    '{"box": [%.0f, %.0f, %.0f, %.0f], "score": %.5f, "ellipse": [%.1f, %.1f, %.1f, %.1f, %.1f], '
    '"nose": [%.1f, %.1f], "yaw": %.1f, "pitch": %.1f, "roll": %.1f, "smile": %.3f}'
)
SMILING = {1: "true", 0: "false", -1: "null"}

_quoted = lru_cache(maxsize=1024)(json.dumps)


def reading_line(source: str, frame: int, reading: Reading) -> str:
    seats = "" if reading.seats is None else f', "seats": {{{_seats(reading.seats)}}}'
    heads = _heads(reading.heads)
    return f'{{"source": {_quoted(source)}, "frame": {frame}, "heads": [{heads}]{seats}}}'


def _heads(heads: Heads) -> str:
    pose = heads.yaw, heads.pitch, heads.roll
    ellipse = heads.ellipse + 0 * heads.ellipse.sum(1, keepdims=True)  # all known, or none
    table = np.column_stack([heads.box, heads.score, ellipse, heads.nose, *pose, heads.smile])
    text = ", ".join([HEAD] * len(heads)) % tuple(table.ravel().tolist())
    for unknown in ("[nan, nan, nan, nan, nan]", "[nan, nan]", "nan"):
        text = text.replace(unknown, "null")
    return text


def _seats(seats: Seats) -> str:
    states = seats.target.tolist(), seats.confidence.tolist(), seats.smiling.tolist()
    return ", ".join(
        f'{_quoted(seat)}: {{"target": {_quoted(seats.target_names[target])}, "confidence": '
        f'{round(confidence, 3) if confidence >= 0 else "null"}, "smiling": {SMILING[smiling]}}}'
        for seat, target, confidence, smiling in zip(seats.ids, *states, strict=True)
    )
