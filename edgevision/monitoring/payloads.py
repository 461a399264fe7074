"""The parts of `health` and `room/result` that monitoring reads."""

from pydantic import AwareDatetime, BaseModel, ConfigDict


class Health(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    time: AwareDatetime | None
    camera: str
    clock: str
    calibration: str
    calibration_problem: str | None = None
    revision: int | None = None
    versions: dict[str, str] = {}
    fps: float | None = None
    fps_limited_by: str | None = None
    queued: int = 0
    dropped: int = 0
    outbox_problem: str | None = None
    outbox_set_aside: str | None = None
    broker_refusal: str | None = None


class RoomResult(BaseModel):
    revision: int | None
    sha256: str
    accepted: bool
    errors: list[str] = []
