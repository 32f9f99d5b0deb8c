"""Nothing is written under settings in Azure that would lose scores or give wrong ranks."""

import pytest
from azure.cosmos import PartitionKey

import rankboard
from rankboard import StoreError, StoreUnavailable, files
from rankboard.stores.cosmos import container
from rankboard.stores.cosmos.indexes import INDEXING_POLICY
from tests.support.faces import FACES
from tests.support.server import serving

REGIONS = [{"name": it, "databaseAccountEndpoint": "http://127.0.0.1/"} for it in ("East", "West")]
# By the remedy that an error must give: whose setting it is, and what the service says of it.
HAZARDS = {
    "set it to -1": ("container", {"defaultTtl": 3600}),
    "rankboard cosmos-container": ("container", {"indexingPolicy": {"indexingMode": "none"}}),
    "turn off its multi-region writes": ("account", {"writableLocations": REGIONS}),
    "Session or stronger": (
        "account",
        {"userConsistencyPolicy": {"defaultConsistencyLevel": "Eventual"}},
    ),
}
each_hazard = pytest.mark.parametrize("remedy", HAZARDS)


def bring_about(remedy, store):
    whose, fields = HAZARDS[remedy]
    path = "/" if whose == "account" else f"/{store.container.container_link}"

    def amended(request):
        if (request.method, request.path) == ("GET", path):
            return store.proxy.with_fields(request, fields)
        return None

    store.proxy.fault = amended


@each_hazard
def test_no_new_store_is_made_under_a_hazard(store, proxy, face, remedy):
    bring_about(remedy, store)
    with pytest.raises(StoreError, match=f"no new store.*{remedy}"), FACES[face](store.url):
        pass
    proxy.fault = None
    made = store.container.id in [it["id"] for it in store.database.list_containers()]
    assert not made or list(store.container.read_all_items()) == []


def test_a_container_that_was_made_to_expire_its_documents_is_refused(store):
    made = {"indexing_policy": INDEXING_POLICY, "default_ttl": 3600}
    store.database.create_container(store.container.id, PartitionKey("/pk"), **made)
    with pytest.raises(StoreError, match="deletes any score that is 3,600 s old"):
        rankboard.connect(store.url)


@each_hazard
def test_an_existing_store_takes_no_writes_but_can_be_copied(store, proxy, remedy):
    with rankboard.connect(store.url) as boards:
        boards.create("b").submit("ana", 1)
    before = store.documents()
    bring_about(remedy, store)
    with rankboard.connect(store.url) as boards, rankboard.connect(":memory:") as elsewhere:
        for write in (lambda: boards.get("b").submit("bo", 2), lambda: boards.create("new")):
            with pytest.raises(StoreUnavailable, match=remedy):
                write()
        (problem,) = boards.check().problems
        assert remedy in problem
        assert files.copy(boards, elsewhere).entries == 1
    assert store.documents() == before


def test_a_hazard_is_noticed_while_connected_and_so_is_its_end(store, proxy, face, monkeypatch):
    monkeypatch.setattr(container, "SURVEY_SECONDS", 0, raising=False)
    with FACES[face](store.url) as boards:
        board = boards.create("b")
        bring_about("set it to -1", store)
        with pytest.raises(StoreUnavailable, match="time to live"):
            board.submit("ana", 1)
        proxy.fault = None
        assert board.submit("ana", 1).outcome == "added"


def test_a_server_is_not_ready_under_a_hazard(store, proxy):
    rankboard.connect(store.url).close()
    bring_about("set it to -1", store)
    with serving(store.url) as served:
        assert served.client().get("/readyz").status_code == 503
        assert "time to live" in served.log()
