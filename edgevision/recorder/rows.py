"""Between the payloads of events and summaries, and the rows that store them."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field
from typing_extensions import NotRequired, TypedDict

from edgevision.delivery.replay import BootName, Count
from edgevision.events import ATTENTION, SMILE, SUMMARY, Fields

Name = BootName
Seconds = Annotated[float, Field(ge=0, le=1e10)]
Degrees = Annotated[float, Field(ge=-360, le=360)]
Share = Annotated[float, Field(ge=0, le=1)]
LONGEST_SUMMARY_SECONDS = 60

# A payload's field: its column, and how many of the column's units make one of the field's.
COLUMNS: dict[str, dict[str, tuple[str, int | None]]] = {
    ATTENTION: {
        "target": ("target", None),
        "previous": ("previous", None),
        "previous_seconds": ("length_ms", 1000),
        "confidence": ("confidence_percent", 100),
        "yaw": ("yaw_tenths", 10),
        "pitch": ("pitch_tenths", 10),
        "closed": ("closed", None),
    },
    SMILE: {
        "smiling": ("smiling", None),
        "confidence": ("confidence_percent", 100),
        "seconds": ("length_ms", 1000),
    },
    SUMMARY: {
        "seconds": ("length_ms", 1000),
        "seat_seconds": ("seat_seconds", None),
        "smile_seconds": ("smile_ms", 1000),
        "mouth_seconds": ("mouth_ms", 1000),
        "seats": ("seats", None),
    },
}


class Payload(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    time: AwareDatetime | None
    revision: Count
    boot: BootName
    seq: Annotated[Count, Field(ge=1)]

    @property
    def time_ms(self) -> int | None:
        return round(self.time.timestamp() * 1000) if self.time else None


class Attention(Payload):
    seat: Name
    target: Name
    previous: Name | None = None
    previous_seconds: Seconds | None = None
    confidence: Share | None = None
    yaw: Degrees | None = None
    pitch: Degrees | None = None
    closed: Name | None = None


class Smile(Payload):
    seat: Name
    smiling: bool | None
    confidence: Share | None = None
    seconds: Seconds | None = None


class SeatSummary(TypedDict):
    seat_seconds: dict[Name, Seconds]
    smile_seconds: NotRequired[Seconds | None]
    mouth_seconds: NotRequired[Seconds | None]
    target: NotRequired[Name | None]
    smiling: NotRequired[bool | None]


class Summary(Payload):
    seconds: Annotated[float, Field(ge=0, le=LONGEST_SUMMARY_SECONDS)]
    seat_seconds: dict[Name, Seconds] | None
    smile_seconds: Seconds | None = None
    mouth_seconds: Seconds | None = None
    seats: dict[Name, SeatSummary] | None = None


PAYLOADS: dict[str, type[Payload]] = {ATTENTION: Attention, SMILE: Smile, SUMMARY: Summary}


def to_columns(kind: str, fields: Fields) -> dict[str, Any]:
    return {
        column: round(fields[key] * scale) if scale and fields[key] is not None else fields[key]
        for key, (column, scale) in COLUMNS[kind].items()
    }


def to_fields(kind: str, row: Mapping[Any, Any]) -> Fields:
    return {
        key: row[column] / scale if scale and row[column] is not None else row[column]
        for key, (column, scale) in COLUMNS[kind].items()
        if column in row
    }
