"""What an integrator is given: the AsyncAPI document and the short subscriber."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from edgevision.cli import main
from edgevision.delivery.erasure import Erasure
from edgevision.delivery.replay import Request
from tests.support.broker import Subscriber, wait_until
from tests.support.scripted_unit import Script, room_of, running, unit_settings

DOCS = Path(__file__).parents[2] / "docs"
API = yaml.safe_load((DOCS / "asyncapi.yaml").read_text())
SCHEMAS = API["components"]["schemas"]
UNIT = "edgevision/room-101"


def check(message):
    """Validates a message against its channel, and returns the channel's name."""
    [name] = [
        name
        for name, channel in API["channels"].items()
        if re.fullmatch(re.sub(r"{\w+}", "[^/]+", channel["address"]), message.topic)
    ]
    described = API["channels"][name]["messages"][name]
    is_text = described.get("contentType") == "text/plain"
    payload = message.payload.decode() if is_text else json.loads(message.payload)
    schema = SCHEMAS[described["payload"]["$ref"].rpartition("/")[2]]
    jsonschema.Draft7Validator(schema | {"components": API["components"]}).validate(payload)
    if not is_text:  # subscribers are told to allow new fields, but we must describe all of ours
        known = schema["properties"] | (
            SCHEMAS["envelope"]["properties"] if "allOf" in schema else {}
        )
        assert payload.keys() <= known.keys()
    return name


@pytest.mark.parametrize("privacy", [{}, {"level": "room", "smiles": False}])
def test_every_real_payload_fits_the_asyncapi_document(tmp_path, broker, heard, privacy):
    unit = unit_settings(tmp_path, broker.port, 3, privacy=privacy)
    with running(unit, Script(speed=10)):
        boot = heard.wait(f"{UNIT}/summary", count=2)[0]["boot"]
        heard.publish(f"{UNIT}/room/set", json.dumps(room_of(2, revision=0)))
        heard.wait(f"{UNIT}/room/result")
        (tmp_path / "new.yaml").write_text(json.dumps(room_of(2)))
        assert main(["push", "room-101", str(tmp_path / "new.yaml"), "--broker", broker.url]) == 0
        erasure = Erasure(id="1", seat_sha256=None, start_ms=0, end_ms=1)
        for ask, payload, answer in (
            ("room/propose", '"token"', "room/proposed"),
            ("replay/request", Request(boot=boot, ranges=[(1, 30)], rooms=[1, 9]), "replay/data"),
            ("erase/request", erasure, "erase/result"),
        ):
            text = payload if isinstance(payload, str) else payload.model_dump_json()
            heard.publish(f"{UNIT}/{ask}", text)
            heard.wait(f"{UNIT}/{answer}")
    heard.wait(f"{UNIT}/status", where=lambda status: status == "stopped")
    unheard = API["channels"].keys() - {check(message) for message in heard.messages}
    assert unheard == ({"attention", "smile"} if privacy else set())

    with Subscriber(broker.port) as late:
        late.publish("end", "{}")
        late.wait("end")
    kept = {check(message) for message in late.messages if message.retain}
    operations = API["operations"].items()
    assert kept == {name for name, each in operations if each["bindings"]["mqtt"]["retain"]}


def test_the_subscriber_in_the_manual_prints_events(tmp_path, broker):
    program, printed = DOCS / "examples/subscriber.py", tmp_path / "printed"
    assert len(list(filter(None, program.read_text().splitlines()))) <= 10
    assert program.read_text() in (DOCS / "monitoring.md").read_text()
    command = [sys.executable, program, "127.0.0.1", str(broker.port)]
    with printed.open("w") as out, subprocess.Popen(command, stdout=out) as subscriber:
        try:
            with running(unit_settings(tmp_path, broker.port, 1), Script(hold=0.2)):
                wait_until(lambda: printed.read_text().count("\n") >= 3)
        finally:
            subscriber.kill()
    assert re.match(r"\d{4}-\S+Z room-101 A1 (board|desk|away)\n", printed.read_text())
