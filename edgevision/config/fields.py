"""Building blocks for the models of the configuration files."""

import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, WithJsonSchema

Location = tuple[str | int, ...]

MAX_NAME = 64
TOPIC_BREAKERS = "/+#."  # RabbitMQ delivers a dot as a slash


class Section(BaseModel):
    """A part of a file: unknown keys are refused, and field docstrings go into the JSON Schema."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Invalid(ValueError):
    """Raised by a validator to blame a value inside what it checks, so the line comes out right."""

    def __init__(self, cause: str, *location: str | int) -> None:
        super().__init__(cause)
        self.location: Location = location


def listing(*names: str) -> BeforeValidator:
    """For a tuple of fixed length: says what belongs in it when the count is wrong."""

    def check(value: Any) -> Any:
        is_list = isinstance(value, list | tuple)
        if is_list and len(value) == len(names):
            return value
        commas = is_list and len(value) > len(names)
        hint = "; write decimals with a point, not a comma" if commas else ""
        raise ValueError(f"should be [{', '.join(names)}]{hint}")

    return BeforeValidator(check)


def _name(text: str) -> str:
    text = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(text) <= MAX_NAME:
        raise ValueError(f"should have 1 to {MAX_NAME} characters")
    if not text.isprintable():
        raise ValueError(f"{text!r} has an invisible character")
    return text


def _topic_level(text: str) -> str:
    if bad := [character for character in text if character in TOPIC_BREAKERS]:
        raise ValueError(f"{text!r} would break its MQTT topic; remove the {bad[0]!r}")
    return text


# An editor reads `id: 1` as a number, where we keep the text.
_NAME_SCHEMA = {"type": ["string", "number"], "minLength": 1, "maxLength": MAX_NAME}
Name = Annotated[str, AfterValidator(_name), WithJsonSchema(_NAME_SCHEMA)]
TopicName = Annotated[
    Name,
    AfterValidator(_topic_level),
    WithJsonSchema(_NAME_SCHEMA | {"pattern": f"^[^{TOPIC_BREAKERS}]*$"}),
]
