"""Serves the setup page to one browser. It shows children, so every request is checked.

The link's token follows a #, which browsers send to no server or log. The page trades it, once,
for a key that it sends in a header: a cookie would also go to every other port of the host.
"""

import contextlib
import json
import logging
import math
import re
import secrets
import socket
import socketserver
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

import numpy as np
import pydantic_core

from edgevision.config.broker import is_loopback
from edgevision.config.yaml_file import MAX_BYTES, FileError
from edgevision.errors import UserError
from edgevision.geometry.camera import GeometryError

log = logging.getLogger(__name__)

STATIC = Path(__file__).with_name("static")
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Action = Callable[[bytes], dict[str, Any]]


class Refusal(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class PageServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 32

    def __init__(
        self,
        address: tuple[str, int],
        tls: ssl.SSLContext | None,
        actions: Mapping[str, Action],
        seconds: float,
    ) -> None:
        if not (tls or is_loopback(address[0])):
            raise ValueError("the page leaves this machine only over TLS")
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, Handler)
        self.files = {f"/{path.name}": path for path in STATIC.iterdir()}
        self.files["/"] = STATIC / "index.html"
        self.scheme = "https" if tls else "http"
        self._tls = tls
        self._actions = {**actions, "close": self._close}
        self._closes_at = time.monotonic() + seconds
        self._token: str | None = secrets.token_urlsafe(16)
        self._key = secrets.token_urlsafe(32)
        self._lock = threading.Lock()

        machine = socket.gethostname().lower()
        local = f"{machine.partition('.')[0]}.local"
        host = local if address[0] in ("0.0.0.0", "::") else address[0].lower()
        self.names = {host} if is_loopback(host) else {host, machine, local}
        host = f"[{host}]" if ":" in host else host
        self.link = f"{self.scheme}://{host}:{self.server_address[1]}/#{self._token}"

    def serve_while(self, step: Callable[[], float]) -> None:
        """Serves until the page closes, calling `step`, which returns the seconds to its next."""
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        try:
            while self._seconds_left() > 0:
                time.sleep(step())
        finally:
            self._closes_at = -math.inf
            self.shutdown()

    def act(self, name: str, secret: str, body: bytes) -> dict[str, Any]:
        with self._lock:
            if self._seconds_left() <= 0:
                raise Refusal(HTTPStatus.GONE, "the page has closed")
            expected = self._token if name == "enter" else self._key
            if not (expected and secrets.compare_digest(secret.encode(), expected.encode())):
                raise Refusal(HTTPStatus.UNAUTHORIZED, "this link is wrong or has been used")
            if name == "enter":
                self._token = None
                log.info("the page has been opened; its link will not work again")
                return {"key": self._key}
            if name not in self._actions:
                raise Refusal(HTTPStatus.NOT_FOUND, "no such request")
            return self._actions[name](body) | {"seconds_left": self._seconds_left()}

    def get_request(self) -> tuple[socket.socket, Any]:
        connection, peer = super().get_request()
        if self._tls:  # shaking hands is left to the connection's own thread
            options = {"server_side": True, "do_handshake_on_connect": False}
            connection = self._tls.wrap_socket(connection, **options)  # type: ignore[arg-type]
        return connection, peer

    def _seconds_left(self) -> float:
        return self._closes_at - time.monotonic()

    def _close(self, _: bytes) -> dict[str, Any]:
        self._closes_at = -math.inf
        return {}


class Handler(BaseHTTPRequestHandler):
    server: PageServer
    protocol_version = "HTTP/1.1"
    timeout = 15
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A phone that sleeps, or a browser that has yet to accept the certificate, just hangs up.
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        self._respond(self._file)

    def do_POST(self) -> None:
        self._respond(self._action)

    def _file(self) -> tuple[str, bytes]:
        if not (path := self.server.files.get(self.path)):
            raise Refusal(HTTPStatus.NOT_FOUND, "no such file")
        return CONTENT_TYPES[path.suffix], path.read_bytes()

    def _action(self) -> tuple[str, bytes]:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_BYTES):
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "the request is over 1 MB")
        secret = self.headers.get("Authorization", "").removeprefix("Bearer ")
        name, body = self.path.removeprefix("/api/"), self.rfile.read(int(length))
        try:
            answer = self.server.act(name, secret, body)
        except (UserError, GeometryError, OSError) as error:
            reason = error.cause if isinstance(error, FileError) else str(error)
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, reason) from None
        text = pydantic_core.to_json(answer, inf_nan_mode="null", fallback=_plain)
        return "application/json", text

    def _check_sender(self) -> None:
        """Host stops a name that was pointed at this address; Origin stops other pages."""
        host = self.headers.get("Host", "").lower()
        name = re.sub(r":\d+$", "", host).strip("[]")
        own = {*self.server.names, self.connection.getsockname()[0].removeprefix("::ffff:")}
        if not (name in own or is_loopback(name)):
            raise Refusal(HTTPStatus.FORBIDDEN, "the page is not served under this name")
        origin = self.headers.get("Origin")
        if (origin or self.command == "POST") and origin != f"{self.server.scheme}://{host}":
            raise Refusal(HTTPStatus.FORBIDDEN, "the request comes from another page")

    def _respond(self, answer: Callable[[], tuple[str, bytes]]) -> None:
        status, headers = HTTPStatus.OK, HEADERS
        try:
            self._check_sender()
            kind, body = answer()
        except Refusal as refusal:
            status, headers = refusal.status, HEADERS | {"Connection": "close"}
            kind, body = "application/json", json.dumps({"error": str(refusal)}).encode()
        self.send_response(status)
        described = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (headers | described).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _plain(value: np.ndarray | np.generic) -> Any:
    return (value.round(3) if value.dtype.kind == "f" else value).tolist()
