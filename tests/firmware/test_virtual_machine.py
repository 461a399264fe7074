"""Boots the installed root under QEMU: the initramfs, the read-only root and systemd, all real."""

import contextlib
import os
import shutil
import subprocess

import pytest

from tests.support.broker import Mosquitto, Subscriber, free_port, wait_until
from tests.support.debian_root import PROJECT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.timeout(3600),
    pytest.mark.skipif(
        not (shutil.which("qemu-system-x86_64") and shutil.which("mcopy")),
        reason="run tests/system-packages.sh qemu-system-x86_64=qemu-system-x86 mcopy=mtools",
    ),
]

MB = 2**20
FSTAB = "/dev/vda2 / ext4 defaults 0 1\n/dev/vda1 /boot/firmware vfat defaults 0 2\n"
# Emulation is some twenty times slower than a Pi.
PATIENCE = "systemd.default_timeout_start_sec=900 systemd.default_device_timeout_sec=900"


def shell(*command, **options):
    environment = os.environ | {"MTOOLS_SKIP_CHECK": "1"}
    return subprocess.run(command, check=True, env=environment, **options)


def write_card(card, root, boot_folder):
    """As stock Pi OS leaves a card: a FAT partition, then a root that fills the rest."""
    (root / "etc/fstab").write_text(FSTAB)
    shell("truncate", "-s", "8G", card)
    shell("sfdisk", "-q", card, input=b"1M,63M,c\n64M,\n")
    shell("mformat", "-i", f"{card}@@{MB}", "-T", str(63 * 2048), "::")
    shell("mcopy", "-i", f"{card}@@{MB}", "-s", boot_folder, "::")
    shell("mkfs.ext4", "-q", "-F", "-E", f"offset={64 * MB},nodiscard", "-d", root, card, "8128M")


class Machine:
    """It can reach nothing. SSH goes in, and carries the broker's port with it."""

    def __init__(self, card, root, key, broker):
        self.card, self.root, self.key, self.broker = card, root, key, broker
        self.port = free_port()
        self.ssh = [
            *("ssh", "-F", "none", "-i", key, "-p", str(self.port), "-o", "BatchMode=yes"),
            *("-o", f"UserKnownHostsFile={card}.hosts", "-o", "StrictHostKeyChecking=accept-new"),
            *("-o", "ConnectTimeout=30", "-q", "maintainer@127.0.0.1"),
        ]

    def run(self, script):
        command = [*self.ssh, "sudo sh -e"]
        return subprocess.run(command, input=script, capture_output=True, text=True)

    @contextlib.contextmanager
    def powered(self):
        """Leaving the `with` cuts the power."""
        network = f"user,model=virtio,restrict=on,hostfwd=tcp:127.0.0.1:{self.port}-:22"
        processes = [
            subprocess.Popen([
                *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "1024"),
                *("-display", "none", "-serial", f"file:{self.card}.console", "-nic", network),
                *("-drive", f"file={self.card},format=raw,if=virtio", "-device", "i6300esb"),
                *("-kernel", next(self.root.glob("boot/vmlinuz-*"))),
                *("-initrd", next(self.root.glob("boot/initrd.img-*"))),
                *("-append", f"root=/dev/vda2 console=ttyS0 {PATIENCE}"),
            ])
        ]  # fmt: skip
        try:
            wait_until(lambda: self.run("true").returncode == 0, 900, "SSH")
            tunnel = ["-N", "-R", f"1883:127.0.0.1:{self.broker.port}"]
            processes.append(subprocess.Popen([self.ssh[0], *tunnel, *self.ssh[1:]]))
            yield
        finally:
            for process in processes:
                process.kill()
                process.wait()


def test_a_unit_keeps_its_state_and_nothing_else_over_a_power_cut(installed, ssh_key, tmp_path):
    folder = shutil.copytree(installed / "boot/firmware/edgevision", tmp_path / "edgevision")
    login = "{host: 127.0.0.1, username: lab, password_file: password}"
    (folder / "unit.yaml").write_text(f"id: lab\nsource: /dev/video0\nbroker: {login}\n")
    (folder / "password").write_text("word")
    write_card(tmp_path / "card", installed, folder)
    room = (PROJECT / "configs/rooms/twelve-seats.yaml").read_text()

    with Mosquitto(tmp_path, users={"lab": "word"}) as broker:
        machine = Machine(tmp_path / "card", installed, ssh_key, broker)
        with Subscriber(broker.port, username="lab", password="word") as heard, machine.powered():
            heard.wait("edgevision/lab/health", seconds=600)
            heard.publish("edgevision/lab/room/set", room.replace("revision: 1", "revision: 7"))
            heard.wait("edgevision/lab/room/result", where=lambda r: r["accepted"], seconds=120)
            facts = machine.run("""
                touch /forgotten
                findmnt -no FSTYPE /; findmnt -no SOURCE /var/lib/edgevision; hostname
                ls /boot/firmware/edgevision; cat /sys/class/watchdog/watchdog0/state
                systemctl show --value -p NRestarts edgevision
            """)
            assert facts.stdout.split() == [
                *("overlay", "/dev/vda3[/state]", "lab", "authorized_keys", "unit.yaml"),
                *("active", "0"),
            ], facts.stderr
            broker.kill()  # so that nothing is retained
        broker.start()

        with Subscriber(broker.port, username="lab", password="word") as heard, machine.powered():
            assert heard.wait("edgevision/lab/room/active", seconds=600)[0]["revision"] == 7
            assert machine.run("test ! -e /forgotten").returncode == 0
            machine.run("systemctl kill --signal=STOP edgevision")  # for its watchdog to find
            restarted = "test $(systemctl show --value -p NRestarts edgevision) = 1"
            wait_until(lambda: machine.run(restarted).returncode == 0, 1200, "the watchdog")
    (tmp_path / "card").unlink()
