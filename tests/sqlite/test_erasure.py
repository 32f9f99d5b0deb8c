"""An erased player is gone from the bytes of the file and of its log, not only from its tables."""

import io
from contextlib import closing
from pathlib import Path

import apsw
import pytest

import rankboard
from rankboard import files
from tests.support.checks import fill_many, tidy_fully

SECRETS = b"victim-7f3a", b"Erased Name", b"erased name", b"private-note"


def traces(store):
    saved = b"".join(path.read_bytes() for path in Path(store.url).parent.glob("boards.db*"))
    return [secret for secret in SECRETS if secret in saved]


@pytest.fixture
def board(boards, store):
    """Others come before and after them, so that their rows have been moved between pages."""
    board = boards.create("b", history=True, periods=["daily", "all-time"])
    fill_many(board, ((f"u{n}", n) for n in range(300)), name="Another")
    for score in range(0, 900, 100):
        board.submit("victim-7f3a", score, name="Erased Name", metadata={"a": "private-note"})
        fill_many(board, ((f"{'vw'[n % 2]}{score}-{n}", n * 9) for n in range(100)), name="Other")
    assert traces(store) == list(SECRETS)
    return board


def test_nothing_is_left_when_erase_returns(boards, board, store):
    boards.erase("victim-7f3a")
    assert traces(store) == []


@pytest.mark.parametrize("then", ["upkeep", "a backup"])
def test_nothing_is_left_once_a_long_read_has_ended(boards, board, store, clock, then):
    with closing(apsw.Connection(store.url)) as reader:
        reader.execute("BEGIN; SELECT count(*) FROM boards").fetchall()
        boards.erase("victim-7f3a")
        assert traces(store)
    if then == "upkeep":
        clock.advance(seconds=1)
        tidy_fully(boards)
    else:
        with rankboard.connect(store.url, clock=clock) as direct:
            files.backup(direct, io.BytesIO())
    assert traces(store) == []
