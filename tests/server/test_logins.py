"""Tokens from a login service, whose key set is served on loopback."""

import asyncio
import hmac
import json
import threading
import time
from contextlib import asynccontextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode
from websockets.sync.client import connect

import rankboard
from rankboard.model import limits
from rankboard.server import create_app
from rankboard.server.callers.tokens import new_guest_id
from tests.support.server import ADMIN_KEY, AS_ON, KEYS, after, bearing, guest_token, running, token

ISSUER, AUDIENCE = "https://login.example/", "game"
SIGNERS = {
    "rsa": (rsa.generate_private_key(65537, 2048), "RS256"),
    "ec": (ec.generate_private_key(ec.SECP256R1()), "ES256"),
    "next": (ec.generate_private_key(ec.SECP256R1()), "ES256"),
}


def public(kid, **more):
    key, algorithm = SIGNERS[kid]
    jwk = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True)
    return {**jwk, "kid": kid, **more}


def claims_with(**changes):
    usual = {"sub": "ana", "iss": ISSUER, "aud": AUDIENCE, "exp": int(time.time()) + 3600}
    return {name: value for name, value in (usual | changes).items() if value is not None}


def signed(signer="ec", kid=None, **claims):
    return jwt.encode(claims_with(**claims), *SIGNERS[signer], {"kid": kid or signer})


def by_hand(header, secret=b""):
    """An HMAC token that PyJWT would not agree to make."""
    text = b".".join(base64url_encode(json.dumps(it).encode()) for it in (header, claims_with()))
    return (text + b"." + base64url_encode(hmac.digest(secret, text, "sha256"))).decode()


