import itertools
import os
import shutil

import pytest

from edgevision import cli
from edgevision.provisioning import boot
from edgevision.provisioning.boot import check_unit, host_name


class Card:
    def __init__(self, root, provisioned):
        self.folder = shutil.copytree(provisioned, root / "boot/edgevision")
        self.persist, self.run = root / "persist", root / "run"
        self.config = self.persist / "config"
        self.config.mkdir(parents=True)
        self.profile = self.run / "NetworkManager/system-connections/edgevision-1.nmconnection"

    def boot(self):
        """Returns ERROR.txt, if there is one."""
        shutil.rmtree(self.run, ignore_errors=True)
        status = cli.main(
            ["boot", str(self.folder), f"--persist={self.persist}", f"--run={self.run}"]
        )
        errors = self.folder / "ERROR.txt"
        assert bool(status) == errors.exists()
        return errors.read_text() if status else None

    def edit(self, name, old, new):
        (self.folder / name).write_text((self.folder / name).read_text().replace(old, new))

    def files(self):
        return sorted(path.name for path in self.folder.iterdir())


@pytest.fixture
def provisioned(school, provision, public_key, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/edgevision")
    (school / "shared/authorized_keys").write_text(f"\ufeff# office\r\n{public_key.strip()}\r\n")
    assert provision() is None
    return school / "provisioned/units/room-101/edgevision"


@pytest.fixture
def card(tmp_path, provisioned):
    return Card(tmp_path / "card", provisioned)


def test_settings_are_imported_and_secrets_leave_the_card(card, public_key, tmp_path):
    password = (card.folder / "broker-password").read_text().strip()
    os.link(card.folder / "broker-password", tmp_path / "its blocks")
    (card.folder / "._unit.yaml").write_bytes(b"from a Mac")
    for _ in range(2):
        assert card.boot() is None
        assert card.files() == ["._unit.yaml", "authorized_keys", "room.yaml", "unit.yaml"]
        assert check_unit(card.config).broker.password() == password
        assert "psk=put\\sthe\\sreal\\sone\\shere\n" in card.profile.read_text()
        assert card.profile.stat().st_mode & 0o777 == 0o600
        assert "NTP=ntp.school.example" in next(card.run.glob("systemd/*/*.conf")).read_text()
        assert (card.run / "edgevision-boot/hostname").read_text() == "room-101"
        assert (card.persist / "authorized_keys").read_text() == f"# office\n{public_key}"
    assert set((tmp_path / "its blocks").read_bytes()) == {0}


def test_a_streams_password_leaves_the_card(card):
    card.edit("unit.yaml", "picamera", "rtsp://me:secret@camera.example/1")
    assert card.boot() is None and "unit.yaml" not in card.files()
    assert card.boot() is None and "secret" in check_unit(card.config).source


def test_the_latest_edit_wins_whether_over_ssh_or_on_the_card(card):
    card.boot()
    file = card.config / "unit.yaml"
    file.write_text(file.read_text().replace("privacy:", "privacy:\n  level: room"))
    card.boot()
    assert check_unit(card.config).privacy.level == "room"
    card.edit("unit.yaml", "180", "90")
    card.boot()
    assert check_unit(card.config).capture.rotation == 90


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("unit.yaml", "rotation", "rotaton", "\nunit.yaml:"),
        ("unit.yaml", "broker-password", "password", "cannot read password"),
        ("unit.yaml", "picamera", "picamra", "source: should be"),
        ("unit.yaml", "source:", "state_dir: /home/pi\nsource:", "state_dir: should be"),
        ("room.yaml", "horizontal_fov: 66", "horizontal_fov: wide", "\nroom.yaml:5:"),
        ("authorized_keys", "AAAA", "", "authorized_keys:2: should be a public key"),
    ],
)
def test_a_mistake_is_explained_and_the_old_settings_stay(card, name, old, new, message):
    card.boot()
    before, good = check_unit(card.config), (card.folder / name).read_bytes()
    card.edit(name, old, new)
    assert message in card.boot()
    assert check_unit(card.config) == before and card.profile.exists()
    (card.folder / name).write_bytes(good)
    assert card.boot() is None


def test_a_unit_whose_file_was_misnamed_can_still_be_reached(card):
    (card.folder / "unit.yaml").rename(card.folder / "unit.yaml.txt")
    assert "unit.yaml is missing; found broker-password, room.yaml, unit.yaml.txt" in card.boot()
    assert card.profile.exists() and (card.persist / "authorized_keys").exists()


def test_a_file_that_nothing_uses_is_reported(card):
    (card.folder / "network.yaml").rename(card.folder / "wifi.yaml")
    assert "wifi.yaml: not used" in card.boot()
    assert check_unit(card.config).id == "room-101"


@pytest.mark.parametrize(
    ("wifi", "message"),
    [
        ("{ssid: a, password: hush}", "8 to 63"),
        ("\n  ssid: a\n  password: #hush-hush", "in quotes"),
        ("\n  ssid: a\n  password: *hush-hush", "in quotes"),
        ('{ssid: a, password: "hush-hush\\n[ipv4]"}', "one line"),
        ("{ssid: a, password: hush-hush, username: me}", "server_domain"),
        ("\n  ssid: a\n  password: hush: hush", "network.yaml:4"),
    ],
)
def test_wrong_wifi_is_explained_without_its_password(card, caplog, wifi, message):
    card.boot()
    profile = card.profile.read_text()
    (card.folder / "network.yaml").write_text(f"country: gb\nwifi: {wifi}\n")
    errors = card.boot()
    assert message in errors and "hush" not in errors + caplog.text
    assert card.profile.read_text() == profile


def test_a_power_cut_at_any_write_loses_nothing(tmp_path, provisioned, monkeypatch):
    class PowerCut(BaseException):
        pass

    def cut_at(sync):
        syncs = itertools.count()

        def fsync(_):
            if next(syncs) == sync:
                raise PowerCut

        return fsync

    password = (provisioned / "broker-password").read_text().strip()
    for sync in itertools.count():
        card = Card(tmp_path / str(sync), provisioned)
        monkeypatch.setattr(os, "fsync", cut_at(sync))
        try:
            boot.BootImport(card.folder, card.persist).run()
            break
        except PowerCut:
            assert card.boot() is None
            assert check_unit(card.config).broker.password() == password and card.profile.exists()
            assert card.files() == ["authorized_keys", "room.yaml", "unit.yaml"]
    assert sync > 10


def test_host_names():
    names = [host_name(name) for name in ("Salle Zoë_2", "101", "教室")]
    assert names == ["salle-zoe-2", "unit-101", "unit"]
