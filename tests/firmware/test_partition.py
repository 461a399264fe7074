"""make-state-partition, on loop devices."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "firmware/rootfs/usr/local/lib/edgevision/make-state-partition"
GB = 2**30

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.access("/dev/loop-control", os.W_OK), reason="needs loop devices"),
]


def shell(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@contextlib.contextmanager
def card(folder, label, gigabytes, root_size):
    """A card with a boot partition and a root that holds one file."""
    image = folder / "card.img"
    shell("truncate", "-s", f"{gigabytes}G", image)
    shell("sfdisk", image, input=f"label: {label}\n,64M\n,{root_size}\n")
    (folder / "files").mkdir()
    (folder / "files/keep").write_text("kept")
    disk = shell("losetup", "--find", "--show", "--partscan", image).strip()
    try:
        shell("partx", "--update", disk)
        shell("mkfs.ext4", "-d", folder / "files", f"{disk}p2")
        yield disk
    finally:
        shell("losetup", "--detach", disk)


def sizes(disk):
    table = json.loads(shell("sfdisk", "--json", disk))["partitiontable"]["partitions"]
    return [round(partition["size"] * 512 / GB) for partition in table]


@pytest.mark.parametrize("label", ["dos", "gpt"])
@pytest.mark.parametrize(("root_size", "expected"), [("", [0, 8, 4]), ("3G", [0, 3, 9])])
def test_the_root_keeps_its_files_and_shrinks_only_if_it_must(tmp_path, label, root_size, expected):
    with card(tmp_path, label, 12, root_size) as disk:
        shell(SCRIPT, disk, f"{disk}p2")
        assert sizes(disk) == expected
        assert shell("blkid", "-p", "-o", "value", "-s", "LABEL", f"{disk}p3") == "edgevision\n"
        for partition in ("p2", "p3"):
            shell("e2fsck", "-f", "-n", disk + partition)
        assert shell("debugfs", "-R", "cat keep", f"{disk}p2") == "kept"


@pytest.mark.parametrize(("gigabytes", "may_shrink"), [(12, False), (4, True)])
def test_a_card_without_room_is_left_alone(tmp_path, gigabytes, may_shrink):
    with card(tmp_path, "dos", gigabytes, "") as disk:
        with pytest.raises(subprocess.CalledProcessError) as refusal:
            shell(SCRIPT, disk, *[f"{disk}p2"] * may_shrink)
        assert "GB" in refusal.value.stderr and sizes(disk) == [0, gigabytes]
