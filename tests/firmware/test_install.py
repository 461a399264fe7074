"""The installer, the boot import and upgrades, for real in a debootstrap root."""

import signal
import subprocess
from pathlib import Path

import pytest

from tests.support import systemctl_double
from tests.support.broker import Mosquitto, Subscriber, wait_until
from tests.support.debian_root import PROJECT, DebianRoot

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

BOOT = "/boot/firmware/edgevision"
UPGRADE = "EDGEVISION_TRIAL_SECONDS=5 edgevision-upgrade"
WIFI = r"""
wifi:
  - {ssid: 'Zoë; "staff"', password: ' back\slash #1 '}
  - {ssid: eduroam, username: unit, password: word, server_domain: radius.school.example}
  - {ssid: guests, open: true, hidden: true}
country: GB
"""
BAD_RELEASE = """
import os, socket, sys, time
def main():
    if sys.argv[1] != "run":
        return print("9.9")
    if {ready}:
        socket.socket(type=socket.SOCK_DGRAM, family=socket.AF_UNIX).sendto(
            b"READY=1", os.environ["NOTIFY_SOCKET"])
    time.sleep({lasts})
    sys.exit(1)
"""


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker"), users={"lab": "word"}) as broker:
        yield broker


@pytest.fixture(scope="module")
def root(tmp_path_factory, installed, broker):
    """A unit that has booted, and has been sent a room."""
    with DebianRoot(tmp_path_factory.mktemp("unit") / "root", installed) as root:
        root.write("/usr/local/sbin/systemctl", Path(systemctl_double.__file__).read_text(), 0o755)
        root.write("/usr/local/sbin/iw", "#!/bin/sh\nexit 1\n", 0o755)  # radios are not ours
        login = f"{{host: '127.0.0.1:{broker.port}', username: lab, password_file: password}}"
        root.write(f"{BOOT}/unit.yaml", f"id: lab\nsource: picamera\nbroker: {login}\n")
        root.write(f"{BOOT}/password", "word\n")
        root.write(f"{BOOT}/network.yaml", WIFI)
        assert "state partition is missing" in root.run("edgevision-boot", status=1)
        root.run("mount --bind /persist /persist; mkdir /persist/state")
        root.run("mount --bind /persist/state /var/lib/edgevision")
        root.run("edgevision-boot; systemctl restart edgevision.service")
        with Subscriber(broker.port, username="lab", password="word") as heard:
            room = (PROJECT / "configs/rooms/twelve-seats.yaml").read_text()
            heard.wait("edgevision/lab/health")
            heard.publish("edgevision/lab/room/set", room.replace("revision: 1", "revision: 7"))
            heard.wait("edgevision/lab/room/result", where=lambda result: result["accepted"])
        yield root
    subprocess.run(["rm", "-rf", "--one-file-system", root.path], check=True)


def assert_runs(root, broker, version):
    """After a restart, this version is online with the room that it was sent."""
    assert root.run("edgevision --version").strip() == version
    root.run("systemctl is-active edgevision.service && systemctl stop edgevision.service")
    with Subscriber(broker.port, username="lab", password="word") as heard:
        heard.publish("edgevision/lab/room/active", "", retain=True)
        heard.messages.clear()
        root.run("systemctl restart edgevision.service")
        assert heard.wait("edgevision/lab/room/active")[-1]["revision"] == 7


def bad_release(root, ready, lasts):
    project = '[project]\nname="edgevision"\nversion="9.9"\nscripts={edgevision="bad:main"}\n'
    root.write("/bad/pyproject.toml", project)
    root.write("/bad/bad.py", BAD_RELEASE.format(ready=ready, lasts=lasts))
    root.run("tar -czf /bad.tar.gz -C / bad")


def test_installing_again_changes_nothing(installed, tmp_path):
    survey = "find /etc /opt /usr/local /home -type f -print0 | sort -z | xargs -0 sha256sum"
    with DebianRoot(tmp_path / "root", installed) as root:
        before = root.run(survey)
        assert "Building" not in root.run("/src/firmware/install.sh")
        assert root.run(survey) == before
    subprocess.run(["rm", "-rf", "--one-file-system", root.path], check=True)


def test_no_password_opens_the_unit(root):
    shadow = (root / "/etc/shadow").read_text().splitlines()
    assert all(line.split(":")[1].strip("!*") == "" for line in shadow)
    assert "passwordauthentication no\n" in root.run("mkdir -p /run/sshd; sshd -T")


def test_secrets_have_left_the_boot_folder_and_the_service_sees_only_its_own(root):
    assert sorted(path.name for path in (root / BOOT).iterdir()) == ["authorized_keys", "unit.yaml"]
    as_service = "runuser -u edgevision -- test"
    root.run(
        f"{as_service} ! -w /etc/edgevision/unit.yaml; {as_service} ! -r /persist/network.yaml"
    )
    assert root.run("hostname") == "lab\n"


def test_networkmanager_reads_the_profiles_as_meant(root):
    rewrite = "nmcli --offline connection modify connection.autoconnect yes"
    first, second, third = (
        root.run(f"{rewrite} </run/NetworkManager/system-connections/edgevision-{n}.nmconnection")
        for n in (1, 2, 3)
    )
    assert "psk=\\sback\\\\slash #1 \n" in first and "ssid=90;111;195;171;59;32;34;" in first
    assert "domain-suffix-match=radius.school.example" in second
    assert "hidden=true" in third and "security" not in third


def test_upgrades_keep_the_state_and_bad_ones_are_undone(root, broker):
    root.run("cp -r /src /next; sed -i 's/^version = .*/version = \"7.7\"/' /next/pyproject.toml")
    assert "Upgraded to 7.7" in root.run(f"tar -c -C /next . | {UPGRADE}")
    assert_runs(root, broker, "7.7")

    assert "not a tar archive" in root.run(f"seq 1000 | {UPGRADE}", status=1)
    for ready, lasts in ((False, 0), (True, 2)):
        bad_release(root, ready, lasts)
        assert "Went back to 7.7" in root.run(f"{UPGRADE} /bad.tar.gz", status=1)
        assert_runs(root, broker, "7.7")
    assert len(list((root / "/persist/releases").iterdir())) == 2  # one release, and its link

    bad_release(root, ready=True, lasts=1000)
    upgrade = root.start("echo $$ >/run/upgrade.pid; exec edgevision-upgrade /bad.tar.gz")
    wait_until((root / "/run/edgevision-trial").is_symlink, 300)
    root.run("kill -KILL $(cat /run/upgrade.pid); rm /run/edgevision-trial")  # as a power cut does
    assert upgrade.wait() in (-signal.SIGKILL, 128 + signal.SIGKILL)
    root.run("sleep 2; systemctl restart edgevision.service")
    assert_runs(root, broker, "7.7")
