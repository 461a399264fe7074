"""Finds the camera's place from points that were measured in the room and found in the picture."""

import cv2
import numpy as np

from edgevision.geometry.camera import Camera, GeometryError, Lens

MIN_POINTS = 4
MIN_SPREAD = 0.02  # of the points across their longest direction, as a share of that along it
MAX_MISS_DEGREES = 3.0
MAX_TILT_DEGREES = 45


def misses_metres(camera: Camera, pixels: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """How far each measured point lies from the ray through its pixel."""
    offsets = positions - camera.position
    ranges = np.linalg.norm(offsets, axis=1, keepdims=True)
    return np.linalg.norm(camera.rays(pixels) * ranges - offsets, axis=1)


def check_points(lens: Lens, pixels: np.ndarray, positions: np.ndarray) -> None:
    """Refuses points that cannot fix a camera, whatever its lens."""
    outside = ~lens.shows(pixels)
    if outside.any():
        size = "x".join(map(str, lens.size))
        raise GeometryError(f"this pixel is outside the {size} picture", int(outside.argmax()))
    if len(np.unique(positions.round(2), axis=0)) < MIN_POINTS:
        raise GeometryError(f"needs {MIN_POINTS} points at different positions")
    for points, where in ((positions, "room"), (pixels, "picture")):
        spread = np.linalg.svd(points - points.mean(0), compute_uv=False)
        if spread[1] <= MIN_SPREAD * spread[0]:
            raise GeometryError(f"the points are in a line in the {where}; add one well off it")


def best_place(lens: Lens, pixels: np.ndarray, positions: np.ndarray) -> Camera:
    """The camera that fits the points best, however badly."""
    plane = lens.to_plane(pixels)
    if (lost := np.isnan(plane).any(1)).any():
        raise GeometryError("the distortion is too strong to reach this pixel", int(lost.argmax()))
    positions = positions.astype(float)
    identity, no_distortion = np.eye(3), np.zeros(4)
    try:
        found, turn, shift = cv2.solvePnP(
            positions, plane, identity, no_distortion, flags=cv2.SOLVEPNP_SQPNP
        )
    except cv2.error:
        found = False
    if not found:
        raise GeometryError("no camera sees these points so; spread them over the room")
    turn, shift = cv2.solvePnPRefineLM(positions, plane, identity, no_distortion, turn, shift)
    axes = cv2.Rodrigues(turn)[0]
    return Camera(lens, -axes.T @ shift.ravel(), axes)


def camera_from_points(lens: Lens, pixels: np.ndarray, positions: np.ndarray) -> Camera:
    """The camera that the points describe. Refuses one that cannot be what was meant."""
    check_points(lens, pixels, positions)
    camera = best_place(lens, pixels, positions)
    if not _worst_degrees(camera, pixels, positions) <= MAX_MISS_DEGREES:
        raise _blame(lens, pixels, positions, camera)
    if camera.position[2] <= 0:
        raise GeometryError(
            "the points put the camera under the floor; x must grow to the right of "
            "someone who stands at the front and faces the class"
        )
    if camera.axes[1, 2] > 0.1 or abs(camera.axes[0, 2]) > np.sin(np.radians(MAX_TILT_DEGREES)):
        raise GeometryError(
            "the points say that the picture is on its side or upside down; "
            "check their order, or set capture.rotation in unit.yaml"
        )
    return camera


def _worst_degrees(camera: Camera, pixels: np.ndarray, positions: np.ndarray) -> float:
    ranges = np.linalg.norm(positions - camera.position, axis=1).clip(1e-6)
    return float(np.degrees((misses_metres(camera, pixels, positions) / ranges).max()))


def _blame(lens: Lens, pixels: np.ndarray, positions: np.ndarray, camera: Camera) -> GeometryError:
    """A wrong point pulls the fit toward itself, so look for one that the others agree without."""
    fits = []
    for index in range(len(pixels) if len(pixels) > MIN_POINTS + 1 else 0):
        others = np.delete(pixels, index, 0), np.delete(positions, index, 0)
        try:
            without = best_place(lens, *others)
        except GeometryError:
            continue
        miss = misses_metres(without, pixels, positions)[index]
        fits.append((_worst_degrees(without, *others), index, miss))
    if fits and min(fits)[0] <= MAX_MISS_DEGREES / 3:
        _, index, miss = min(fits)
        return GeometryError(f"this point is {miss * 100:.0f} cm from where the rest put it", index)
    miss = misses_metres(camera, pixels, positions).max()
    return GeometryError(
        f"the points disagree by up to {miss * 100:.0f} cm; check each pixel and position, "
        "that x grows to the right in the picture, and horizontal_fov"
    )
