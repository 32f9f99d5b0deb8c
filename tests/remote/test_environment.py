"""Proxies and certificates that the environment names, for clients, webhooks and logins alike."""

import os
import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

import rankboard
from rankboard.server import create_app, webhooks
from tests.support.faces import FACES
from tests.support.receiver import SECRET
from tests.support.server import ADMIN_KEY

# On loopback, but not one of the names that bypass a proxy. Nothing listens there.
BEHIND_THE_PROXY = "127.0.0.2"


class _Socks(BaseRequestHandler):
    """Just enough SOCKS 5 to carry a connection to the same port on 127.0.0.1."""

    def handle(self):
        caller = self.request
        caller.recv(64)
        caller.sendall(self.server.greeting)
        if not (wanted := caller.recv(64)):
            return
        port = int.from_bytes(wanted[-2:])
        with socket.create_connection(("127.0.0.1", port)) as target, suppress(ConnectionError):
            caller.sendall(b"\5\0\0\1" + bytes(6))
            while ready := select.select([caller, target], [], [], 30)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    return
                (target if ready[0] is caller else caller).sendall(data)


@pytest.fixture(autouse=True)
def _no_outside_proxy(monkeypatch):
    for name in os.environ:
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture
def socks(monkeypatch):
    with ThreadingTCPServer(("127.0.0.1", 0), _Socks) as proxy:
        proxy.greeting, proxy.daemon_threads = b"\5\0", True
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        yield proxy
        proxy.shutdown()


def test_a_client_goes_through_a_socks_proxy(url, socks, face):
    url = url.replace("127.0.0.1", BEHIND_THE_PROXY)
    with FACES[face](url, key=ADMIN_KEY) as boards:
        assert boards.create("through-socks").submit("ana", 1).entry.rank == 1
    socks.greeting = b"not SOCKS"
    with pytest.raises(rankboard.StoreUnavailable, match="cannot reach"), FACES[face](url):
        pass


def test_webhooks_go_through_a_socks_proxy(tmp_path, socks, receiver, clock, caplog):
    receiver.env[webhooks.URL] = receiver.url.replace("127.0.0.1", BEHIND_THE_PROXY)
    with rankboard.connect(path := tmp_path / "b.db", clock=clock) as boards:
        boards.create("b", announce=True, history=True).submit("ana", 1, hold=True)
    working, socks.greeting = socks.greeting, b"not SOCKS"
    receiver.deliver(path, clock)
    assert "cannot be reached" in caplog.text
    socks.greeting = working
    clock.advance(seconds=1)
    receiver.deliver(path, clock)
    assert len(receiver.taken) == 1


@pytest.mark.parametrize("user", ["client", "webhooks", "logins"])
@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:9"),
        ("HTTPS_PROXY", "http://127.0.0.1:hunter2"),
        ("SSL_CERT_FILE", "no-such-file.pem"),
    ],
)
def test_an_environment_that_cannot_work_is_refused_at_the_start(
    monkeypatch, user, variable, value
):
    url = f"https://{BEHIND_THE_PROXY}:9"
    logins = dict.fromkeys(["RANKBOARD_TOKEN_ISSUER", "RANKBOARD_TOKEN_AUDIENCE"], "game")
    configured = {
        "webhooks": {webhooks.URL: url, webhooks.SECRET: SECRET},
        "logins": {"RANKBOARD_JWKS_URL": url, **logins},
    }
    for name, text in {variable: value, **configured.get(user, {})}.items():
        monkeypatch.setenv(name, text)
    with pytest.raises(rankboard.InvalidInput, match=variable) as caught:
        rankboard.connect_async(url) if user == "client" else create_app(":memory:")
    assert "hunter2" not in str(caught.value)
