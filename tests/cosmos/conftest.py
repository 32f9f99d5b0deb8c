import pytest

from tests.support import cosmos, stores


@pytest.fixture
def store(request):
    if "cosmos" not in stores.chosen():
        pytest.skip("RANKBOARD_TEST_STORES leaves out cosmos")
    tls = cosmos.TLS or getattr(request, "param", None) == "tls"
    with cosmos.empty_store(request, tls=tls) as store:
        yield store


@pytest.fixture
def proxy(store):
    if store.proxy is None:
        pytest.skip("a real account has no proxy in front of it")
    return store.proxy
