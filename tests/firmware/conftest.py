import os
import subprocess

import pytest

from tests.support.debian_root import DebianRoot, bootstrap, copy_project

BOARD = "dbus dosfstools linux-image-amd64 udev zstd"  # what a stock system would have


@pytest.fixture(scope="session")
def ssh_key(tmp_path_factory):
    key = tmp_path_factory.mktemp("ssh") / "id"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    return key


@pytest.fixture(scope="session")
def installed(tmp_path_factory, ssh_key):
    """The path of a Debian root on which the installer has run. Tests work on copies."""
    if os.geteuid() or os.uname().machine != "x86_64":
        pytest.skip("needs root on x86-64")
    with DebianRoot(tmp_path_factory.mktemp("installed") / "root", bootstrap()) as root:
        copy_project(root / "/src")
        root.run("apt-get update; mkdir -p /boot/firmware")
        root.run(
            f"DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {BOARD}"
        )
        assert "no key is installed" in root.run("/src/firmware/install.sh", status=1)
        root.write(
            "/boot/firmware/edgevision/authorized_keys", ssh_key.with_suffix(".pub").read_text()
        )
        root.run("/src/firmware/install.sh && apt-get clean")
    yield root.path
    subprocess.run(["rm", "-rf", "--one-file-system", root.path], check=True)
