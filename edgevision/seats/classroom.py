"""All seats of one layout, from frame to frame."""

from dataclasses import replace

import numpy as np

from edgevision.geometry.camera import direction_angles, facing_along
from edgevision.geometry.layout import Layout
from edgevision.readings import Reading, Seats
from edgevision.seats.attention import Attention
from edgevision.seats.presence import Presence
from edgevision.seats.smiles import RestingMouths, Smiles
from edgevision.seats.tracking import Tracker
from edgevision.vision import fields as f
from edgevision.vision.heads import HeadReader

UNMOVED_PX = 2
LEEWAY = 0.12  # of a face: 2 cm, by which a nose may move before the targets are sighted afresh
BLANK_CONTRAST = 3.0  # grey levels: the spread of a covered or unlit picture


class Classroom:
    def __init__(self, layout: Layout, prior_state: bool = True) -> None:
        self.layout = layout
        self._counted = np.flatnonzero(~layout.excluded)
        self._ids = tuple(layout.seat_ids[seat] for seat in self._counted)
        self._leeway = LEEWAY * layout.face_px[self._counted, None]
        offsets = layout.seat_positions[self._counted] - layout.camera.position
        self._ranges = np.linalg.norm(offsets, axis=1)[:, None]
        corrections = layout.corrections[self._counted]
        self._corrections = corrections if corrections.any() else None
        self._tracker = Tracker(layout)
        self._attention = Attention(layout, len(self._ids), prior_state)
        self._mouths, self._smiles = RestingMouths(len(self._ids)), Smiles(len(self._ids))
        self._aim(layout.seat_pixels[self._counted])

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
        self._mouths.inherit(earlier._mouths, seats[same], were[same])
        self._smiles.inherit(earlier._smiles, seats[same], were[same])

    def update(
        self, reader: HeadReader, frame: np.ndarray, seconds: float, elapsed: float
    ) -> Reading:
        rows, presence = self._tracker.update(reader, seconds)
        if len(self._counted) < len(rows):
            rows = rows[self._counted]
            presence = presence and Presence(*(column[self._counted] for column in presence))
        if presence:
            self._place(rows, presence, frame)
        fields, smile = reader.faces(rows)
        yaw, pitch = fields[f.YAW], fields[f.PITCH]
        facing = self._corrected(facing_along(self._axes, yaw, pitch))
        target, confidence = self._attention.update(facing, seconds, elapsed)
        smile = self._mouths.discount(smile, seconds)
        smiling, smile_confidence = self._smiles.update(smile, seconds, elapsed)
        seats = Seats(
            ids=self._ids,
            target_names=self._attention.names,
            target=target,
            confidence=confidence,
            smiling=np.where(target == self._attention.absent, -1, smiling),
            smile_confidence=smile_confidence,
            head=self._head,
            yaw=yaw,
            pitch=pitch,
            face_px=fields[f.FACE_SIZE],
            nose_position=self._nose + 0 * facing,  # both are known, or neither
            facing=facing,
        )
        seen = self._seen
        return Reading(lambda: replace(reader.report(rows[seen]), smile=smile[seen]), seats)

    def _place(self, rows: np.ndarray, presence: Presence, frame: np.ndarray) -> None:
        """What depends on where heads are, which changes little from one round to the next."""
        self._seen = presence.seen.nonzero()[0]
        self._head = np.where(presence.seen, presence.seen.cumsum() - 1, -1)
        nose = rows[:, f.NOSE]
        nose = np.where(np.isnan(nose), self._placed, nose)
        if np.count_nonzero(abs(nose - self._placed) > self._leeway):
            self._aim(nose)
        # A covered lens is not an empty room.
        blind = not len(self._seen) and frame[::48, ::48].std((0, 1)).max() < BLANK_CONTRAST
        self._attention.place(presence, blind)
        self._mouths.forget(presence.gone)

    def _aim(self, nose_pixels: np.ndarray) -> None:
        camera = self.layout.camera
        rays = camera.rays(nose_pixels)
        self._placed, self._axes = nose_pixels, camera.pose_axes(rays)
        # A head's range is its seat's: a picture alone says little about distance.
        self._nose = camera.position + rays * self._ranges
        self._attention.targets.see_from(self._nose)

    def _corrected(self, facing: np.ndarray) -> np.ndarray:
        if self._corrections is None:
            return facing
        azimuth, elevation = np.radians(direction_angles(facing) + self._corrections).T
        level = np.cos(elevation)
        return np.array([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)]).T
