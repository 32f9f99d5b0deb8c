"""Who may read a store's files."""

import os
import stat
import sys

import pytest

import rankboard
from tests.support.faces import FACES

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")

FILES = ["s.db", "s.db-lock", "s.db-shm", "s.db-wal"]


@pytest.fixture(params=[0o000, 0o022, 0o077], ids=oct, autouse=True)
def _umask(request):
    before = os.umask(request.param)
    yield
    os.umask(before)


def modes_while_in_use(face, path):
    with FACES[face](str(path)) as boards:
        boards.create("b").submit("ana", 1)
        return {file.name: stat.S_IMODE(file.stat().st_mode) for file in path.parent.iterdir()}


def test_only_its_owner_can_read_a_new_store(face, tmp_path):
    assert modes_while_in_use(face, tmp_path / "s.db") == dict.fromkeys(FILES, 0o600)


@pytest.mark.parametrize("is_empty", [False, True])
def test_an_existing_file_keeps_its_mode_and_gives_it_to_those_beside_it(face, tmp_path, is_empty):
    path = tmp_path / "s.db"
    if is_empty:
        path.touch()
    else:
        rankboard.connect(path).close()
        (tmp_path / "s.db-lock").unlink()
    path.chmod(0o660)
    assert modes_while_in_use(face, path) == dict.fromkeys(FILES, 0o660)
