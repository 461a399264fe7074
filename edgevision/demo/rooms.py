"""Rooms of any size whose seats fill the camera's picture."""

import itertools
import math
from string import ascii_uppercase

from edgevision.config.room import Room

NOSE_HEIGHT = 1.2
ROW_GAP = 1.1  # metres
CAMERA_Y = 0.2


def classroom(seats: int = 12, size: tuple[int, int] = (1920, 1080)) -> Room:
    """Rows A, B, ... grow longer toward the back. The targets are `whiteboard` and `screen`."""
    gap = 0.75 if seats <= 60 else 0.65  # a hall is packed closer, to keep its faces readable
    in_front = min(seats, math.ceil(1.1 * math.sqrt(seats) - 0.5))
    half_width = (in_front - 1) / 2 * gap + 0.65
    near = max(4.0, 2.1 * half_width)
    places: dict[str, tuple[float, float]] = {}
    for row in itertools.count():
        far = near + row * ROW_GAP
        count = min(in_front + row, seats - len(places))
        first = -((in_front + row - 1) / 2 - (in_front + row - count) // 2) * gap
        places |= {f"{ascii_uppercase[row]}{n + 1}": (first + n * gap, far) for n in range(count)}
        if len(places) == seats:
            break
    middle = round(max(0.6 * near, 1.3 - min(x for x, _ in places.values())), 1)
    rise = round(0.2 * far, 1)
    half_view = max((abs(x) + 0.65) / y for x, y in places.values())
    boards = {"whiteboard": (0.2, 0.56), "screen": (-0.56, -0.2)}
    return Room.model_validate(
        {
            "camera": {
                "image_size": size,
                "horizontal_fov": round(2 * math.degrees(math.atan(max(half_view, 0.3)))),
                "position": [middle, CAMERA_Y, round(NOSE_HEIGHT + rise, 1)],
                "look_at": [middle, round(CAMERA_Y + 2 / (1 / near + 1 / far), 1), 1.05],
            },
            "seats": [
                {"id": name, "position": [round(middle + x, 2), round(CAMERA_Y + y, 2)]}
                for name, (x, y) in places.items()
            ],
            "targets": [
                {
                    "id": name,
                    "corners": [
                        [round(middle + left * near, 1), 0, 0.9],
                        [round(middle + right * near, 1), 0, round(0.9 + 0.32 * near, 1)],
                    ],
                }
                for name, (left, right) in boards.items()
            ],
        }
    )
