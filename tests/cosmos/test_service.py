"""What the service does and the test server does not: empty pages, budgets and sessions."""

import json
import shlex
import subprocess
from itertools import count

import pytest
from azure.core.credentials import AccessToken
from azure.cosmos import PartitionKey

import rankboard
from rankboard import StoreError, StoreUnavailable, Submission, files
from rankboard.boards.api.backend import Refresh
from rankboard.boards.api.collection import local_backend
from rankboard.model.stepping import finish
from rankboard.stores.cosmos import loading, pace, sweeps, worker
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.indexes import INDEXING_POLICY
from rankboard.stores.cosmos.url import KEY_VARIABLE
from tests.support import cosmos
from tests.support.checks import fill, ranks, refused, scores, tidy_fully
from tests.support.cosmos_proxy import BEHIND
from tests.support.faces import FACES
from tests.support.loading import load_board
from tests.support.server import RANKBOARD

SECURE = pytest.mark.parametrize("store", ["tls"], indirect=True)


@pytest.fixture
def own(store, clock):
    with rankboard.connect(store.url, clock=clock) as boards:
        yield boards


def rows(folder, size):
    (file := folder / "scores.csv").write_text(
        "player,score\n" + "".join(f"p{n},{n}\n" for n in range(size))
    )
    return file


def test_the_worker_reads_past_the_empty_pages_of_other_boards(boards, proxy):
    busy, quiet = boards.create("busy"), boards.create("quiet", rank_by="cached")
    for score, leader in enumerate(["ana", "bo", "cy"]):
        fill(busy, x=score, y=score), quiet.submit(leader, score), fill(busy, z=score)
        proxy.seen = []
        boards.refresh()
        assert [it.documents for it in proxy.seen if it.request.kind == "feed"] == [0, 1, 0]
        top = quiet.top()
        assert (top.exact, ranks(top)[0]) == (False, (leader, 1))


def test_a_board_that_is_never_quiet_is_refreshed_and_holds_up_no_other(own, clock, monkeypatch):
    busy, quiet = own.create("a", rank_by="cached"), own.create("b", rank_by="cached")
    own.refresh(), fill(busy, ana=1), fill(quiet, bo=1)
    as_of = busy.top().as_of
    clock.advance(seconds=1)
    changes, writes = Container.changes, iter(range(500))

    async def after_another_write(*arguments):
        busy.submit("cy", -1000 + next(writes), ranks=False)
        return await changes(*arguments)

    monkeypatch.setattr(worker, "_CHASE_SECONDS", 0)
    monkeypatch.setattr(Container, "changes", after_another_write)
    assert own.refresh() == 2
    for board, leader in (busy, "ana"), (quiet, "bo"):
        assert (board.top().exact, ranks(board.top())[0]) == (False, (leader, 1))
    assert busy.top().as_of == as_of < quiet.top().as_of


def test_check_finds_ranks_that_have_frozen(own, clock, monkeypatch):
    board, changes = own.create("b", rank_by="cached"), Container.changes
    fill(board, ana=2, bo=1), own.refresh(), board.submit("bo", 9)
    assert own.check().ok  # the worker may only be late

    async def none_of_them(*arguments):
        return (await changes(*arguments))._replace(documents=[])

    clock.advance(seconds=1)
    with monkeypatch.context() as patch:
        patch.setattr(Container, "changes", none_of_them)
        own.refresh()
    assert ranks(board.top())[0] == ("ana", 1)
    assert own.check().problems == ["b: the computed ranks do not match the entries"]
    assert len(own.check(repair=True).repaired) == 1
    own.refresh()
    assert (own.check().ok, board.top().exact, ranks(board.top())[0]) == (True, False, ("bo", 1))


def test_600_rows_load_at_400_units_a_second(own, store, proxy, tmp_path):
    store.budget.timed, reports = True, []
    files.import_file(own, "b", rows(tmp_path, 600), progress=lambda *it: reports.append(it))
    assert (own.get("b").top().total, store.budget.throttled > 0) == (600, True)
    assert len({done for stage, done, _ in reports if stage == "Writing"}) > 5


@pytest.mark.parametrize("work", ["load", "merge", "dump", "tree", "sweep", "check", "foreign"])
def test_bulk_work_waits_out_what_a_call_would_give_up_on(own, store, proxy, tmp_path, work):
    fill(own.create("b", rank_by="cached"), ana=1)
    fill(own.create("gone"), ana=1), own.delete("gone")
    with rankboard.connect(":memory:") as other:
        options = files.ImportOptions(player="id", score=["writes"])
        run = {
            "load": lambda: files.import_file(own, "new", rows(tmp_path, 2)),
            "merge": lambda: files.import_file(own, "b", rows(tmp_path, 2)),
            "dump": lambda: files.backup(own, tmp_path / "backup"),
            "tree": own.refresh,
            "sweep": lambda: tidy_fully(own),
            "check": own.check,
            "foreign": lambda: files.import_file(other, "b", store.url, options),
        }[work]
        met = count()
        # Each third request that it makes is throttled for longer than the SDK will try.
        proxy.fault = lambda it: 429 if it.kind != "other" and next(met) % 9 < 7 else None
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(pace, "_LONGEST_GAP", 0.001)
            run()
        assert next(met) > 7
        met = count()
        with refused(StoreUnavailable, match="throttling"):
            own.get("b").top()


