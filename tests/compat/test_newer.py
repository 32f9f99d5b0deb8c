"""What a newer rankboard stored is refused by name, is left as it is, and stops nothing else."""

import io
import json
from contextlib import contextmanager

import pytest

import rankboard
from rankboard import IncompatibleStore, Settings, files
from rankboard.model.stepping import finish
from tests.support import stores
from tests.support.checks import mentions, refused, tidy_fully, unchanged

NOVELTIES = {
    "handicap": {"handicap": 3},
    "weight": {"columns": [{"name": "gold", "weight": 2}]},
    "average": {"keep": "average"},
}


@pytest.fixture(params=[name for name in stores.chosen() if name not in ("redis", "cluster")])
def store(request, tmp_path):
    with stores.STORES[request.param](request, tmp_path) as store:
        yield store


@contextmanager
def as_newer(novelty):
    """Settings are stored with something that this code does not know."""
    to_json = Settings.to_json
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Settings, "to_json", lambda *s: json.dumps(json.loads(to_json(*s)) | NOVELTIES[novelty])
        )
        yield


def test_an_unknown_setting_is_refused_by_name_and_kept(store, boards, clock):
    board = boards.create("new")
    board.submit("ana", 1)
    with rankboard.connect(store.url, clock=clock) as newer, as_newer("handicap"):
        newer.get("new").update()
    calls = [
        board.top,
        board.close,
        lambda: board.submit("ana", 2),
        lambda: board.update(title="Mine"),
        lambda: boards.get("new"),
        lambda: boards.create("new"),
        lambda: boards.delete("new"),
        lambda: boards.erase("ana"),
        lambda: files.backup(boards, io.BytesIO()),
    ]
    with unchanged(store):
        for call in calls:
            with refused(IncompatibleStore, match="board 'new' .*'handicap'; upgrade rankboard"):
                call()


@pytest.mark.parametrize("novelty", NOVELTIES)
def test_a_backup_with_an_unknown_setting_is_refused_by_name(tmp_path, novelty):
    file = tmp_path / "boards.backup"
    with rankboard.connect(":memory:") as boards:
        boards.create("new")
        with as_newer(novelty):
            files.backup(boards, file)
    with rankboard.connect(":memory:") as boards:
        with refused(IncompatibleStore, match=f"board 'new' .*'{novelty}'"):
            files.restore(boards, file)
        assert list(boards.list()) == []


def test_a_board_with_an_unknown_setting_stops_no_other(store, boards, clock):
    # More than one step of tidying takes, and all due before the one that can be read.
    newer = [boards.create(f"new{n}", delete_after=60) for n in range(11)]
    newer[0].submit("ana", 1)
    boards.create("expired", delete_after=120).submit("leftover", 1)
    boards.get("expired").close()
    other = boards.create("other")
    other.submit("ana", 1)
    with as_newer("handicap"):
        for board in newer:
            board.close()
    clock.advance(hours=1)

    assert [info.name for info in boards.list(1)] == ["other"]
    tidy_fully(boards)
    assert mentions(store, "leftover") == []
    with refused(IncompatibleStore, match="erased elsewhere, but board 'new0'"):
        boards.erase("ana")
    assert other.entry("ana") is None
    assert files.backup(boards, io.BytesIO(), only=["other"]).boards == ["other"]
    problems = boards.check().problems
    assert len(problems) == len(mentions(store, "handicap")) == len(newer)
    assert all("'handicap'" in problem for problem in problems)


def test_its_job_is_kept_for_a_newer_rankboard(store, boards, clock):
    board = boards.create("new", delete_after=60)
    with as_newer("handicap"):
        board.close()
    clock.advance(days=2)
    tidy_fully(boards)
    jobs = boards._async._backend._session.store.jobs
    assert (finish(jobs.count("upkeep")) > 0, finish(jobs.count("failed"))) == (True, 0)
