"""A name that is locked for the whole store holds on the boards that come from files."""

import io

import pytest

import rankboard
from rankboard import files
from rankboard.files.backups import write_backup
from rankboard.files.spool import quietly
from tests.files.helpers import load
from tests.files.test_import import at_step
from tests.files.test_moving import backed_up

RUDE = "player,name,score\np,Rude,5\nq,Fine,4\n"


def shown(boards, board="b"):
    member = boards.get(board).member("p")
    return member.name, member.locked


def on_a_new_board(boards):
    return boards.create("later").submit("p", 1, name="Rude").entry.name


@pytest.fixture(params=["copy", "restore", "restore a part"])
def move(request):
    def move(source, target, only=()):
        if request.param == "copy":
            return files.copy(source, target, only=only)
        saved = backed_up(source, only=only if request.param == "restore" else ())
        return files.restore(target, io.BytesIO(saved), only=only)

    return move


@pytest.mark.parametrize("name", ["Locked", None])
def test_an_import_into_a_new_or_an_empty_board(boards, name):
    boards.rename("p", name, lock=True)
    boards.create("empty")
    dry = load(boards, RUDE, name="name", dry_run=True)
    assert [it.name for it in dry.top] == [name, "Fine"]
    for board in ("new", "empty"):
        load(boards, RUDE, board, name="name")
        assert shown(boards, board) == (name, True)
    assert boards.check().problems == []


def test_a_lock_that_arrives_during_the_load(boards, connect):
    other = connect()
    load(boards, RUDE, name="name", progress=at_step(1, lambda: other.rename("p", "L", lock=True)))
    assert shown(boards) == ("L", True)


@pytest.mark.parametrize("is_locked_there", [False, True])
def test_the_receiving_stores_locks_prevail(boards, memory, move, is_locked_there):
    memory.create("b").submit("p", 1)
    memory.rename("p", "Rude", lock=is_locked_there)
    boards.rename("p", "Locked", lock=True)
    move(memory, boards)
    assert (shown(boards), on_a_new_board(boards)) == (("Locked", True), "Locked")
    assert boards.check().problems == []


def test_locks_go_with_a_single_board_which_keeps_its_exceptions(memory, move):
    memory.create("b").submit("p", 1)
    memory.rename("p", "Locked", lock=True)
    memory.get("b").edit("p", name="Own", lock=False)
    with rankboard.connect(":memory:") as other:
        move(memory, other, only=["b"])
        assert (shown(other), on_a_new_board(other)) == (("Own", False), "Locked")


def test_a_backup_that_is_held_to_a_prefix_has_none_of_the_stores_locks(memory):
    memory.create("kart-1")
    memory.rename("p", "Locked", lock=True)
    write_backup(memory, file := io.BytesIO(), ["kart-1"], "kart-", quietly)
    with rankboard.connect(":memory:") as other:
        files.restore(other, io.BytesIO(file.getvalue()))
        assert on_a_new_board(other) == "Rude"
