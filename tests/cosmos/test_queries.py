"""Every query that the store can send, held against what the service's index is said to serve."""

import ast
import re
import traceback
from fnmatch import fnmatch
from pathlib import Path
from unittest import mock

import pytest

import rankboard
from rankboard import Submission, files
from rankboard.boards.admin.upkeep import GetBacklog
from rankboard.boards.api.collection import local_backend
from rankboard.model.stepping import finish
from rankboard.stores import cosmos
from rankboard.stores.cosmos.container import Container
from rankboard.stores.cosmos.indexes import INDEXING_POLICY
from tests.support.checks import tidy_fully

SOURCE = Path(cosmos.__file__).parent
# Their queries run once, on containers that an older format made.
UPGRADING = {SOURCE / "upgrade.py", SOURCE / "old_formats.py"}
INDEXED = [each["path"] for each in INDEXING_POLICY["includedPaths"]]

# `own` is a board's own part of `sort`, and `X[]` stands for a range of X in order of X.
QUERIES = """
* WHERE pk = @pk AND id IN (@id0)
TOP * WHERE cache.partition[]
TOP * WHERE chore_due[]
TOP * WHERE listed[]
TOP * WHERE own.ban[]
TOP * WHERE own.id[]
TOP * WHERE own.log[]
TOP * WHERE own.log[] DESC
TOP * WHERE own.pending[]
TOP * WHERE own.receipt[]
TOP * WHERE own.record[]
TOP * WHERE own.row[]
TOP * WHERE pk = @pk AND ARRAY_CONTAINS(periods, @list)
TOP * WHERE sort.due_QUEUE[]
TOP VALUE id WHERE pk = @pk
TOP VALUE id WHERE pk = @pk AND (ARRAY_CONTAINS(periods, @tag0))
TOP VALUE id WHERE pk = @pk AND run = @which
TOP VALUE id WHERE pk = @pk AND sort.incarnation = @which
TOP VALUE own.RANKING WHERE own.RANKING[]
TOP VALUE own.name WHERE own.name[]
TOP VALUE version WHERE own.version[] DESC
TOP own.RANKING AS sorted, name, entries.RANKING AS held WHERE own.RANKING[]
TOP own.RANKING AS sorted, name, entries.RANKING AS held WHERE own.RANKING[] DESC
VALUE COUNT(1) WHERE own.RANKING >= @low AND own.RANKING < @high
VALUE COUNT(1) WHERE pk = @pk AND own.member = true
VALUE COUNT(1) WHERE sort.due_QUEUE >= @low AND sort.due_QUEUE < @high
VALUE SUM(own.attempts) WHERE own.attempts >= @low AND own.attempts < @high
VALUE key WHERE pk = @pk AND own.claimant = @owner
parts WHERE pk = @pk AND ARRAY_CONTAINS(tickets, @ticket)
"""


def shape(query):
    for pattern, short in (
        (r"SELECT | FROM c|\bc\.", ""),
        (r"TOP \d+", "TOP"),
        (r"sort\.b\w{16}\b", "own"),
        (r"sort\.due_\w+", "sort.due_QUEUE"),
        (r"\bt\d+(_\w+)?|\bnone\b", "RANKING"),
        (r"(, @id\d+)+| OR ARRAY_CONTAINS\(periods, @tag\d+\)", ""),
        (r"(\S+) >= @low AND \1 < @high ORDER BY \1", r"\1[]"),
    ):
        query = re.sub(pattern, short, query)
    return query


def faults(query, indexed):
    """The service seeks equalities in any number. It takes a range, an order or a sum from the
    range index only if that one property is all that the query tests."""
    select, _, rest = query.partition(" FROM c WHERE ")
    where, _, order = rest.partition(" ORDER BY ")
    equal, ranged = set(), set(re.findall(r"SUM\((\S+)\)", select) + order.split()[:1])
    for test in re.split(" AND | OR ", where):
        if found := re.fullmatch(r"\(?ARRAY_CONTAINS\((c\.\S+), @\w+\)+", test):
            equal.add(f"{found[1]}.[]")
        elif found := re.fullmatch(r"(c\.\S+) (= @\w+|= true|IN \(.+\))", test):
            equal.add(found[1])
        elif found := re.fullmatch(r"(c\.\S+) (>= @low|< @high)", test):
            ranged.add(found[1])
        else:
            yield f"scans for {test}"
    for path in sorted(equal | ranged):
        if not any(fnmatch(f"{path[1:].replace('.', '/')}/?", glob(it)) for it in indexed):
            yield f"scans for {path}"
    if ranged and len(equal | ranged) > 1:
        yield "wants a composite index"