def test_bulk_work_slows_down_when_throttled_and_then_speeds_up(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(pace.time, "monotonic", lambda: now[0])
    paced = pace.Pace()

    def wait():
        now[0] += (waited := paced.turn())
        return waited

    assert [wait(), wait()] == [0, 0]
    gaps = []
    for _ in range(3):
        paced.throttled(0.5), paced.throttled(0.5)
        assert wait() == pytest.approx(0.5)
        gaps.append(wait())
    assert gaps == pytest.approx([0.01, 0.02, 0.04], rel=0.1)
    assert [wait() for _ in range(300)][-1] < 0.001


@pytest.mark.parametrize("same", [True, False], ids=["same rows", "other rows"])
def test_a_load_that_was_cut_short_goes_on(own, store, proxy, clock, tmp_path, monkeypatch, same):
    monkeypatch.setattr(loading, "BATCH", 10)
    monkeypatch.setattr(pace, "PATIENCE_SECONDS", 0)
    stored = count()
    proxy.fault = lambda it: 429 if b'"joined"' in it.body and next(stored) >= 35 else None
    with refused(StoreUnavailable, match="30 of 51 documents are stored; run it again"):
        files.import_file(own, "b", rows(tmp_path, 50))
    assert list(own.list()) == []
    proxy.fault, proxy.seen = None, []
    clock.advance(minutes=10)
    with rankboard.connect(store.url, clock=clock) as later:
        files.import_file(later, "b", rows(tmp_path, size := 50 if same else 49))
        assert sum(b'"joined"' in it.request.body for it in proxy.seen) == (20 if same else size)
        clock.advance(hours=2), tidy_fully(later)
        assert (later.get("b").top().total, later.check().ok) == (size, True)
    assert len(store.documents()) == size + 1


def test_a_sweep_holds_up_neither_the_ranks_nor_other_jobs(own, store, clock, monkeypatch):
    monkeypatch.setattr(sweeps, "STEP_DOCUMENTS", 2)
    load_board(store.url, "large", 40), own.delete("large")
    board = own.create("b", rank_by="cached")
    board.submit("ana", 1)
    finish(local_backend(own._async, "worker").answer(Refresh(None, tidies=False)))
    assert not board.top().exact
    fill(own.create("small"), bo=1), own.delete("small")
    for _ in range(6):
        clock.advance(seconds=1), own.tidy()
    left = [it["board_name"] for it in store.documents() if "chores" in it]
    assert left == ["large"]


def test_a_replica_that_is_behind_is_not_taken_for_a_missing_board(boards, proxy, connect):
    fill(boards.create("b"), ana=1)
    fresh = connect()
    proxy.fault = lambda request: BEHIND if request.kind == "read" else None
    for call in (fresh.get, fresh.create):
        with refused(StoreUnavailable, match="replica is behind"):
            call("b")
    proxy.fault = None
    assert scores(fresh.get("b").top()) == [("ana", 1)]


@SECURE
def test_over_https_each_read_carries_the_session_of_the_last_write(boards, proxy):
    proxy.seen = []
    for history in (False, True):  # which writes in batches
        board = boards.create(f"b{history:d}", history=history, keep="sum", rank_by="cached")
        for n in range(1, 6):
            assert board.submit("ana", 1).entry.score == board.entry("ana").score == n
        assert (boards.refresh() > 0, board.top().exact) == (True, False)
    last = 0
    for seen in proxy.seen:
        if seen.request.kind in ("read", "query"):
            assert seen.request.session >= last
        elif seen.request.kind == "write":
            last = seen.written
    assert last


@SECURE
def test_over_https_an_identity_signs_the_requests(store, proxy, face, monkeypatch):
    class Blocking:
        def get_token(self, *scopes, **options):
            return AccessToken("minted", 2**32)

    class Async(Blocking):
        async def get_token(self, *scopes, **options):
            return super().get_token()

    monkeypatch.delenv(KEY_VARIABLE)
    with FACES[face](store.url, credential=Blocking() if face == "blocking" else Async()) as boards:
        proxy.seen = []
        boards.create("b").submit("ana", 1)
    assert {"minted" in it.request.headers["authorization"] for it in proxy.seen} == {True}


def test_an_account_without_keys_is_told_how_to_make_its_container(store, proxy, monkeypatch):
    proxy.fault = lambda request: 403 if request.method == "POST" else None
    with pytest.raises(StoreError, match="rankboard cosmos-container"):
        rankboard.connect(store.url)
    proxy.fault = None
    url = f"cosmos://mine.documents.azure.com/tests/{store.container.id}"
    monkeypatch.delenv(KEY_VARIABLE)
    command = [*RANKBOARD, "cosmos-container", "--store", url, "--resource-group", "my games"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    _, words = map(shlex.split, printed.splitlines())
    given = dict(zip(words[5::2], words[6::2], strict=True))
    assert (given["--account-name"], given["--resource-group"]) == ("mine", "my games")
    store.database.create_container(
        given["--name"],
        PartitionKey(given["--partition-key-path"]),
        indexing_policy=json.loads(given["--idx"]),
        default_ttl=int(given["--ttl"]),
    )
    with rankboard.connect(store.url, credential=cosmos.KEY) as boards:
        boards.create("b").submit_many([Submission("ana", 1)])
        assert boards.check().warnings == []


@pytest.mark.parametrize(
    ("policy", "lives", "warning"),
    [
        ({"includedPaths": [{"path": "/*"}]}, -1, "indexes every property"),
        ({"includedPaths": INDEXING_POLICY["includedPaths"][1:]}, -1, "does not index /listed/?"),
        ({}, None, "time to live is off"),
    ],
)
def test_a_container_that_differs_is_warned_of(store, policy, lives, warning):
    made = {"indexing_policy": INDEXING_POLICY | policy, "default_ttl": lives}
    store.database.create_container(store.container.id, PartitionKey("/pk"), **made)
    with rankboard.connect(store.url) as boards:
        (found,) = boards.check().warnings
    assert warning in found
