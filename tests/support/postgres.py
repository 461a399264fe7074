"""A PostgreSQL server of the test's own, on a free loopback port."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.broker import free_port


class PostgreSQL:
    def __init__(self):
        self._psycopg = pytest.importorskip("psycopg")
        found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
        if not found[0]:
            pytest.skip("PostgreSQL is not installed")
        self._programs = Path(found[0]).parent
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="edgevision-postgres-"))
        self._user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=test", "-EUTF8", "--no-locale")

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", self.folder, *arguments]
        subprocess.run(command, check=True, user=self._user, cwd="/", stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)
        return self

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        """Returns its URL."""
        url, name = f"postgresql://test@127.0.0.1:{self.port}/", f"school_{secrets.token_hex(4)}"
        with self._psycopg.connect(url + "postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return url + name

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)
