"""What the page can ask for. Each action takes a request's body, and answers with plain data."""

import base64
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from edgevision.config.fields import Name, Section
from edgevision.config.room import Room
from edgevision.config.yaml_file import FileError, parse_bytes
from edgevision.errors import UserError
from edgevision.geometry.blanking import NO_BOXES, blanked, excluded_boxes, head_boxes
from edgevision.geometry.camera import Camera, GeometryError
from edgevision.geometry.layout import is_scaled
from edgevision.overlay import TARGET_COLOURS
from edgevision.setup.aim import AimCheck
from edgevision.setup.draft import Draft, solve
from edgevision.setup.live import Live
from edgevision.setup.proposals import moved_seats, new_seats, seatable
from edgevision.setup.review import camera_review, seat_reviews
from edgevision.setup.sites import Site

WIDEST_PICTURE_PX = 2400

Answer = dict[str, Any]


class AimRequest(Section):
    target: Name


class Workbench:
    def __init__(self, site: Site, live: Live) -> None:
        self._site, self._live = site, live
        self._frame_size: tuple[int, int] | None = None
        self._edited_room: Room | None = None  # the saved room that the draft started from
        self._draft_boxes = NO_BOXES
        self._solved: tuple[Camera, float] | None = None  # the draft's camera and nose height
        self._last_picture: tuple[np.ndarray, np.ndarray] | None = None  # image and boxes

    def actions(self) -> dict[str, Callable[[bytes], Answer]]:
        methods = self.start, self.review, self.look, self.propose, self.aim, self.export, self.save
        return {method.__name__: method for method in methods}

    def start(self, _: bytes) -> Answer:
        view, room = self._live.view, self._live.saved_room
        if view.image is None:
            self._live.room = None  # it may be for another shape of picture
            return {"problem": view.problem}
        self._frame_size = view.image.shape[1], view.image.shape[0]
        self._edited_room, self._last_picture = room, None
        return {
            "name": self._site.name,
            "saves_to": self._site.saves_to,
            "revision": room.revision if room else None,
            "is_new_camera": room and not is_scaled(self._frame_size, room.camera.image_size),
            "draft": Draft.of(room, self._frame_size).model_dump(exclude_none=True),
            "colours": TARGET_COLOURS,
        }

    def review(self, body: bytes) -> Answer:
        """Takes the page's draft as the room to try out, and says what is wrong with it."""
        draft = parse_bytes(body, Draft, "draft")
        answer: Answer = {"camera": None, "seats": [], "problem": None}
        room = self._solved = None
        try:
            solution = solve(draft.camera)
            camera = solution.camera
            self._solved = camera, draft.nose_height
            excluded = np.array([seat.excluded for seat in draft.seats], bool)
            self._draft_boxes = head_boxes(camera, draft.noses(camera)[excluded])
            size = self._frame_size or camera.lens.size
            answer["camera"] = camera_review(draft, solution)
            answer["seats"] = seat_reviews(draft, camera, size, self._site.masks)
            room = draft.room()
        except GeometryError as error:
            answer |= {"problem": str(error), "point": error.point}
        except FileError as error:
            answer["problem"] = error.cause if draft.seats else "the room has no seats yet"
        if room != self._live.room:
            self._live.room, self._live.aim = room, None
        return answer

    def look(self, _: bytes) -> Answer:
        view, aim = self._live.view, self._live.aim
        return {
            "problem": view.problem,
            "picture": None if view.image is None else self._picture(view.image),
            "seats": view.seats,
            "slices": view.slices,
            "places": self._places(),
            "aim": aim and {"results": aim.results() if aim.is_done else None},
        }

    def propose(self, body: bytes) -> Answer:
        draft = parse_bytes(body, Draft, "draft")
        camera = solve(draft.camera).camera
        found = self._live.survey.places(camera.lens.size[0])
        if not len(found):
            raise UserError("no seated heads have been seen yet")
        if not draft.seats:
            seats, notes = new_seats(camera, found, draft.nose_height), list[str]()
        elif np.isfinite(draft.noses(camera)).all():
            seats, notes = moved_seats(draft.seats, camera, found, draft.nose_height)
        else:
            raise UserError("first move or remove the seats that are marked in red")
        return {"seats": [seat.model_dump(exclude_none=True) for seat in seats], "notes": notes}

    def aim(self, body: bytes) -> Answer:
        name, room = parse_bytes(body, AimRequest, "request").target, self._live.room
        targets = [target for target in (room.targets if room else []) if target.id == name]
        if not (room and targets):
            raise UserError("finish the camera, boards and seats first")
        self._live.aim = AimCheck(room, targets[0])
        return {}

    def export(self, body: bytes) -> Answer:
        return {"yaml": self._next_room(body).to_yaml()}

    def save(self, body: bytes) -> Answer:
        if self._site.room() != self._edited_room:
            raise UserError("the room has been changed elsewhere; reload to start from that one")
        room = self._next_room(body)
        self._site.save(room.to_yaml().encode())
        self._live.saved_room = self._edited_room = room
        return {"revision": room.revision}

    def _places(self) -> np.ndarray:
        if not self._solved:
            return np.empty((0, 3))
        camera, nose_height = self._solved
        return seatable(camera, self._live.survey.places(camera.lens.size[0]), nose_height)

    def _next_room(self, body: bytes) -> Room:
        saved = self._edited_room
        return parse_bytes(body, Draft, "draft").room(saved.revision + 1 if saved else 1)

    def _picture(self, image: np.ndarray) -> str | None:
        """A data URL, or None if the page has this one. The only way by which pixels leave.

        A seat stays blanked until a room that no longer excludes it has been saved.
        """
        boxes = np.vstack([excluded_boxes(self._live.saved_room), self._draft_boxes])
        last, self._last_picture = self._last_picture, (image, boxes)
        if last and last[0] is image and np.array_equal(last[1], boxes):
            return None
        image = blanked(image, boxes)
        if (scale := WIDEST_PICTURE_PX / image.shape[1]) < 1:
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
        return "data:image/jpeg;base64," + base64.b64encode(jpeg.tobytes()).decode()
