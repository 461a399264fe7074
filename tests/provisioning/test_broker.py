"""The shipped mosquitto.conf, with the files that `provision` writes, on a real broker."""

import os
import queue
import re
import shutil
import subprocess
from pathlib import Path

import paho.mqtt.client as mqtt
import pytest

from edgevision.config.room import load_room
from edgevision.config.unit import load_unit
from edgevision.delivery import topics
from edgevision.provisioning import accounts
from tests.support.broker import Mosquitto, Subscriber, wait_until

CONFIGS = Path(__file__).parents[2] / "configs"
FROM_A_UNIT = {
    *("seat/A1/attention", "seat/A1/smile", "summary", "status", "health"),
    *(
        "room/result",
        "room/active",
        "room/proposed",
        "replay/ledger",
        "replay/data",
        "erase/result",
    ),
}
TO_A_UNIT = {"room/set", "room/propose", "replay/request", "erase/request"}


class SchoolBroker(Mosquitto):
    def __init__(self, folder, provisioned):
        super().__init__(folder)
        self.secrets, self.ca_file = provisioned / "secrets", self.folder / "server.pem"
        shutil.copytree(provisioned / "broker", self.folder, dirs_exist_ok=True)
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker "
            "-addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem"
        )
        subprocess.run(request.split(), cwd=self.folder, check=True, capture_output=True)
        settings = (CONFIGS / "mosquitto/edgevision.conf").read_text()
        settings = settings.replace("/etc/mosquitto/edgevision", str(self.folder))
        settings = settings.replace("listener 8883", f"listener {self.port} 127.0.0.1")
        settings += f"persistence_location {self.folder}/\n" + "user root\n" * (os.geteuid() == 0)
        (self.folder / "mosquitto.conf").write_text(settings)

    def password(self, account):
        return (self.secrets / account).read_text().strip()

    def log_in(self, account):
        return Subscriber(self.port, "#", account, self.password(account), self.ca_file)


@pytest.fixture
def broker(tmp_path, school, provision):
    assert provision("id\nroom-101\nSalle Zoë\n") is None
    with SchoolBroker(tmp_path, school / "provisioned") as broker:
        yield broker


def everywhere(names, units=("room-101", "Salle Zoë")):
    return {f"edgevision/{unit}/{name}" for unit in units for name in names}


def accepted(session, wanted):
    """Publishes on each topic, and returns those that the broker did not refuse."""
    answers = queue.Queue()
    session.client.on_publish = lambda _c, _d, _mid, reason, _p: answers.put(not reason.is_failure)
    return {
        topic
        for topic in wanted
        if session.client.publish(topic, "{}", 1) and answers.get(timeout=30)
    }


def test_each_account_writes_only_what_it_should(broker):
    every = everywhere(FROM_A_UNIT | TO_A_UNIT, ("room-101", "Salle Zoë", "viewer"))
    for account, allowed in {
        "room-101": everywhere(FROM_A_UNIT, ["room-101"]),
        "Salle Zoë": everywhere(FROM_A_UNIT, ["Salle Zoë"]),
        "viewer": set(),
        "recorder": {topic for topic in every if topic.endswith("/request")},
        "installer": {t for t in every if re.search("room/(set|propose)$|erase/request", t)},
    }.items():
        with broker.log_in(account) as session:
            assert accepted(session, every) == allowed, account


def test_each_account_reads_only_what_it_should(broker):
    names = ("room-101", "Salle Zoë", "recorder", "installer", "viewer")
    sessions = {name: broker.log_in(name) for name in names}
    every = everywhere(FROM_A_UNIT | TO_A_UNIT)
    for session in sessions.values():
        accepted(session, every)
    sessions["installer"].publish("edgevision/room-101/room/set", "last")
    sessions["room-101"].publish("edgevision/room-101/health", "last")
    private = {"room/proposed", "replay/ledger", "replay/data", "erase/result"}
    for name, allowed in {
        "room-101": everywhere(TO_A_UNIT, ["room-101"]),
        "viewer": everywhere(FROM_A_UNIT - private | {"room/set"}),
        "recorder": every,
    }.items():
        heard = sessions[name].messages
        last = "/room/set" if name == "room-101" else "/health"
        wait_until(
            lambda heard=heard, last=last: any(
                m.payload == b"last" and m.topic.endswith(last) for m in heard
            )
        )
        assert {message.topic for message in heard} == allowed, name
    for session in sessions.values():
        session.close()


def test_the_acl_knows_every_topic():
    named = {value for key, value in vars(topics).items() if key.isupper() and "_" in key}
    assert {name for name in named if isinstance(name, str) and "/" in name} <= {
        *accounts.LIVE,
        *accounts.ANSWERS,
        *accounts.REQUESTS,
    }


@pytest.mark.parametrize("login", [[], ["-u", "viewer", "-P", "wrong"]])
def test_strangers_are_refused(broker, login):
    where = ["-h", "127.0.0.1", "-p", str(broker.port), "--cafile", broker.ca_file]
    done = subprocess.run(["mosquitto_pub", *where, *login, "-t", "a", "-n"], capture_output=True)
    assert b"not authorised" in done.stderr


def test_a_backlog_and_a_large_room_wait_through_a_restart(broker):
    recorder, heard = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, "recorder", False), []
    recorder.username_pw_set("recorder", broker.password("recorder"))
    recorder.tls_set(str(broker.ca_file))
    recorder.on_message = lambda _client, _data, message: heard.append(len(message.payload))
    recorder.on_subscribe = lambda client, *_: client.disconnect()
    recorder.connect("127.0.0.1", broker.port)
    recorder.subscribe("edgevision/#", qos=1)
    recorder.loop_forever()
    with broker.log_in("room-101") as unit, broker.log_in("installer") as installer:
        for _ in range(2499):
            unit.client.publish("edgevision/room-101/summary", "1", qos=1)
        unit.publish("edgevision/room-101/summary", "1")
        installer.publish("edgevision/room-101/room/set", bytes(2_000_000))
    broker.stop()
    broker.start()
    recorder.connect("127.0.0.1", broker.port)
    wait_until(lambda: [recorder.loop(0.01) for _ in range(200)] and len(heard) == 2501)
    recorder.disconnect()
    assert heard[-1] == 2_000_000


@pytest.mark.parametrize("file", sorted(CONFIGS.glob("units/*.yaml")), ids=lambda file: file.name)
def test_example_units_load(file):
    assert load_unit(file).id


@pytest.mark.parametrize("file", sorted(CONFIGS.glob("rooms/*.yaml")), ids=lambda file: file.name)
def test_example_rooms_load(file):
    assert load_room(file).seats
