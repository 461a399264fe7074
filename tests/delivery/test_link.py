import socket

import pytest

from edgevision.config.broker import Broker
from edgevision.delivery import link as link_module
from edgevision.delivery.link import Link
from edgevision.errors import UserError
from tests.support.broker import Mosquitto, Subscriber, free_port, wait_until
from tests.support.certificates import certificate
from tests.support.scripted_unit import Script, running, unit_settings


def echo(**settings):
    with Link(Broker(**settings), {"echo": 1}) as link:
        link.publish("echo", "hello")
        return next(link.listen(30)).payload


@pytest.fixture
def ca(tmp_path):
    return certificate(tmp_path, "school")


def tls_settings(folder, ca):
    pem = certificate(folder, "localhost", ca)
    return f"cafile {ca}\ncertfile {pem}\nkeyfile {pem.with_suffix('.key')}\n"


def test_tls_checks_the_signer_the_name_and_the_password(tmp_path, ca):
    (secret := tmp_path / "secret").write_text("hunter2\n")
    with Mosquitto(tmp_path, tls_settings(tmp_path, ca), users={"me": "hunter2"}) as broker:
        good = {"host": "localhost", "port": broker.port, "ca_file": ca}
        good |= {"username": "me", "password_file": secret}
        assert echo(**good) == b"hello"
        for wrong, cause in (
            ({"ca_file": certificate(tmp_path, "stranger")}, "certificate is not trusted"),
            ({"ca_file": None, "tls": True}, "certificate is not trusted"),
            ({"host": "127.0.0.1"}, "mismatch"),
            ({"ca_file": None}, "whether it needs TLS"),
            ({"ca_file": secret}, "holds no PEM certificate"),
            ({"username": "you"}, "refused the connection: Not authorized"),
        ):
            with pytest.raises(UserError, match=cause) as refusal:
                echo(**good | wrong)
            assert "hunter2" not in str(refusal.value)


def test_a_client_certificate_logs_in(tmp_path, ca):
    pem = certificate(tmp_path, "room-101", ca)
    with Mosquitto(tmp_path, tls_settings(tmp_path, ca) + "require_certificate true") as broker:
        settings = {"host": "localhost", "port": broker.port, "ca_file": ca}
        assert echo(**settings, cert_file=pem, key_file=pem.with_suffix(".key")) == b"hello"
        with pytest.raises(UserError, match="client certificate"):
            echo(**settings)
        with pytest.raises(UserError, match="matching PEM pair"):
            echo(**settings, cert_file=pem, key_file=ca.with_suffix(".key"))


def test_a_broker_that_never_answers_is_given_up_without_a_downgrade(monkeypatch):
    monkeypatch.setattr(link_module, "CONNACK_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        with pytest.raises(UserError, match="did not accept MQTT 5"):
            echo(host="127.0.0.1", port=mute.getsockname()[1])
        with mute.accept()[0] as connection:
            assert b"MQTT\x05" in connection.recv(99)


def test_a_refused_publish_is_an_error_for_a_command(tmp_path):
    refused = pytest.raises(UserError, match="refused a message on echo: Not authorized")
    with Mosquitto(tmp_path, acl="topic read #\n") as broker, refused:
        echo(host="127.0.0.1", port=broker.port)


def test_a_unit_fails_over_to_another_node(tmp_path):
    with Mosquitto(tmp_path) as one, Mosquitto(tmp_path) as two:
        hosts = [f"127.0.0.1:{port}" for port in (one.port, two.port, free_port())]
        with running(unit_settings(tmp_path, 0, broker={"host": hosts}), Script()) as appliance:
            link = appliance.courier.link
            wait_until(lambda: link.connected)
            first, other = (one, two) if link.node == hosts[0] else (two, one)
            with Subscriber(other.port) as heard:
                first.kill()
                assert heard.wait("edgevision/+/seat/+/attention")


def test_a_refusal_holds_later_messages_back_until_the_acl_is_fixed(tmp_path, caplog):
    acl = "topic readwrite #\ntopic deny edgevision/room-101/seat/A3/#\n"
    with Mosquitto(tmp_path, acl=acl) as broker, Subscriber(broker.port) as heard:
        with running(unit_settings(tmp_path, broker.port), Script(hold=0.1)) as appliance:
            heard.wait("edgevision/+/health", where=lambda health: health["broker_refusal"])
            wait_until(lambda: len(appliance.made) > 40)
            assert [event["seat"] for event in heard.payloads("+/+/seat/#")] == ["A1", "A2"]
            broker.set_acl("topic readwrite #\n")
            events = heard.wait("+/+/seat/#", 40)
        assert [event["seq"] for event in events] == sorted({event["seq"] for event in events})
        assert events[2]["seat"] == "A3"
    assert "refused a message on edgevision/room-101/seat/A3/attention: Not auth" in caplog.text
