import pytest

import rankboard
from rankboard.boards.api.remote import backend, watching
from tests.support.faces import FACES
from tests.support.hosting import hosted
from tests.support.proxy import Proxy
from tests.support.server import ADMIN_KEY


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(backend, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(watching, "RECONNECT_SECONDS", 0.01)


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "boards.db")


@pytest.fixture
def url(path):
    with hosted(path) as url:
        yield url


@pytest.fixture
def direct(path):
    """The server's own store, with a board `b` on which a score applied twice would show."""
    with rankboard.connect(path) as boards:
        boards.create("b", keep="sum")
        yield boards


@pytest.fixture
def proxy(url):
    with Proxy(url) as proxy:
        yield proxy


@pytest.fixture
def remote(direct, proxy, face):
    with FACES[face](proxy.url, key=ADMIN_KEY) as boards:
        yield boards


@pytest.fixture
def board(remote, proxy):
    board = remote.get("b")
    proxy.seen.clear()
    return board
