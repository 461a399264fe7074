"""Reads YAML or JSON into a pydantic model, with errors that name the file, line and cause.

Every scalar reaches the model as text (or None, when empty or `null`), and the model's field says
what it means. So `01`, `no` and `15:30` stay as they were typed wherever text is wanted.
"""

import difflib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from edgevision.config.fields import Invalid, Location
from edgevision.errors import UserError

MAX_BYTES = 1_000_000
MAX_VALUES = 30_000  # counting what aliases expand to; 500 seats need under 10,000
MAX_DEPTH = 16
MAX_TEXT = 4096
MAX_ERRORS = 20
NULLS = ("", "~", "null", "Null", "NULL")

Model = TypeVar("Model", bound=BaseModel)


class FileError(UserError):
    """A refused file. `errors` has a line for each cause; the message is the first of them."""

    def __init__(self, name: str, causes: list[tuple[int | None, str]]) -> None:
        self.cause = causes[0][1]
        self.errors = [
            f"{name}:{line}: {cause}" if line else f"{name}: {cause}"
            for line, cause in causes[:MAX_ERRORS]
        ]
        more = f" (and {len(causes) - 1} more)" if len(causes) > 1 else ""
        super().__init__(self.errors[0] + more)


class Document:
    """One file as plain lists, dicts and text, built from the parser's events within the limits."""

    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        self._lines: dict[Location, int] = {}
        self._anchors: dict[str | None, tuple[Any, int]] = {}
        self._values = 0
        if len(data) > MAX_BYTES:
            raise FileError(name, [(None, "larger than the limit of 1 MB")])
        data = data.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # as pasted from a web page
        try:
            self.value = self._read(yaml.parse(data, yaml.CBaseLoader))
        except yaml.MarkedYAMLError as error:
            raise FileError(name, [_syntax_cause(error, data)]) from None
        except yaml.reader.ReaderError as error:
            line = data.count(b"\n", 0, error.position) + 1
            raise FileError(name, [(line, f"not UTF-8 text ({error.reason})")]) from None

    def validate(self, model: type[Model], context: Any = None) -> Model:
        try:
            return model.model_validate(self.value, context=context)
        except ValidationError as error:
            details = error.errors(include_url=False, include_input=True)
        # A misspelt key also makes the right one missing: tell the cause before its effects.
        details.sort(key=lambda detail: detail["type"] != "extra_forbidden")
        causes: list[tuple[int | None, str]] = []
        for detail in details[: MAX_ERRORS + 1]:
            location, cause = _explain(detail, model)
            causes.append((self.line(location), cause))
        raise FileError(self.name, causes + causes[-1:] * (len(details) - len(causes)))

    def line(self, location: Location) -> int:
        """The line of a value, or of the nearest thing around it that the file has."""
        while location and location not in self._lines:
            location = location[:-1]
        return self._lines.get(location, 1)

    def _refuse(self, event: yaml.Event, cause: str) -> FileError:
        return FileError(self.name, [(_line_of(event), cause)])

    def _read(self, events: Iterator[yaml.Event]) -> dict[str, Any]:
        found = None
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                value = self._build(event, events, ())
                if value is None:
                    continue
                if found is not None:
                    raise self._refuse(event, "a second document starts here; remove the ---")
                if not isinstance(value, dict):
                    raise self._refuse(event, "expected lines of the form `key: value`")
                found = value
        if found is None:
            raise FileError(self.name, [(None, "the file is empty")])
        return found

    def _count(self, event: yaml.Event, values: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise self._refuse(event, f"more than {MAX_VALUES} values, counting aliases in full")

    def _build(self, event: Any, events: Iterator[yaml.Event], location: Location) -> Any:
        if len(location) > MAX_DEPTH:
            raise self._refuse(event, f"nested more than {MAX_DEPTH} levels deep")
        self._lines.setdefault(location, _line_of(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refuse(event, "unknown alias; put text that starts with * in quotes")
            value, size = self._anchors[event.anchor]
            self._count(event, size)
            return value
        if event.tag:
            raise self._refuse(event, "tags are not read; put text that starts with ! in quotes")
        before = self._values
        self._count(event, 1)
        if isinstance(event, yaml.ScalarEvent):
            text = self._text(event)
            value = None if not event.style and text in NULLS else text
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                value.append(self._build(item, events, (*location, len(value))))
        else:
            value = self._mapping(events, location)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _mapping(self, events: Iterator[yaml.Event], location: Location) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            key = self._text(event)
            inner = (*location, key)
            if key in mapping:
                first = self._lines[inner]
                raise self._refuse(event, f"{_quote(key)} is repeated; it is also on line {first}")
            self._lines[inner] = _line_of(event)
            mapping[key] = self._build(next(events), events, inner)
        return mapping

    def _text(self, event: yaml.Event) -> str:
        if not isinstance(event, yaml.ScalarEvent):
            raise self._refuse(event, "a key must be a plain word")
        if len(event.value) > MAX_TEXT:
            raise self._refuse(event, f"a value is longer than {MAX_TEXT} characters")
        return event.value


def read_document(path: Path | str) -> Document:
    try:
        with open(path, "rb") as file:
            return Document(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise FileError(str(path), [(None, error.strerror or str(error))]) from None


def load_file(path: Path | str, model: type[Model], context: Any = None) -> Model:
    return read_document(path).validate(model, context)


def parse_bytes(data: bytes, model: type[Model], name: str, context: Any = None) -> Model:
    return Document(data, name).validate(model, context)


def _line_of(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


def _quote(text: object) -> str:
    return repr(text if len(str(text)) <= 40 else f"{str(text)[:40]}...")


def _syntax_cause(error: yaml.MarkedYAMLError, data: bytes) -> tuple[int, str]:
    """Never quotes the file, which may hold a camera's password."""
    line = error.problem_mark.line if error.problem_mark else 0
    text = b"".join(data.splitlines()[line : line + 1])
    if b"\t" in text[: len(text) - len(text.lstrip(b" \t-"))]:
        return line + 1, "a tab is used to indent; YAML needs spaces"
    if text.startswith(b"```"):
        return line + 1, "``` is Markdown, not YAML; remove this line"
    cause = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line != line:
        cause += f" {error.context} that starts on line {error.context_mark.line + 1}"
    return line + 1, cause


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for step in location:
        if isinstance(step, str) and step in model.model_fields:
            model = next(_models_in(model.model_fields[step].annotation), model)
    return list(model.model_fields)


def _unknown_key(key: str, known: list[str]) -> str:
    if key.isdigit():
        hint = "write decimals with a point, not a comma"
    elif ":" in key:
        hint = "put a space after the colon"
    elif near := difflib.get_close_matches(key.lower(), known, n=1):
        hint = f"did you mean {near[0]!r}?"
    else:
        hint = f"the keys here are {', '.join(known)}"
    return f"unknown key {_quote(key.partition(':')[0])}; {hint}"


def _explain(detail: Mapping[str, Any], model: type[BaseModel]) -> tuple[Location, str]:
    """Where one of pydantic's errors is, and its cause in the words of the file."""
    location, kind, given = detail["loc"], detail["type"], detail["input"]
    raised = detail.get("ctx", {}).get("error")
    if isinstance(raised, Invalid):
        location += raised.location
    named = location
    if kind == "extra_forbidden":
        named = location[:-1]
        cause = _unknown_key(location[-1], _keys_at(model, named))
    elif kind == "missing":
        named = location[:-1]
        cause = f"{location[-1]!r} is missing" if isinstance(location[-1], str) else "too short"
    elif kind == "value_error":
        cause = str(raised)
    elif given is None:
        cause = "has no value"
    elif kind in ("model_type", "dict_type"):
        cause = "should hold lines of the form `key: value`"
    elif kind in ("tuple_type", "list_type"):
        cause = "should be a list"
    elif kind in ("float_parsing", "int_parsing", "bool_parsing"):
        wanted = {
            "float": "a number, such as 1.25",
            "int": "a whole number",
            "bool": "true or false",
        }
        cause = f"should be {wanted[kind.partition('_')[0]]}, not {_quote(given)}"
    elif kind in ("too_short", "too_long"):
        bound = "least {min_length}" if kind == "too_short" else "most {max_length}"
        cause = f"should list at {bound.format(**detail['ctx'])}"
    else:
        cause = detail["msg"].removeprefix("Input ")
    keys = ".".join(step for step in named if isinstance(step, str) and step.isprintable())
    return location, f"{keys}: {cause}" if keys else cause