def glob(path):
    return path.replace("[]", "[[]]").replace("?", "[?]")


def places_that_query():
    """Each call of the container's three ways to query, and of the catalog's way over them."""
    for file in set(SOURCE.glob("*.py")) - UPGRADING:
        for node in ast.walk(ast.parse(file.read_text())):
            called = getattr(node, "func", None)
            name = getattr(called, "attr", None) or getattr(called, "id", None)
            if name in ("having", "span", "add_up", "select", "every", "_records", "_query"):
                yield file.name, called.end_lineno


def read_and_write(board):
    board.submit_many([Submission(n, 5, name=f"N{n}") for n in range(12)], idempotency_key="k")
    board.submit("ana", 1), board.ban("3"), board.bans(), board.view(player="1")
    board.page(2, 1), board.distribution(), board.among(["1", "2"]), board.search("n")
    board.score_at(0), board.top(segment="c:x")


def do_everything(boards, clock, folder):
    settings = {"periods": ["daily"], "segments": ["c"], "retain": 0, "ties": "competition"}
    board = boards.create("b", **settings, announce=True, prizes=[{"name": "gold", "top": 1}])
    read_and_write(board)
    board.update(rank_by="cached"), boards.refresh(), boards.list(), boards.erase("1")
    board.update(history=True, review_top=1)
    held = board.submit("4", 40).attempt
    board.pending(), board.accept(held), board.history("4"), boards.check()
    files.backup(boards, folder / "backup")
    board.close(), tidy_fully(boards), board.claim("4"), board.feed(), boards.erase("4")
    finish(local_backend(boards._async, "test").answer(GetBacklog()))
    board.update(history=False, review_top=None)
    daily = boards.create("daily", periods=["daily"], retain=0)
    daily.submit("ana", 1), clock.advance(days=2), tidy_fully(boards)
    # A run of the worker that fails leaves its nodes to a sweep.
    daily.update(rank_by="cached"), daily.submit("ana", 1)
    with mock.patch.object(Container, "put", side_effect=KeyError), pytest.raises(KeyError):
        boards.refresh()
    clock.advance(hours=2), boards.delete("b"), tidy_fully(boards)


@pytest.fixture
def boards(store, clock):
    with rankboard.connect(store.url, clock=clock) as boards:
        yield boards


def sent(proxy):
    queries = [seen.request for seen in proxy.seen if seen.request.kind == "query"]
    assert all("x-ms-documentdb-partitionkey" in query.headers for query in queries)
    return {query.json["query"] for query in queries}


def test_these_are_all_the_queries_and_the_index_serves_each(
    boards, proxy, clock, tmp_path, monkeypatch
):
    reached, query = set(), Container._query

    def noted(*arguments, **values):
        reached.update((Path(it.filename).name, it.lineno) for it in traceback.extract_stack())
        return query(*arguments, **values)

    monkeypatch.setattr(Container, "_query", noted)
    proxy.seen = []
    do_everything(boards, clock, tmp_path)
    assert sorted(set(map(shape, sent(proxy)))) == QUERIES.strip().splitlines()
    found = {query: list(faults(query, ["/id/?", *INDEXED])) for query in sent(proxy)}
    assert {query: each for query, each in found.items() if each} == {}
    assert set(places_that_query()) - reached == set()
    assert sum(file.read_text().count(".query_items(") for file in SOURCE.glob("*.py")) == 1


@pytest.mark.parametrize(
    ("where", "fault"),
    [
        ("c.pk = @pk AND c.listed >= @low", "wants a composite index"),
        ("c.pk = @pk ORDER BY c.listed", "wants a composite index"),
        ("ARRAY_CONTAINS(@ids, c.id)", "scans for ARRAY_CONTAINS(@ids, c.id)"),
        ("c.name = @name", "scans for c.name"),
    ],
)
def test_the_judge_of_queries_finds_what_the_service_warns_of(where, fault):
    assert list(faults(f"SELECT * FROM c WHERE {where}", INDEXED)) == [fault]
