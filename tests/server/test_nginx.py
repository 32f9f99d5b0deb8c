"""The configuration in docs/guides/deploy.md, on a real nginx."""

import os
import re
import shutil
import socket
import ssl
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest
import trustme

from tests.support.server import (
    ADMIN_KEY,
    HANDSHAKE,
    KEYS,
    RANKBOARD,
    bearing,
    eventually,
    head,
    running,
)
from tests.support.valkey import free_port

DEPLOYMENT = Path(__file__).parents[2] / "docs/guides/deploy.md"
URL = "/leaderboards/b"
FROM_A_PAGE = {"Origin": "https://game.example"}


def configuration(folder, port, upstream):
    """As documented, but on loopback, and with every file in the test's folder."""
    site, *top = re.findall(r"^```nginx\n(.*?)^```", DEPLOYMENT.read_text("utf-8"), re.M | re.S)
    site = site.replace("listen 443", f"listen 127.0.0.1:{port}").replace("/etc/ssl", str(folder))
    site = site.replace("http://127.0.0.1:8000", upstream)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    return (
        f"daemon off; pid {folder}/pid; {''.join(top) or 'events {}'}"
        f"http {{ access_log {folder}/access.log; {paths}\n{site} }}"
    )


@pytest.fixture
def proxied(tmp_path):
    """A client of nginx, and a function that opens a live view through it and gives the status."""
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("install nginx")
    authority, trusting, port = trustme.CA(), ssl.create_default_context(), free_port()
    authority.configure_trust(trusting)
    certificate = authority.issue_cert("127.0.0.1")
    certificate.cert_chain_pems[0].write_to_path(tmp_path / "ranks.pem")
    certificate.private_key_pem.write_to_path(tmp_path / "ranks.key")
    serve = [*RANKBOARD, "serve", "--port", 0, "--board", "b", "--guests"]
    with ExitStack() as stack:
        server = stack.enter_context(
            running([*serve, "--trusted-proxies", "127.0.0.1"], KEYS, tmp_path)
        )
        (tmp_path / "nginx.conf").write_text(configuration(tmp_path, port, server.url))
        command = [nginx, "-c", tmp_path / "nginx.conf", "-e", tmp_path / "error.log"]
        process = stack.enter_context(subprocess.Popen(command))
        stack.callback(process.terminate)
        http = stack.enter_context(
            httpx.Client(
                base_url=f"https://127.0.0.1:{port}", verify=trusting, trust_env=False, timeout=30
            )
        )

        def is_up():
            assert process.poll() is None
            with suppress(httpx.ConnectError):
                return http.get("/healthz").is_success

        def watch(route, headers=()):
            plain = socket.create_connection(("127.0.0.1", port), 30)
            held = stack.enter_context(trusting.wrap_socket(plain, server_hostname="127.0.0.1"))
            held.sendall(head(f"GET {URL}/{route}", headers))
            return int(held.recv(12)[-3:])

        eventually(is_up)
        yield http, watch


def test_live_views_at_one_address_hold_up_no_score_and_a_page_can_read_a_refusal(proxied):
    http, watch = proxied
    opened = 0
    while (watch("live", HANDSHAKE) if opened % 2 else watch("events")) in (101, 200):
        opened += 1
        assert opened <= 600
    made = http.post("/guests", headers=FROM_A_PAGE)
    assert made.status_code == 201
    headers = FROM_A_PAGE | bearing(made.json()["token"])
    assert http.post(f"{URL}/scores", json={"score": 1}, headers=headers).status_code == 200
    assert opened == 500

    refused = http.get(f"{URL}/events", headers=FROM_A_PAGE)
    assert (refused.status_code, refused.json()["code"]) == (429, "rate_limited")
    assert refused.headers["content-type"] == "application/problem+json"
    assert refused.headers["access-control-allow-origin"] == "*"
    assert refused.headers["retry-after"] == "1"


def test_an_id_passes_as_it_came_and_its_erasure_is_in_no_log(proxied, tmp_path):
    http, _ = proxied
    http.headers.update(bearing(ADMIN_KEY))
    http.post(f"{URL}/scores", json={"player": "zelda/live", "score": 1})
    assert http.delete("/players/zelda%2Flive").json() == {"boards": 1}
    http.get("/healthz")  # nginx logs a request just after it answers
    assert [log.name for log in tmp_path.glob("*.log") if "zelda" in log.read_text()] == []
