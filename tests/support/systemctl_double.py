#!/usr/bin/python3
"""systemctl for a chroot, where the real one starts nothing.

It runs edgevision.service's ExecStart as its User, and waits for READY=1 as systemd would.
"""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

PID, NOTIFY = Path("/run/edgevision.pid"), Path("/run/notify")


def running():
    try:
        pid = int(PID.read_text())
        return pid if Path(f"/proc/{pid}/cmdline").read_bytes() else 0
    except OSError:
        return 0


def stop():
    if pid := running():
        os.kill(pid, signal.SIGTERM)
    while running():
        time.sleep(0.05)


def start():
    unit = Path("/etc/systemd/system/edgevision.service").read_text()
    setting = dict(re.findall(r"^(\w+)=(.*)", unit, re.MULTILINE))
    chown = ["chown", f"{setting['User']}:", f"/var/lib/{setting['StateDirectory']}"]
    subprocess.run(chown, check=True)
    NOTIFY.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager, open("/run/out", "a") as log:
        manager.bind(str(NOTIFY))
        NOTIFY.chmod(0o777)
        manager.settimeout(0.1)
        service = subprocess.Popen(
            shlex.split(setting["ExecStart"]),
            user=setting["User"],
            group=setting["User"],
            extra_groups=setting["SupplementaryGroups"].split(),
            env={"NOTIFY_SOCKET": str(NOTIFY), "PATH": os.environ["PATH"]},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        PID.write_text(str(service.pid))
        while service.poll() is None:
            try:
                if manager.recv(64) == b"READY=1":
                    return 0
            except TimeoutError:
                pass
    return 1


if __name__ == "__main__":
    verb = sys.argv[1]
    if sys.argv[-1] != "edgevision.service":
        sys.exit(3 if verb == "is-active" else 0)
    if verb in ("stop", "restart"):
        stop()
    if verb == "show":
        print(running())
    sys.exit(start() if verb == "restart" else 3 * (verb == "is-active" and not running()))