class Service(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.env = {
            "RANKBOARD_JWKS_URL": f"http://127.0.0.1:{self.server_port}/jwks.json",
            "RANKBOARD_TOKEN_ISSUER": ISSUER,
            "RANKBOARD_TOKEN_AUDIENCE": AUDIENCE,
        }
        self.fetches, self.answering = 0, threading.Event()
        self.answering.set()
        self.publish(public("rsa", alg="RS256", use="sig"), public("ec", key_ops=["verify"]))

    def publish(self, *keys):
        self.reply = 200, json.dumps({"keys": keys}).encode()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetches += 1
        self.server.answering.wait(30)
        status, body = self.server.reply
        with suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """As on macOS, where all that a worker is given must be pickled."""
    folder = tmp_path_factory.mktemp("logins")
    (folder / "words").write_text("rude")
    (folder / "key").write_text(ADMIN_KEY)
    env = KEYS | {"RANKBOARD_ADMIN_KEY": "", "RANKBOARD_ADMIN_KEY_FILE": "key"}
    env["RANKBOARD_NAME_BLOCKLIST"] = "words"
    command = [*AS_ON["macos"], "serve", "--port", 0, "--guests", "--board", "open"]
    with Service() as service, running(command, env | service.env, folder) as server:
        yield server
        assert "Traceback" not in server.log()


@pytest.mark.parametrize(
    "key",
    [
        signed("rsa", sub="k7Qx2LmN9pRs4TuV6wYz8AbC0dEf", iat=2**33, firebase={"identities": {}}),
        signed("ec", sub="0b8e6c1a-5f0c-4d1e-8a7b-4c3d9e6f1a2b", role="admin", is_anonymous=True),
        signed("rsa", sub="google-oauth2|1234", aud=[AUDIENCE, f"{ISSUER}userinfo"]),
        signed(guest=True, aud=[AUDIENCE, "rankboard:guest"]),
    ],
    ids=["Firebase", "Supabase", "Auth0", "posing as a guest"],
)
def test_a_services_token_is_a_player_and_no_more(server, key):
    client, claims = server.client(key), jwt.decode(key, options={"verify_signature": False})
    expected = {"role": "player", "player": claims["sub"], "boards": [], "expires": claims["exp"]}
    assert client.get("/whoami").json() == expected
    result = client.post("/leaderboards/open/scores", json={"score": 1}).json()
    assert result["entry"]["player"] == claims["sub"]
    assert client.post("/guests").status_code == 403


def test_the_servers_own_tokens_still_work(server):
    for key in (token("ana"), guest_token("ana")):
        assert server.client(key).get("/whoami").json()["player"] == "ana"


def test_only_a_top_level_claim_opens_a_private_board_and_its_socket(server, url, name):
    server.client(ADMIN_KEY).put(url, json={"private": True})
    for key, status in [
        (signed(boards=[name]), 200),
        (signed(user_metadata={"boards": [name]}), 403),
        (signed(boards=[name], aud="another"), 401),
    ]:
        assert server.client(key).get(url).status_code == status
        offered = ["rankboard", f"bearer.{base64url_encode(key.encode()).decode()}"]
        with connect(f"{server.ws_url}{url}/live", subprotocols=offered, proxy=None) as live:
            assert json.loads(live.recv(10))["status"] == ("open" if status == 200 else status)


PEM = SIGNERS["rsa"][0].public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
REFUSED = {
    "another audience": signed(aud="gam"),
    "no audience": signed(aud=None),
    "part of the issuer": signed(iss=ISSUER[:-1]),
    "no issuer": signed(iss=None),
    "expired": signed(exp=1),
    "a start that is no time": signed(nbf="soon"),
    "no expiry": signed(exp=None),
    "no player": signed(sub=None),
    "too long a player": signed(sub="x" * 257),
    "a guest's id": signed(sub=new_guest_id()),
    "an unknown key": signed("next"),
    "another key's kid": signed("next", kid="ec"),
    "the kid of another kind of key": signed("ec", kid="rsa"),
    "HMAC with the public key": by_hand({"alg": "HS256", "kid": "rsa"}, PEM),
    "HMAC that says RSA": by_hand({"alg": "RS256", "kid": "rsa"}, PEM),
    "no algorithm": by_hand({"alg": "none", "kid": "rsa"}).rpartition(".")[0] + ".",
    "its own key": jwt.encode(claims_with(), *SIGNERS["next"], {"jwk": public("next")}),
    "a list for alg": by_hand({"alg": ["RS256"], "kid": "rsa"}),
    "a list for kid": by_hand({"alg": "RS256", "kid": []}),
    "half a character": by_hand({"alg": "RS256", "kid": "rsa", "crit": ["\ud800"]}),
    "no JSON": "a.b.c",
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_token_is_refused(server, case):
    assert server.client().get("/whoami", headers=bearing(REFUSED[case])).status_code == 401


@pytest.fixture
def service(monkeypatch):
    with Service() as service:
        for variable, value in service.env.items():
            monkeypatch.setenv(variable, value)
        yield service


@asynccontextmanager
async def asking():
    """Gives the status of a token, or of a stranger's write, at an application with no keys."""
    async with rankboard.connect_async(":memory:") as boards:
        transport = httpx.ASGITransport(create_app(boards))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as client:

            async def status(key):
                method, path = ("GET", "/whoami") if key else ("PUT", "/leaderboards/b")
                return (await client.request(method, path, headers=bearing(key))).status_code

            yield status


def play(scenario):
    async def main():
        async with asking() as status, asyncio.timeout(30):
            await scenario(status)

    asyncio.run(main())


def test_a_server_with_only_a_login_is_not_keyless(service):
    async def scenario(status):
        assert [await status(key) for key in (None, token("ana"), signed())] == [401, 401, 200]

    play(scenario)


def test_a_signers_clock_may_be_a_little_ahead_but_no_token_outlives_its_expiry(server):
    def statuses(**offsets):
        claims = {name: int(time.time()) + seconds for name, seconds in offsets.items()}
        keys = signed(**claims), token("ana", **claims)
        return [server.client(key).get("/whoami").status_code for key in keys]

    assert statuses(nbf=45) == [200, 200]
    assert statuses(nbf=3000) == statuses(exp=-1) == [401, 401]


def test_several_issuers_and_audiences_may_be_given(service, monkeypatch):
    monkeypatch.setenv("RANKBOARD_TOKEN_ISSUER", f"{ISSUER},login.example")
    monkeypatch.setenv("RANKBOARD_TOKEN_AUDIENCE", "web, ios\nandroid,")

    async def scenario(status):
        for issuer in (ISSUER, "login.example"):
            keys = [signed(iss=issuer, aud=it) for it in ("web", "ios", "android", "we", [""])]
            assert [await status(key) for key in keys] == [200, 200, 200, 401, 401]
        assert [await status(signed(iss=it, aud="web")) for it in ("login", "")] == [401, 401]

    play(scenario)


def test_made_up_kids_share_a_fetch_and_a_real_new_one_is_found(service, monkeypatch):
    monkeypatch.setattr(limits, "KEY_SET_PAUSE_SECONDS", 3600)

    async def scenario(status):
        made_up = [signed(kid=str(n)) for n in range(50)]
        for _ in range(2):
            assert set(await asyncio.gather(*map(status, made_up))) == {401}
        service.publish(public("next"))
        assert (await status(signed("next")), service.fetches) == (401, 1)
        monkeypatch.setattr(limits, "KEY_SET_PAUSE_SECONDS", 0)
        assert [await status(key) for key in (signed("next"), signed("next"))] == [200, 200]
        assert service.fetches == 2

    play(scenario)


def test_a_withdrawn_key_stops_working_by_itself(service, monkeypatch):
    monkeypatch.setattr(limits, "KEY_SET_REFRESH_SECONDS", 0.01)

    async def scenario(status):
        assert await status(signed()) == 200
        service.publish(public("rsa"))
        while await status(signed()) != 401:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        assert await status(signed("rsa")) == 200

    play(scenario)


def test_a_live_view_ends_when_the_service_withdraws_its_tokens_key(service, tmp_path):
    program = after("from rankboard.model import limits; limits.KEY_SET_REFRESH_SECONDS = 0.1")
    with running([*program, "serve", "--port", 0, "--board", "b"], service.env, tmp_path) as it:
        address = f"{it.ws_url}/leaderboards/b/live"
        with (
            connect(address, additional_headers=bearing(signed("ec")), proxy=None) as ending,
            connect(address, additional_headers=bearing(signed("rsa")), proxy=None) as staying,
        ):
            assert [json.loads(live.recv(10))["type"] for live in (ending, staying)] == ["view"] * 2
            service.publish(public("rsa"))
            assert json.loads(ending.recv(20))["status"] == 401
            staying.send('{"type": "refresh"}')
            assert json.loads(staying.recv(10))["type"] == "view"


def test_a_slow_service_holds_up_only_a_few_tokens_with_unknown_keys(service, monkeypatch):
    monkeypatch.setattr(limits, "KEY_SET_PAUSE_SECONDS", 0)
    monkeypatch.setattr(limits, "KEY_SET_WAITERS", 1)

    async def scenario(status):
        assert await status(signed()) == 200
        service.answering.clear()
        service.publish(public("next"))
        waiting = asyncio.create_task(status(signed("next")))
        while service.fetches < 2:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        assert [await status(key) for key in (signed(), None, signed("next"))] == [200, 401, 503]
        service.answering.set()
        assert await waiting == 200

    play(scenario)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, b""), "answered 500"),
        ((302, b""), "answered 302"),
        ((200, b"<html>"), "not a key set"),
        ((200, b'{"kid": "-----BEGIN CERTIFICATE-----"}'), "not a key set"),
        ((200, b'{"keys": []}' + b" " * limits.KEY_SET_BYTES), "more than"),
        (None, "did not answer"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_failing_service_leaves_the_keys_at_hand(service, monkeypatch, caplog, reply, cause):
    monkeypatch.setattr(limits, "KEY_SET_PAUSE_SECONDS", 0)

    async def scenario(status):
        assert await status(signed()) == 200
        if reply:
            service.reply = reply
        else:
            service.answering.clear()
            monkeypatch.setattr(limits, "KEY_SET_SECONDS", 0.05)
        assert [await status(key) for key in (signed("next"), signed())] == [503, 200]
        monkeypatch.setattr(limits, "KEY_SET_PAUSE_SECONDS", 3600)
        service.publish(public("next"))
        assert await status(signed("next")) == 503

    play(scenario)
    assert cause in caplog.text


def test_a_service_that_is_down_at_the_start(service, monkeypatch, closed_port):
    monkeypatch.setenv("RANKBOARD_JWKS_URL", f"http://127.0.0.1:{closed_port}/")

    async def scenario(status):
        assert [await status(key) for key in (signed(), None)] == [503, 401]

    play(scenario)


def test_keys_that_are_unfit_are_passed_over(service):
    secret = {"kty": "oct", "kid": "shared", "k": base64url_encode(b"x" * 32).decode()}
    private = jwt.get_algorithm_by_name("ES256").to_jwk(SIGNERS["next"][0], as_dict=True)
    broken = [{}, {"kty": "RSA"}, public("ec", x=1), public("ec", alg="none")]
    service.publish(
        secret, private | {"kid": "next"}, public("rsa", use="enc"), *broken, public("ec")
    )

    async def scenario(status):
        shared = by_hand({"alg": "HS256", "kid": "shared"}, b"x" * 32)
        keys = shared, signed("next"), signed("rsa"), signed()
        assert [await status(key) for key in keys] == [401, 401, 401, 200]

    play(scenario)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("RANKBOARD_JWKS_URL", ""),
        ("RANKBOARD_JWKS_URL", "login.example"),
        ("RANKBOARD_JWKS_URL", "http://login.example/jwks.json"),
        ("RANKBOARD_TOKEN_ISSUER", ""),
        ("RANKBOARD_TOKEN_AUDIENCE", " "),
        ("RANKBOARD_TOKEN_AUDIENCE", ","),
    ],
)
def test_an_unsafe_configuration_is_refused(service, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(rankboard.InvalidInput, match=f"^{variable}"):
        create_app(":memory:")
