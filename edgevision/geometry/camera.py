"""A camera in the room. Methods take any leading shape, and give NaN where there is no answer."""

import math
from collections.abc import Sequence

import numpy as np

WIDEST_DEGREES = 85  # off the lens's axis
TABLE_STEPS = 4096


class GeometryError(ValueError):
    """A calibration that describes no camera. `point` is the measured point to blame, if any."""

    def __init__(self, cause: str, point: int | None = None) -> None:
        super().__init__(cause)
        self.point = point


def normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors * vectors).sum(-1, keepdims=True))


def direction_angles(vectors: np.ndarray) -> np.ndarray:
    """(..., 2): degrees of azimuth, atan2(y, x), and of elevation."""
    x, y, z = np.moveaxis(vectors, -1, 0)
    return np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1))


def facing_along(axes: np.ndarray, yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
    """Unit vectors in the room, from poses and their `Camera.pose_axes`."""
    turn, nod = np.exp(np.array([yaw, pitch]) * (1j * math.pi / 180))
    turn *= nod.real
    return np.einsum("i...,...ij->...j", np.array([turn.real, turn.imag, nod.imag]), axes)


class Lens:
    """OpenCV's pinhole with two radial terms, centred on the picture.

    The "plane" is the undistorted image at unit depth: x right, y down.
    """

    def __init__(
        self, size: tuple[int, int], focal_px: np.ndarray, distortion: tuple[float, float]
    ) -> None:
        self.size = size
        self.focal_px = focal_px  # along x and y; they differ only by a scaled frame's rounding
        self.distortion = distortion
        self._centre = np.array(size) / 2
        self._bends = any(distortion)
        # The polynomial is inverted by table, as far out as it keeps growing. Past that it folds
        # back, and would put things that are far out of view into the picture.
        squared = np.tan(np.radians(np.linspace(0, WIDEST_DEGREES, TABLE_STEPS))) ** 2
        squared = squared[np.logical_and.accumulate(self._slope(squared) > 0)]
        self._widest_squared = squared[-1]
        self._gains = self._gain(squared)
        self._bent_squared = squared * self._gains**2

    @classmethod
    def from_fov(
        cls, size: tuple[int, int], horizontal_fov: float, distortion: tuple[float, float] = (0, 0)
    ) -> "Lens":
        focal_px = size[0] / 2 / math.tan(math.radians(horizontal_fov / 2))
        return cls(size, np.full(2, focal_px), distortion)

    @property
    def horizontal_fov(self) -> float:
        return math.degrees(2 * math.atan(self.size[0] / 2 / self.focal_px[0]))

    def scaled(self, size: tuple[int, int]) -> "Lens":
        return Lens(size, self.focal_px * size / self.size, self.distortion)

    def shows(self, pixels: np.ndarray) -> np.ndarray:
        return np.asarray(((pixels >= 0) & (pixels <= self.size)).all(-1))

    def to_pixels(self, plane: np.ndarray) -> np.ndarray:
        if self._bends:
            squared = (plane * plane).sum(-1, keepdims=True)
            plane = plane * np.where(squared <= self._widest_squared, self._gain(squared), np.nan)
        return plane * self.focal_px + self._centre

    def to_plane(self, pixels: np.ndarray) -> np.ndarray:
        plane = (pixels - self._centre) / self.focal_px
        if self._bends:
            squared = (plane * plane).sum(-1, keepdims=True)
            plane /= np.interp(squared, self._bent_squared, self._gains, right=np.nan)
        return plane

    def magnification(self, plane: np.ndarray) -> np.ndarray:
        """Pixels per unit of the plane around a spot: the root of the change in area."""
        squared = (plane * plane).sum(-1)
        return np.sqrt(self.focal_px.prod() * np.abs(self._gain(squared) * self._slope(squared)))

    def _gain(self, squared: np.ndarray) -> np.ndarray:
        k1, k2 = self.distortion
        return 1 + squared * (k1 + k2 * squared)

    def _slope(self, squared: np.ndarray) -> np.ndarray:
        k1, k2 = self.distortion
        return 1 + squared * (3 * k1 + 5 * k2 * squared)


class Camera:
    def __init__(self, lens: Lens, position: np.ndarray, axes: np.ndarray) -> None:
        self.lens = lens
        self.position = position
        self.axes = axes  # rows: the image's right, its down and the lens's forward, in the room

    @classmethod
    def looking_at(
        cls, lens: Lens, position: Sequence[float], look_at: Sequence[float]
    ) -> "Camera":
        """A level camera: the image's x axis is horizontal."""
        forward = np.subtract(look_at, position, dtype=float)
        if math.hypot(*forward[:2]) < 0.01:
            raise GeometryError("is at, or straight above or below, the camera's position")
        forward = normalised(forward)
        right = normalised(np.cross(forward, [0, 0, 1]))
        axes = np.array([right, np.cross(forward, right), forward])
        return cls(lens, np.array(position, float), axes)

    def scaled(self, size: tuple[int, int]) -> "Camera":
        return Camera(self.lens.scaled(size), self.position, self.axes)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Room points to pixels, which may lie outside the picture. NaN behind the camera."""
        return self.lens.to_pixels(self._on_plane(points)[0])

    def pixels_per_metre(self, points: np.ndarray) -> np.ndarray:
        plane, depth = self._on_plane(points)
        return self.lens.magnification(plane) / depth[..., 0]

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Pixels to unit vectors in the room, pointing away from the camera."""
        return normalised(self.lens.to_plane(pixels) @ self.axes[:2] + self.axes[2])

    def at_height(self, pixels: np.ndarray, height: float | np.ndarray) -> np.ndarray:
        """The room points that show at these pixels and are `height` above the floor."""
        rays = self.rays(pixels)
        rise, climb = height - self.position[2], rays[..., 2]
        reach = rise / np.where(rise * climb > 1e-9, climb, np.nan)
        return self.position + rays * reach[..., None]

    def facing(self, rays: np.ndarray, yaw: np.ndarray, pitch: np.ndarray) -> np.ndarray:
        """Turns poses, as the camera sees heads along `rays`, into unit vectors in the room."""
        return facing_along(self.pose_axes(rays), yaw, pitch)

    def pose_axes(self, rays: np.ndarray) -> np.ndarray:
        """(..., 3, 3): for a head along each ray, the room's vectors for toward, right and up."""
        right, down, forward = self.axes
        aside = rays @ right[:, None]
        scale = 1 / np.sqrt(1 - aside * aside)
        up = rays @ (down[:, None] * forward - forward[:, None] * down)  # right × ray
        axes = -rays, (right - aside * rays) * scale, up * scale
        return np.concatenate(axes, -1).reshape(*rays.shape, 3)

    def _on_plane(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = (points - self.position) @ self.axes.T
        depth = np.where(seen[..., 2:] > 1e-6, seen[..., 2:], np.nan)
        return seen[..., :2] / depth, depth
