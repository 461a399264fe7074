"""A real mosquitto on a free loopback port, and a subscriber that keeps what it hears.

with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as heard:
    ...
    heard.wait("edgevision/+/summary", count=2)
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time

import paho.mqtt.client as mqtt
import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=30, what=None):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what or condition}"
        time.sleep(0.02)
    return value


class Mosquitto:
    """`settings` is more mosquitto.conf text, `acl` an ACL file's text, `users` name: password."""

    def __init__(self, folder, settings="", acl=None, users=None, port=None):
        self.port = port or free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.folder = folder / f"mosquitto-{self.port}"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.process = None
        lines = [f"listener {self.port} 127.0.0.1", f"allow_anonymous {str(not users).lower()}"]
        if os.geteuid() == 0:
            lines.append("user root")  # or it drops to a user who cannot read the test's folder
        if acl is not None:
            self.set_acl(acl)
            lines.append(f"acl_file {self.folder / 'acl'}")
        if users:
            passwords = self.folder / "passwords"
            passwords.touch(0o600)
            for account in users.items():
                subprocess.run(["mosquitto_passwd", "-b", passwords, *account], check=True)
            lines.append(f"password_file {passwords}")
        (self.folder / "mosquitto.conf").write_text("\n".join([*lines, settings, ""]))

    def start(self):
        program = shutil.which("mosquitto", path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
        assert program, "mosquitto is not installed"
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [program, "-c", self.folder / "mosquitto.conf"], stdout=log, stderr=log
            )
        wait_until(self._listening, what="mosquitto to listen")
        return self

    def _listening(self):
        assert self.process.poll() is None, self.log()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    def kill(self):
        self.stop(signal.SIGKILL)

    def set_acl(self, text):
        (self.folder / "acl").write_text(text)
        if self.process:
            self.process.send_signal(signal.SIGHUP)

    def log(self):
        return (self.folder / "log").read_text()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Subscriber:
    """Subscribed by the time it is built, and again after the broker restarts."""

    def __init__(self, port, topic="#", username=None, password=None, ca_file=None):
        self.messages = []
        subscribed = threading.Event()
        self.client = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        if username:
            self.client.username_pw_set(username, password)
        if ca_file:
            self.client.tls_set(str(ca_file))
        self.client.reconnect_delay_set(0.1, 0.1)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, qos=1)
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, message: self.messages.append(message)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        assert subscribed.wait(30), "the broker did not answer the subscription"

    def payloads(self, topic):
        """What came on topics that match the filter: parsed JSON, or text for `status`."""
        return [
            message.payload.decode()
            if message.topic.endswith("/status")
            else json.loads(message.payload)
            for message in list(self.messages)
            if message.payload and mqtt.topic_matches_sub(topic, message.topic)
        ]

    def wait(self, topic, count=1, where=lambda payload: True, seconds=30):
        """Returns the matching payloads, once there are at least `count`."""

        def enough():
            found = [payload for payload in self.payloads(topic) if where(payload)]
            return found if len(found) >= count else None

        return wait_until(enough, seconds, f"{count} on {topic}")

    def publish(self, topic, payload, retain=False):
        self.client.publish(topic, payload, qos=1, retain=retain).wait_for_publish(30)

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as running:
        yield running


@pytest.fixture
def heard(broker):
    with Subscriber(broker.port) as subscriber:
        yield subscriber
