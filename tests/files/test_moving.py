"""Backups, copies, and other programs' sorted sets."""

import gzip
import io
import json
from datetime import timedelta

import pytest

import rankboard
from rankboard import BoardNotFound, Conflict, IncompatibleStore, InvalidInput, Unsupported, files
from tests.files.helpers import exported, load, names, records, scores, stored
from tests.support.stores import dense, sized
from tests.support.valkey import empty_store


def fill(boards, clock, ties="dense", players=150):
    season = boards.create(
        "season",
        keep="latest",
        ties=ties,
        decimals=2,
        periods=["daily", "all-time"],
        segments=["country"],
        timezone="Europe/Oslo",
        title="Spring",
        max_score="99.5",
        private=True,
    )
    for _ in range(3):
        clock.advance(days=1)
        season.submit_many(
            {
                "player": f"p{n * 37 % players}",
                "score": n % 5,
                "name": f"N{n}" if n % 2 else None,
                "metadata": {"n": n} if n % 3 else None,
                "segments": {"country": "NO" if n % 4 else "SE"},
            }
            for n in range(players)
        )
    season.join("idle", name="Idle")
    season.ban("p7")
    season.ban("stranger")
    season.remove("p8")
    boards.create("medals", columns=["gold", {"name": "time", "order": "asc"}]).submit("a", [1, 2])
    boards.create("empty").close()


def everything(boards):
    return {name: stored(boards, name) for name in names(boards)}


def backed_up(boards, **options):
    file = io.BytesIO()
    files.backup(boards, file, **options)
    return file.getvalue()


def test_all_of_a_store_survives_a_restore_and_a_copy_back(
    boards, memory, clock, tiny_batches, store
):
    players = sized(store, 150, 20)
    fill(memory, clock, dense(store), players)
    moved = files.restore(boards, io.BytesIO(backed_up(memory)))
    assert (moved.boards, moved.entries) == (["empty", "medals", "season"], 4 * players - 1)
    assert everything(boards) == everything(memory)
    with rankboard.connect(":memory:", clock=clock) as back:
        files.copy(boards, back)
        assert everything(back) == everything(memory)
        for each in (memory, boards, back):
            season = each.get("season")
            season.unban("p7")
            season.submit("new", 4)
            assert season.submit("p1", 9, at=clock() - timedelta(seconds=1)).outcome == "stale"
        for where in {}, {"ago": 2}, {"period": "all-time", "segment": "country:SE"}:
            assert len({exported(each, "season", **where) for each in (memory, boards, back)}) == 1


def test_a_board_that_is_there_already(boards, memory):
    for name in ("a", "b"):
        memory.create(name).submit("saved", 1)
    backup = backed_up(memory)
    boards.create("b", order="asc").submit("live", 2)
    with pytest.raises(Conflict, match="already has b; add --existing"):
        files.restore(boards, io.BytesIO(backup))
    assert names(boards) == ["b"]
    assert files.restore(boards, io.BytesIO(backup), existing="skip").skipped == ["b"]
    assert (scores(boards, "a"), scores(boards)) == ([("saved", 1)], [("live", 2)])
    files.copy(memory, boards, only=["b"], existing="replace")
    assert stored(boards) == stored(memory)


def test_a_replacement_never_drops_a_score_that_came_meanwhile(boards, connect, memory):
    memory.create("b").submit("saved", 1)
    live = connect().create("b")
    with pytest.raises(Conflict, match="written to meanwhile"):
        files.copy(memory, boards, existing="replace", progress=lambda *_: live.submit("live", 2))
    assert scores(boards) == [("live", 2)]


def test_only_the_boards_named(memory, clock):
    fill(memory, clock)
    with rankboard.connect(":memory:") as other:
        files.restore(other, io.BytesIO(backed_up(memory)), only=["medals"])
        assert names(other) == ["medals"]
        with pytest.raises(BoardNotFound, match="the backup has no board named 'season'"):
            files.restore(other, io.BytesIO(backed_up(memory, only=["empty"])), only=["season"])


def test_a_lone_string_is_one_board(memory):
    for name in ("a", "b", "ab"):
        memory.create(name)
    whole = io.BytesIO(backed_up(memory))
    assert files.backup(memory, io.BytesIO(), only="ab").boards == ["ab"]
    with rankboard.connect(":memory:") as other:
        assert files.restore(other, whole, only="ab").boards == ["ab"]
        assert files.copy(memory, other, only="ab", existing="replace").boards == ["ab"]


