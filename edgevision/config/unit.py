"""unit.yaml: the camera, the broker and privacy. Nothing in it can be changed over MQTT."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from edgevision.config.broker import Broker, FilePath, beside_the_file
from edgevision.config.fields import Section, TopicName, listing
from edgevision.config.room import Side
from edgevision.config.schedule import Schedule
from edgevision.config.yaml_file import load_file

LIVE_SOURCE = re.compile(r"picamera|jetson|/dev/(?!shm/).*|.*://.*")


def _source(source: str, info: ValidationInfo) -> str:
    if source.lower() in ("picamera", "jetson"):
        return source.lower()
    if LIVE_SOURCE.fullmatch(source):
        return source
    path = beside_the_file(Path(source), info)
    if not path.suffix and not os.path.exists(path):
        raise ValueError("should be picamera, jetson, /dev/video0, rtsp://... or a video file")
    return str(path)


def _quarter_turn(degrees: int) -> int:
    if degrees not in (0, 90, 180, 270):
        raise ValueError("should be 0, 90, 180 or 270")
    return degrees


def _inside_the_picture(mask: tuple[float, ...]) -> tuple[float, ...]:
    x, y, width, height = mask
    if min(x, y) < 0 or min(width, height) <= 0 or max(x + width, y + height) > 1.001:
        raise ValueError("should lie inside the picture, in shares of it from 0 to 1, not pixels")
    return mask


Mask = Annotated[
    tuple[float, float, float, float],
    listing("x", "y", "width", "height"),
    AfterValidator(_inside_the_picture),
]


class Capture(Section):
    """What is asked of the camera."""

    size: Annotated[tuple[Side, Side], listing("width", "height")] | None = None
    """[width, height] in pixels. Without it, the sensor's whole field of view."""
    fps: Annotated[float, Field(ge=1, le=120)] = 10
    """Frames a second. The unit lowers this while it is hot or cannot keep up."""
    rotation: Annotated[int, AfterValidator(_quarter_turn)] = 0
    """Degrees clockwise: 0, 90, 180 or 270."""


class Privacy(Section):
    """What the unit may see, publish and keep."""

    level: Literal["seats", "room"] = "seats"
    """`room` publishes totals only, and none while fewer than five seats are readable."""
    smiles: bool = True
    """Whether smiles are published."""
    keep_days: Annotated[float, Field(ge=0, le=366)] = 7
    """How long events stay on the unit after delivery, for replay."""
    masks: list[Mask] = Field(default=[], max_length=64)
    """Areas blanked on capture, each [x, y, width, height] in shares of the picture."""
    schedule: Schedule | None = None


class OutboxLimits(Section):
    """The queue of events on the unit's disk."""

    max_mb: Annotated[float, Field(ge=1, le=100_000)] = 512
    """Past this size the oldest events go."""
    messages_per_second: Annotated[int, Field(ge=50, le=100_000)] = 500
    """The pace at which a backlog is sent."""


class Unit(Section):
    """One unit's settings. Relative paths start at this file."""

    id: TopicName
    """The unit's name in topics, unique in the school."""
    source: Annotated[str, Field(min_length=1, repr=False), AfterValidator(_source)]
    """picamera, jetson, /dev/video0, rtsp://..., or a video file."""
    capture: Capture = Capture()
    room: FilePath | None = None
    """The room file. Without one, the unit waits for a room over MQTT."""
    state_dir: FilePath = Field(default_factory=Path)
    """Holds the outbox and the saved room. By default the service's state directory."""
    broker: Broker
    privacy: Privacy = Privacy()
    outbox: OutboxLimits = OutboxLimits()
    clock: Literal["auto", "ntp", "system"] = "auto"
    """`ntp` trusts the time once it is synchronised; `system` at once; `auto` is ntp on boards."""

    @property
    def plays_a_file(self) -> bool:
        return not LIVE_SOURCE.fullmatch(self.source)

    @model_validator(mode="before")
    @classmethod
    def _with_state_dir(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("state_dir") is None:
            home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state")
            own = home / "edgevision" / str(given.get("id"))
            return given | {"state_dir": os.environ.get("STATE_DIRECTORY") or own}
        return given


def load_unit(path: Path | str) -> Unit:
    return load_file(path, Unit, context={"folder": Path(path).absolute().parent})
