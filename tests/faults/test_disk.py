"""A SQLite file that is full, read-only, locked or cut short."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import apsw
import pytest

import rankboard
from tests.faults.support import FORK, SETTINGS, applied, forked, in_child, items, post
from tests.support.faces import FACES
from tests.support.loading import load_board
from tests.support.server import serving

NOBODY = 65534


def write_until_refused(board, expected):
    """The writes that were acknowledged, and the one that was not."""
    written = set()
    for write in map(str, range(5000)):
        try:
            board.submit_many(items(write), idempotency_key=write)
        except expected:
            assert written
            return written, write
        written.add(write)
    raise AssertionError("there was room for every write")


def fill_a_real_disk(folder, face):
    ballast = Path(folder, "ballast")
    ballast.write_bytes(bytes(1 << 20))
    with FACES[face](Path(folder, "boards.db")) as boards:
        board = boards.create("b", **SETTINGS)
        written, refused = write_until_refused(board, rankboard.StoreUnavailable)
        assert applied(board) == written
        ballast.unlink()
        assert not board.submit_many(items(refused), idempotency_key=refused)[0].replayed
        assert applied(board) == {*written, refused}
        assert boards.check().ok


def test_a_full_disk_refuses_writes_serves_reads_and_recovers(tmp_path, face):
    """On a file system of 2 MiB that only the child can see, and that ends with it."""
    mount = 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*small_disk, "true"]).returncode:
        pytest.skip("this system gives a process no file system of its own")
    call = f"from tests.faults.test_disk import *; fill_a_real_disk({str(tmp_path)!r}, {face!r})"
    subprocess.run(
        [*small_disk, sys.executable, "-c", call], cwd=Path(__file__).parents[2], check=True
    )


def test_a_commit_that_the_disk_fails_is_in_doubt_and_safe_to_retry(path, face):
    def scenario():
        unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
        with FACES[face](path) as boards:
            board = boards.get("b")
            resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, unlimited[1]))
            written, in_doubt = write_until_refused(board, rankboard.OutcomeUnknown)
            assert applied(board) - {in_doubt} == written
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            board.submit_many(items(in_doubt), idempotency_key=in_doubt)
            assert applied(board) == {*written, in_doubt}
            assert boards.check().ok

    in_child(scenario)


@pytest.fixture
def shared_path(path):
    """A store that has one write, where a user other than root can reach it."""
    with rankboard.connect(path) as boards:
        boards.get("b").submit_many(items("kept"))
    with tempfile.TemporaryDirectory() as folder:
        yield Path(shutil.copy(path, folder))


def give_up_root():
    if os.geteuid() == 0:  # whom no permission binds
        os.setgid(NOBODY)
        os.setuid(NOBODY)


def test_a_read_only_file_can_be_read_and_refuses_writes(shared_path, face):
    def scenario():
        connection = FACES[face](shared_path)
        import rankboard.stores.sqlite.async_link

        give_up_root()
        with connection as boards:
            board = boards.get("b")
            with pytest.raises(rankboard.StoreUnavailable, match="readonly"):
                board.submit_many(items("refused"))
            assert applied(board) == {"kept"}

    before = shared_path.read_bytes()
    shared_path.chmod(0o444)
    shared_path.parent.chmod(0o777)
    in_child(scenario)
    assert shared_path.read_bytes() == before


def test_a_read_only_folder_is_refused_with_the_remedy(shared_path):
    def scenario():
        give_up_root()
        with pytest.raises(rankboard.StoreUnavailable, match="folder that you can write to"):
            rankboard.connect(shared_path)

    shared_path.chmod(0o666)
    shared_path.parent.chmod(0o555)
    in_child(scenario)


@contextmanager
def locked(path):
    """Another program is in the middle of a write, and is killed there at the end."""
    holding = FORK.Event()

    def hold():
        connection = apsw.Connection(str(path))
        connection.set_busy_timeout(10_000)
        connection.execute("BEGIN EXCLUSIVE; DELETE FROM players")
        holding.set()
        signal.pause()

    with forked(hold):
        assert holding.wait(30)
        yield


def test_a_server_serves_reads_while_a_write_waits_for_the_lock(path):
    with serving(path) as server, ThreadPoolExecutor(1) as pool:
        http = server.client()
        with locked(path):
            waiting = pool.submit(post, http, "patient")
            for _ in range(50):
                assert http.get("/leaderboards/b").json()["total"] == 0
            assert not waiting.done()
        assert waiting.result().status_code == 200
        assert http.get("/leaderboards/b").json()["total"] == 3


@pytest.fixture
def large(path):
    load_board(str(path), "large", 10_000)
    return path


@pytest.mark.parametrize("keep", [50, 4096, 200_000, -4096, -100])
def test_a_truncated_file_is_refused_and_left_as_it_is(large, keep):
    large.write_bytes(remains := large.read_bytes()[:keep])
    with pytest.raises(rankboard.StoreCorrupt, match="restore it from a backup"):
        rankboard.connect(large)
    assert large.read_bytes() == remains


@pytest.mark.parametrize("keep", [0, 200_704])
def test_a_file_truncated_while_in_use_gives_errors_and_no_wrong_answer(large, keep):
    """A process that had the file mapped into its memory would die of SIGBUS."""

    def scenario():
        with rankboard.connect(large) as boards:
            board = boards.get("large")
            board.submit("p0000000", 0)
            board.top()
            os.truncate(large, keep)
            with pytest.raises(rankboard.StoreCorrupt):  # noqa: PT012
                for number in itertools.count(1):
                    first = board.page(number, 100)[0]
                    assert (first.rank, first.score) == (100 * number - 99, 100 - 100 * number)
            with pytest.raises(rankboard.StoreCorrupt):
                board.submit("p0009999", 1)

    in_child(scenario)
