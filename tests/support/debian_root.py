"""A Debian root from debootstrap, with mounts, processes and a host name of its own."""

import os
import shutil
import ssl
import subprocess
from pathlib import Path

from tests.support.broker import wait_until

PROJECT = Path(__file__).parents[2]
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"


def bootstrap():
    """A minimal Trixie, which Pi OS is built on. It is kept under build/ for the next run."""
    cache, draft = PROJECT / "build/trixie", PROJECT / "build/trixie.new"
    if not cache.exists():
        shutil.rmtree(draft, ignore_errors=True)
        options = ["--variant=minbase", "--include=systemd,systemd-sysv,ca-certificates"]
        subprocess.run(["debootstrap", *options, "trixie", draft], check=True)
        draft.rename(cache)
    return cache


def copy_project(to):
    """The working tree's files, without what git ignores."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=PROJECT, text=True).split("\0"):
        if (PROJECT / name).is_file():
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(PROJECT / name, to / name)


class DebianRoot:
    """It sees none of the machine's disks. Leaving the `with` ends all that ran in it."""

    def __init__(self, path, copy_of):
        self.path = path
        subprocess.run(["cp", "-a", "--reflink=auto", copy_of, path], check=True)
        for name in ("etc/resolv.conf", "etc/hosts"):
            shutil.copyfile(f"/{name}", path / name)
        trusted = ssl.get_default_verify_paths().cafile or "/etc/ssl/certs/ca-certificates.crt"
        shutil.copyfile(trusted, self / "/etc/host-ca.pem")
        self.write("/usr/sbin/policy-rc.d", "#!/bin/sh\nexit 101\n", 0o755)  # start no daemons

    def __truediv__(self, inside):
        return self.path / inside.lstrip("/")

    def write(self, inside, text, mode=0o644):
        (self / inside).parent.mkdir(parents=True, exist_ok=True)
        (self / inside).write_text(text)
        (self / inside).chmod(mode)

    def __enter__(self):
        hold = 'mount -t proc proc "$0/proc" && echo ready && while sleep 1000; do :; done'
        spaces = ["--mount", "--uts", "--pid", "--fork", "--kill-child"]
        self._holder = subprocess.Popen(
            ["unshare", *spaces, "sh", "-c", hold, self.path], stdout=subprocess.PIPE
        )
        assert self._holder.stdout.readline() == b"ready\n"
        pid = self._holder.pid
        self._init = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
        return self

    def __exit__(self, *_):
        self._holder.kill()
        self._holder.communicate()
        wait_until(lambda: not Path(f"/proc/{self._init}/root").exists())

    def start(self, script, **options):
        enter = ["nsenter", "--target", self._init, "--mount", "--uts", "--pid"]
        index = {name: os.environ[name] for name in ("PIP_INDEX_URL",) if name in os.environ}
        return subprocess.Popen(
            [*enter, "chroot", self.path, "sh", "-ec", script],
            env=index | {"PATH": PATH, "PIP_CERT": "/etc/host-ca.pem", "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            **options,
        )

    def run(self, script, status=0):
        """Returns all that it printed."""
        process = self.start(script, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        output = process.communicate()[0]
        assert process.returncode == status, output[-5000:]
        return output
