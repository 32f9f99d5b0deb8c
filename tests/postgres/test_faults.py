"""Each failure gives the right error and names its cause, and nothing is lost or applied twice."""

import shutil
from itertools import count

import pytest

import rankboard
from rankboard import OutcomeUnknown, StoreUnavailable
from tests.faults.support import SETTINGS, applied
from tests.postgres.support import fails, write
from tests.support.faces import FACES
from tests.support.postgres import PASSWORD, QUICK, USER, Bouncer, Server
from tests.support.postgres_wire import Link, Wire


@pytest.fixture(scope="module")
def own_server():
    # With this default, a commit that was acknowledged would still be in the server's memory.
    with Server(*QUICK, "synchronous_commit = off", "wal_writer_delay = 10s") as server:
        yield server


@pytest.mark.parametrize("end", [Server.stop, Server.kill])
def test_a_restart_loses_nothing_and_needs_no_new_connect(own_server, face, end):
    with FACES[face](f"{own_server.url}?schema={face}_{end.__name__}") as boards:
        board = boards.create("b", **SETTINGS)
        write(board, "before")
        end(own_server)
        try:
            for call in (board.top, lambda: write(board, "during")):
                with fails(StoreUnavailable, "refused"):
                    call()
        finally:
            own_server.start()
        assert applied(board) == {"before"}
        assert not write(board, "during")
        # This time no call finds it down, so the idle connections are dead and not known to be.
        end(own_server)
        own_server.start()
        assert not write(board, "after")
        assert applied(board) == {"before", "during", "after"}


def test_a_restart_of_pgbouncer_goes_unnoticed(store):
    with Bouncer(store.server) as bouncer, rankboard.connect(store.url_at(bouncer.port)) as boards:
        board = boards.create("b", **SETTINGS)
        bouncer.kill()
        bouncer.start()
        assert not write(board, "after")
        assert applied(board) == {"after"}


def test_a_replica_serves_reads_and_refuses_writes_until_it_is_promoted():
    with (
        Server(*QUICK) as primary,
        Server(replica_of=primary) as replica,
        Wire(primary.port) as address,
        rankboard.connect(primary.url.replace(f":{primary.port}", f":{address.port}")) as moved,
        rankboard.connect(
            replica.url.replace("@", f"@127.0.0.1:{primary.port},")
            + "?target_session_attrs=read-write"
        ) as listed,
    ):
        board = moved.create("b", **SETTINGS)
        write(board, "before")
        replica.catch_up()
        with rankboard.connect(replica.url) as reader:
            assert applied(reader.get("b")) == {"before"}
            for call in (lambda: write(reader.get("b"), "refused"), lambda: reader.create("c")):
                with fails(StoreUnavailable, "read-only"):
                    call()
        with fails(StoreUnavailable, "read-only"):
            rankboard.connect(f"{replica.url}?schema=new")

        # The host's name moves to the replica while the old primary, now read-only, still answers.
        address.at_commit(Link.lose_reply_to)
        with fails(OutcomeUnknown):
            write(board, "in doubt")
        assert applied(board) == {"before", "in doubt"}
        replica.catch_up()
        primary.run("ALTER SYSTEM SET default_transaction_read_only = on")
        primary.stop()
        primary.start()
        with fails(StoreUnavailable, "read-only"):
            write(board, "after")
        replica.promote()
        address.target = replica.port
        assert [write(board, name) for name in ("in doubt", "after")] == [True, False]
        assert not write(listed.get("b"), "listed")
        assert applied(board) == {"before", "in doubt", "after", "listed"}
        assert moved.check().problems == []


def test_a_lost_reply_to_commit_is_in_doubt_and_is_not_sent_again(wire, face):
    with FACES[face](wire.url) as boards:
        board = boards.create("b", keep="sum")
        wire.at_commit(Link.lose_reply_to)
        with fails(OutcomeUnknown):
            board.submit("ana", 1)
        assert board.entry("ana").score == 1


def test_a_commit_that_is_never_answered_is_in_doubt(wire):
    with rankboard.connect(f"{wire.url}&timeout=0.5") as boards:
        board = boards.create("b", **SETTINGS)
        wire.at_commit(Link.stall_after)
        with fails(OutcomeUnknown):
            write(board, "one")
        assert write(board, "one")
        assert applied(board) == {"one"}


@pytest.mark.parametrize("fault", [Link.lose_reply_to, lambda link, trip: link.cut()])
def test_a_write_that_is_cut_at_any_trip_says_truly_what_became_of_it(wire, face, fault):
    with FACES[face](wire.url) as boards:
        board = boards.create("b", **SETTINGS)
        write(board, "first")
        for chosen in count():
            trips, told, name = count(), None, str(chosen)
            came = wire.at(lambda trip, trips=trips, chosen=chosen: next(trips) == chosen, fault)
            try:
                write(board, name)
            except (StoreUnavailable, OutcomeUnknown) as error:
                told = type(error)
            if not came.is_set():
                came.set()
                break
            assert (told is OutcomeUnknown) == wire.trips[-1].commits or told is None
            is_held = name in applied(board)
            assert told is OutcomeUnknown or is_held == (told is None)
            assert write(board, name) == is_held
        assert chosen >= 2
        assert boards.check().problems == []