@pytest.mark.parametrize(
    ("spoil", "error", "message"),
    [
        (lambda raw: raw[:-9], InvalidInput, "cut short"),
        (lambda raw: raw[:500] + bytes([raw[500] ^ 1]) + raw[501:], InvalidInput, "damaged"),
        (lambda raw: gzip.decompress(raw)[:-9], InvalidInput, "cut short"),
        (lambda raw: gzip.decompress(raw).replace(b"t 3\n", b"t 4\n", 1), IncompatibleStore, "4"),
        (lambda raw: b"player,score\na,1\n", InvalidInput, "not a backup"),
    ],
)
def test_a_bad_backup_restores_nothing(memory, clock, spoil, error, message):
    fill(memory, clock)
    with rankboard.connect(":memory:") as other:
        with pytest.raises(error, match=message):
            files.restore(other, io.BytesIO(spoil(backed_up(memory))))
        assert names(other) == []


def test_a_backup_replaces_only_a_backup_and_only_when_whole(tmp_path):
    path, backup = tmp_path / "scores.db", tmp_path / "out" / "scores.backup"
    backup.parent.mkdir()
    with rankboard.connect(path) as boards:
        boards.create("b").submit("ana", 1)
        with pytest.raises(InvalidInput, match="is not a backup"):
            files.backup(boards, path)
        files.backup(boards, backup)
        first = backup.read_bytes()
        boards.get("b").submit("bo", 2)
        with pytest.raises(ZeroDivisionError):
            files.backup(boards, backup, progress=lambda *_: 1 / 0)
        assert [each.read_bytes() for each in backup.parent.iterdir()] == [first]
        files.backup(boards, backup)
        assert backup.read_bytes() != first


MEMBERS = {f"m{n}": n % 7 / 4 for n in range(1500)}


@pytest.mark.parametrize(("kind", "order"), [("valkey", "desc"), ("cluster", "asc")])
def test_a_sorted_set_comes_in_with_its_order_and_member_data(request, memory, kind, order):
    with empty_store(request, kind) as source:
        source.client("old").zadd("old", MEMBERS)
        data = {"m1": json.dumps({"name": "Ana", "level": 3}), "m2": "plain text"}
        source.client("old:member_data").hset("old:member_data", mapping=data)
        options = files.ImportOptions(key="old")
        files.import_file(memory, "b", source.url, options, settings={"order": order})
        theirs = source.client("old").zrange("old", 0, -1, desc=order == "desc", withscores=True)
        assert len(source.contents()) == len(MEMBERS) + len(data)
    assert [(r["player"].encode(), r["score"]) for r in records(memory)] == theirs
    assert [memory.get("b").entry(m).metadata for m in ("m1", "m2", "m3")] == [
        {"name": "Ana", "level": 3},
        {"member_data": "plain text"},
        None,
    ]


def test_a_sorted_sets_faults_are_named(memory, valkey):
    def attempt(key, **more):
        return files.import_file(memory, "b", valkey.url, files.ImportOptions(key=key, **more))

    valkey.client("old").zadd("old", {"ok": 1, "endless": "inf", b"\xff": 2})
    valkey.client("text").set("text", "x")
    for key, message in (None, "must name"), ("none", "no such key"), ("text", "it is a string"):
        with pytest.raises(InvalidInput, match=message):
            attempt(key)
    assert attempt("old", skip_bad_rows=True).skipped == 2
    assert scores(memory) == [("ok", 1)]


def test_a_board_that_is_a_sorted_set_goes_in_and_out(memory, valkey, tiny_batches):
    text = "player,score,name\n" + "".join(f"p{n},{n % 3},N\n" for n in range(30))
    with rankboard.connect(valkey.url) as boards:
        with pytest.raises(Unsupported, match="keeps no times, names or metadata"):
            load(boards, text, settings={"sorted_set": "old"}, name="name")
        load(boards, text, settings={"sorted_set": "old", "keep": "sum"})
        order = [member.decode() for member in valkey.client("old").zrevrange("old", 0, -1)]
        assert len(order) == 30
        assert [record["player"] for record in records(boards)] == order
        files.copy(boards, memory)
        load(memory, exported(boards), "imported")
    for name in ("b", "imported"):
        assert [player for player, _ in scores(memory, name)] == order
