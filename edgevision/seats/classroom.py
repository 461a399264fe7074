"""All seats of one layout, from frame to frame."""

import numpy as np

from edgevision.geometry.camera import direction_angles
from edgevision.geometry.layout import Layout
from edgevision.readings import Heads, Reading, Seats
from edgevision.seats.attention import Attention
from edgevision.seats.smiles import Smiles
from edgevision.seats.tracking import Presence, Tracker
from edgevision.vision.heads import HeadReader

UNMOVED_PX = 2
BLANK_CONTRAST = 3.0  # grey levels: the spread of a covered or unlit picture


class Classroom:
    def __init__(self, layout: Layout, prior_state: bool = True) -> None:
        self.layout = layout
        self._counted = np.flatnonzero(~layout.excluded)
        self._ids = tuple(layout.seat_ids[seat] for seat in self._counted)
        self._positions = layout.seat_positions[self._counted]
        self._ranges = np.linalg.norm(self._positions - layout.camera.position, axis=1)[:, None]
        corrections = layout.corrections[self._counted]
        self._corrections = corrections if corrections.any() else None
        self._tracker = Tracker(layout)
        self._attention = Attention(layout, len(self._ids), prior_state)
        self._smiles = Smiles(len(self._ids))

    def inherit(self, earlier: "Classroom") -> None:
        """Seats that have not moved keep their state and what they have learnt."""
        was = {name: index for index, name in enumerate(earlier._ids)}
        pairs = [(index, was[name]) for index, name in enumerate(self._ids) if name in was]
        seats, were = np.array(pairs, int).reshape(-1, 2).T
        now, then = self._counted[seats], earlier._counted[were]
        shift = self.layout.seat_pixels[now] - earlier.layout.seat_pixels[then]
        same = np.linalg.norm(shift, axis=1) < UNMOVED_PX
        self._tracker.inherit(earlier._tracker, now[same], then[same])
        self._attention.inherit(earlier._attention, seats[same], were[same])
        self._smiles.inherit(earlier._smiles, seats[same], were[same])

    def update(
        self, reader: HeadReader, frame: np.ndarray, seconds: float, elapsed: float
    ) -> Reading:
        rows, presence = self._tracker.update(reader, seconds, elapsed)
        if len(self._counted) < len(rows):
            rows, presence = rows[self._counted], Presence(*(a[self._counted] for a in presence))
        seen = presence.seen
        # A covered lens is not an empty room.
        blind = not seen.any() and frame[::48, ::48].std((0, 1)).max() < BLANK_CONTRAST
        reader.read(rows)
        heads = reader.report(rows)

        # A head's range is its seat's: a picture alone says little about distance.
        camera = self.layout.camera
        rays = camera.rays(heads.nose)
        nose = camera.position + rays * self._ranges
        facing = self._corrected(camera.facing(rays, heads.yaw, heads.pitch))
        origin = np.where(np.isnan(nose), self._positions, nose)
        target, confidence = self._attention.update(
            origin, facing, presence, blind, seconds, elapsed
        )
        smiling, smile_confidence = self._smiles.update(heads.smile, seconds, elapsed)
        seats = Seats(
            ids=self._ids,
            target_names=self._attention.names,
            target=target,
            confidence=confidence,
            smiling=np.where(target == self._attention.absent, -1, smiling),
            smile_confidence=smile_confidence,
            head=np.where(seen, seen.cumsum() - 1, -1),
            yaw=heads.yaw,
            pitch=heads.pitch,
            face_px=heads.face_px,
            nose_position=nose,
            facing=facing,
        )
        if not seen.all():
            heads = Heads(*(column[seen] for column in vars(heads).values()))
        return Reading(heads, seats)

    def _corrected(self, facing: np.ndarray) -> np.ndarray:
        if self._corrections is None:
            return facing
        azimuth, elevation = np.radians(direction_angles(facing) + self._corrections).T
        level = np.cos(elevation)
        return np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)]).T