def test_a_read_whose_reply_is_lost_is_asked_again(wire, face):
    with FACES[face](wire.url) as boards:
        board = boards.create("b")
        board.submit("ana", 1)
        wire.at(bool, Link.lose_reply_to)
        assert board.entry("ana").rank == 1


@pytest.mark.parametrize("when", ["", "DEFERRABLE INITIALLY DEFERRED"])
def test_a_refusal_before_or_at_commit_is_definite(store, boards, when):
    board, run = boards.create("b", **SETTINGS), store.server.run
    write(board, "before")
    run(f"""
        CREATE FUNCTION {store.schema}.no_room() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
        END $$;
        CREATE CONSTRAINT TRIGGER no_room AFTER INSERT ON {store.schema}.players {when}
        FOR EACH ROW EXECUTE FUNCTION {store.schema}.no_room()
    """)
    with fails(StoreUnavailable, "No space left"):
        write(board, "refused")
    assert applied(board) == {"before"}
    run(f"DROP FUNCTION {store.schema}.no_room CASCADE")
    assert not write(board, "refused")
    assert applied(board) == {"before", "refused"}
    assert boards.check().problems == []


class ServerWithSmallDisk(Server):
    """Its folder `disk` is a file system of 2 MiB, which only it can see."""

    def _launch(self):
        mount = "mkdir -p disk && mount -t tmpfs -o size=2m tmpfs disk"
        mount += ' && exec unshare --map-user=1 --map-group=1 "$@"'
        command = shutil.which("unshare"), "--map-root-user", "--mount", "sh", "-c", mount, "sh"
        if not command[0] or self._spawn(*command, "true").wait():
            pytest.skip("this system gives a process no file system of its own")
        return self._spawn(*command, self._programs / "postgres", "-D", "data", "-p", self.port)


def test_a_full_disk_refuses_writes_serves_reads_and_recovers():
    with ServerWithSmallDisk(*QUICK) as server:
        server.run(f"CREATE TABLESPACE small OWNER {USER} LOCATION '{server.folder}/disk'")
        server.run(f"ALTER ROLE {USER} SET default_tablespace = small")
        server.run("CREATE TABLE ballast TABLESPACE small AS SELECT generate_series(1, 38000)")
        with rankboard.connect(server.url) as boards:
            board, written = boards.create("b", **SETTINGS), set()

            def fill_the_disk():
                for name in map(str, range(5000)):
                    write(board, name)
                    written.add(name)

            with fails(StoreUnavailable, "No space left"):
                fill_the_disk()
            assert applied(board) == written != set()
            server.run("DROP TABLE ballast")
            assert not write(board, str(len(written)))
            assert len(applied(board)) == len(written) + 1
            assert boards.check().problems == []


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        (PASSWORD, f"{PASSWORD}x", "password authentication failed"),
        ("/game?", "/nothing?", 'database "nothing" does not exist'),
    ],
    ids=["password", "database"],
)
def test_a_refused_login_says_why(store, face, right, wrong, cause):
    with fails(StoreUnavailable, cause), FACES[face](store.url.replace(right, wrong)) as boards:
        boards.list()


def test_each_missing_privilege_is_named_and_few_are_needed(store, role):
    url, run = store.url.replace(f"{USER}:", f"{role}:"), store.server.run
    with fails(StoreUnavailable, "permission denied for database"):
        rankboard.connect(url)
    with rankboard.connect(store.url) as owner:
        write(owner.create("b", **SETTINGS), "before")
    with fails(StoreUnavailable, "permission denied for schema"):
        rankboard.connect(url)
    run(f"REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA {store.schema} FROM PUBLIC")
    run(f"GRANT USAGE ON SCHEMA {store.schema} TO {role}")
    run(f"GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA {store.schema} TO {role}")
    run(f"GRANT SELECT ON ALL TABLES IN SCHEMA {store.schema} TO {role}")
    with rankboard.connect(url) as boards:
        board = boards.get("b")
        assert applied(board) == {"before"}
        with fails(StoreUnavailable, "permission denied for table"):
            write(board, "after")
        run(f"GRANT INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {store.schema} TO {role}")
        run(f"GRANT USAGE ON ALL SEQUENCES IN SCHEMA {store.schema} TO {role}")
        assert not write(board, "after")
        assert applied(board) == {"before", "after"}
