"""A RabbitMQ cluster on loopback, with the settings that we ship and a port mapper of its own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from tests.support.broker import free_port, wait_until

ROOT = Path(__file__).parents[2]
SETTINGS = ROOT / "configs/rabbitmq/edgevision.conf"
NO_SPINNING = "+sbwt none +sbwtdcpu none +sbwtdio none"  # the nodes share the test's cores
ON_LOOPBACK = "-kernel inet_dist_use_interface {127,0,0,1} -start_epmd false"


def programs():
    """The folder that holds rabbitmq-server: on PATH, or from conda-forge in build/tools."""
    own = ROOT / "build/tools/rabbitmq"
    path = os.pathsep.join([str(own / "bin"), os.environ["PATH"]])
    if not shutil.which("rabbitmq-server", path=path):
        assert shutil.which("micromamba"), (
            "put RabbitMQ 4's rabbitmq-server, or micromamba, on PATH"
        )
        install = ["micromamba", "create", "-yq", "-p", own, "-c", "conda-forge"]
        subprocess.run([*install, "rabbitmq-server>=4"], check=True)
    return Path(shutil.which("rabbitmq-server", path=path)).parent


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Cluster:
    def __init__(self, folder, size=3):
        self.folder, self.ports = folder / "rabbitmq", [free_port() for _ in range(size)]
        self.processes = {}  # by MQTT port
        self._names = {port: f"node{port}@localhost" for port in self.ports}
        self._environment = os.environ | {
            "PATH": f"{programs()}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": f"{NO_SPINNING} {ON_LOOPBACK}",
        }
        self.folder.mkdir()
        (self.folder / "plugins").write_text("[rabbitmq_mqtt].")
        (self.folder / ".erlang.cookie").touch(0o600)
        (self.folder / ".erlang.cookie").write_text(secrets.token_hex(16))

    def start(self, port):
        home = self.folder / str(port)
        home.mkdir(exist_ok=True)
        lines = [
            SETTINGS.read_text(),
            "listeners.tcp = none",
            f"mqtt.listeners.tcp.1 = 127.0.0.1:{port}",
            "cluster_formation.peer_discovery_backend = classic_config",
            *(
                f"cluster_formation.classic_config.nodes.{at} = {it}"
                for at, it in self._names.items()
            ),
        ]
        (home / "rabbitmq.conf").write_text("\n".join(lines) + "\n")
        environment = self._environment | {
            "RABBITMQ_NODENAME": self._names[port],
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_CONFIG_FILE": str(home / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "plugins"),
            "RABBITMQ_MNESIA_BASE": str(home / "data"),
            "RABBITMQ_LOG_BASE": str(home),
        }
        with open(home / "output", "ab") as output:
            self.processes[port] = subprocess.Popen(
                ["rabbitmq-server"],
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def wait_for(self, port):
        def ready():
            assert self.processes[port].poll() is None, (self.folder / f"{port}/output").read_text()
            return is_listening(port)

        wait_until(ready, 300, "a RabbitMQ node to listen")

    def kill(self, port):
        process = self.processes.pop(port)
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def __enter__(self):
        self._mapper = subprocess.Popen(["epmd"], env=self._environment)
        try:
            for port in self.ports:
                self.start(port)
            for port in self.ports:
                self.wait_for(port)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for port in list(self.processes):
            self.kill(port)
        self._mapper.kill()
        self._mapper.wait()
