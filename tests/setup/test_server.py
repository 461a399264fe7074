import contextlib
import http.client
import json
import ssl
import threading

import pytest

from edgevision.setup.server import PageServer
from edgevision.setup.tls import one_off_tls_context


@contextlib.contextmanager
def serving(tls=None, seconds=120):
    actions = {"look": lambda body: {"picture": "children"}}
    with PageServer(("127.0.0.1", 0), tls, actions, seconds) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()


def post(server, action, secret, **headers):
    port = server.server_address[1]
    if server.scheme == "https":
        context = ssl._create_unverified_context()
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=context)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port)
    own = {"Origin": f"{server.scheme}://127.0.0.1:{port}", "Authorization": f"Bearer {secret}"}
    headers = {name: value for name, value in (own | headers).items() if value}
    with contextlib.closing(connection):
        connection.request("POST", f"/api/{action}", headers=headers)
        response = connection.getresponse()
        return response.status, json.load(response)


def token_of(server):
    return server.link.partition("#")[2]


def enter(server):
    return post(server, "enter", token_of(server))[1]["key"]


def test_the_token_works_once_and_only_to_get_the_key():
    with serving() as server:
        for secret in ("", "guess", "é", token_of(server)):
            assert post(server, "look", secret)[0] == 401
        assert post(server, "enter", "guess")[0] == 401
        key = enter(server)
        assert post(server, "look", key)[1]["picture"] == "children"
        for secret in (token_of(server), "", key):
            assert post(server, "enter", secret)[0] == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),  # an SSH tunnel
        ({"Host": "other.example", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost.example", "Origin": "http://localhost.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": None}, 403),
        ({"Content-Length": "1000001"}, 413),
        ({"Content-Length": "-1"}, 413),
    ],
)
def test_host_origin_and_size_are_checked_even_with_the_key(headers, status):
    with serving() as server:
        assert post(server, "look", enter(server), **headers)[0] == status


@pytest.mark.parametrize(("path", "status"), [("/", 200), ("/api/look", 404), ("/../live.py", 404)])
def test_only_the_page_s_own_files_are_served(path, status):
    with serving() as server:
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request("GET", path)
        response = connection.getresponse()
        connection.close()
    assert response.status == status
    assert response.headers["Cache-Control"] == "no-store"
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]


def test_a_closed_page_shows_nothing_more():
    with serving() as server:
        key = enter(server)
        assert post(server, "close", key)[0] == 200
        assert post(server, "look", key)[0] == 410


def test_the_page_closes_itself():
    with PageServer(("127.0.0.1", 0), None, {}, 0.1) as server:
        server.serve_while(lambda: 0.01)
    with pytest.raises(ConnectionRefusedError):
        enter(server)


def test_another_address_needs_tls():
    with pytest.raises(ValueError, match="only over TLS"):
        PageServer(("0.0.0.0", 0), None, {}, 1)


def test_with_tls_plain_http_gets_no_answer():
    with serving(one_off_tls_context()) as server:
        plain = http.client.HTTPConnection(*server.server_address)
        plain.request("GET", "/")
        with pytest.raises((OSError, http.client.HTTPException)):
            plain.getresponse()
        assert post(server, "look", enter(server))[0] == 200
