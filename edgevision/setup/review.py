"""What the installer should know about a draft: the camera's error and each seat's problems."""

from typing import Any

import numpy as np

from edgevision.config.room import placement_problem
from edgevision.geometry.camera import Camera
from edgevision.geometry.sight import Masks, sight_warnings
from edgevision.readings import FACE_METRES
from edgevision.setup.draft import Draft, Solution

GRID_STEPS = 48


def camera_review(draft: Draft, solution: Solution) -> dict[str, Any]:
    camera, misses = solution.camera, solution.misses_metres
    width, height = camera.lens.size
    checked = misses[np.isfinite(misses)]
    return {
        "position": camera.position,
        "horizontal_fov": camera.lens.horizontal_fov,
        "distortion": camera.lens.distortion,
        "is_lens_solved": solution.is_lens_solved,
        "misses_cm": 100 * misses,
        "error_cm": 100 * checked.mean() if len(checked) else None,
        "view_edges": camera.rays(np.array([[0, height / 2], [width, height / 2]])),
        "grid": camera.project(_floor_grid(*draft.floor)),
    }


def seat_reviews(
    draft: Draft, camera: Camera, frame_size: tuple[int, int], masks: Masks
) -> list[dict[str, Any]]:
    noses = draft.noses(camera)
    pixels, sides = camera.project(noses), FACE_METRES * camera.pixels_per_metre(noses)
    ids = [seat.id for seat in draft.seats]
    warnings = sight_warnings(camera.scaled(frame_size), ids, noses, masks)
    reviews = []
    for index, seat in enumerate(draft.seats):
        problem = placement_problem(seat, noses[index], camera)
        reviews.append(
            {
                "nose": noses[index],
                "pixel": pixels[index],
                "side": sides[index],
                "face_px": sides[index] * frame_size[0] / camera.lens.size[0],
                "problem": problem,
                "warnings": [] if problem or seat.excluded else warnings[index],
            }
        )
    return reviews


def _floor_grid(width: float, depth: float) -> np.ndarray:
    """(lines, steps, 3): a line each metre, and the walls. It should lie flat in the picture."""
    along = [((x, 0, 0), (x, depth, 0)) for x in [*np.arange(width), width]]
    across = [((0, y, 0), (width, y, 0)) for y in [*np.arange(depth), depth]]
    return np.array([np.linspace(start, end, GRID_STEPS) for start, end in [*along, *across]])
