import os
import socket

import pytest

from edgevision import notify


@pytest.mark.parametrize("abstract", [False, True])
def test_systemd_hears_each_state(tmp_path, monkeypatch, abstract):
    address = f"@edgevision-test-{os.getpid()}" if abstract else str(tmp_path / "notify")
    monkeypatch.setenv("NOTIFY_SOCKET", address)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(address.replace("@", "\0"))
        notify.ready()
        notify.watchdog()
        notify.stopping()
        for _ in range(2000):  # more than the socket holds, which must not block
            notify.watchdog()
        assert [manager.recv(64) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"STOPPING=1"]
