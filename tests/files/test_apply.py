import gc
import io
from decimal import Decimal

import pytest
from msgspec.structs import replace

import rankboard
from rankboard import files
from rankboard.boards.admin.catalog import CreateBoard, UpdateSettings
from rankboard.boards.api.blocking import ask
from rankboard.files import applying
from rankboard.model import limits
from tests.support.clock import instant
from tests.support.hosting import hosted
from tests.support.server import ADMIN_KEY, WRITE_KEY


@pytest.fixture(params=["store", "server"])
def either(request, tmp_path, clock):
    """Boards in a file, or on a server whose clock the caller does not share."""
    path = str(tmp_path / "boards.db")
    if request.param == "store":
        with rankboard.connect(path, clock=clock) as boards:
            yield boards
    else:
        with hosted(path, clock=clock) as url, rankboard.connect(url, key=ADMIN_KEY) as boards:
            yield boards


def apply(boards, text, **options):
    return files.apply(boards, io.BytesIO(text.encode()), **options)


def actions(done):
    return {it.board: it.action for it in done.boards}


def everything(boards):
    return {it.name: it.settings for it in boards.list()}


def test_it_creates_then_updates_then_does_nothing(either):
    either.create("other", title="Other")
    either.create("old", title="Old", blind=True).submit("ana", 5)
    text = """
        [boards.old]
        title = "New"
        periods = ["all-time", "rolling:7d"]
        segments = ["clan"]
        teams = {by = "clan"}

        [boards."new.1"]
        periods = ["every:14d:2026-01-05"]
        leagues = {tiers = ["low", "high"], size = 30, promote = 7}
        columns = ["laps", {name = "time", order = "asc", max_score = 0.1234567890123456789}]
        min_score = -9_007_199_254_740_993.5
        closes_at = 2030-01-01T12:00:00+02:00
    """
    before = everything(either)
    planned = apply(either, text, dry_run=True, reset=True)
    assert everything(either) == before
    assert actions(planned) == {"old": "update", "new.1": "create"}
    assert planned.boards[0].changes[2:4] == [
        files.SettingChange("title", "Old", "New"),
        files.SettingChange("blind", True, False, "shows scores that were hidden"),
    ]

    assert apply(either, text, reset=True) == files.Applied(planned.boards, dry_run=False)
    after = everything(either)
    assert after["other"] == before["other"]
    assert (after["old"].blind, after["old"].teams.by) == (False, "clan")
    assert either.get("old").entry("ana").score == 5
    new = after["new.1"]
    assert (new.leagues.promote, new.closes_at) == (7, instant("2030-01-01T10:00:00Z"))
    assert new.min_score == Decimal("-9007199254740993.5")
    assert new.columns[1].max_score == Decimal("0.1234567890123456789")

    version = either.get("old").view().version
    assert actions(apply(either, text)) == {"old": "none", "new.1": "none"}
    assert either.get("old").view().version == version


def test_what_the_file_omits_is_left_alone(either):
    given = {"order": "asc", "timezone": "Asia/Tokyo", "history": True, "max_score": 9}
    held = either.create("b", private=True, blind=True, **given).settings
    apply(either, "[boards.b]\nreview_top = 3\nopens_at = 2025-01-01")
    opens = instant("2024-12-31T15:00:00Z")
    assert either.get("b").settings == replace(held, review_top=3, opens_at=opens)


def test_each_store_is_checked_and_then_changed(boards):
    board = boards.create("b", history=True)
    held = board.submit("ana", 1, hold=True).attempt
    with pytest.raises(rankboard.SettingsConflict, match=r"^boards\.b\.history: .*void them$"):
        apply(boards, "[boards.a]\n[boards.b]", reset=True)
    board.void(held)
    assert actions(apply(boards, "[boards.a]\n[boards.b]", reset=True)) == {
        "a": "create",
        "b": "update",
    }
    assert everything(boards) == dict.fromkeys("ab", rankboard.Settings())


def test_a_column_that_spells_out_what_it_inherits_is_no_difference(memory):
    memory.create("b", columns=["x", "y"])
    text = '[boards.b]\ncolumns = [{name = "x", order = "desc"}, "y"]'
    assert actions(apply(memory, text)) == {"b": "none"}


def test_a_local_date_or_time_is_in_the_boards_zone(memory, tmp_path, host_zone):
    host_zone("Asia/Tokyo")
    times = "opens_at = 2026-01-05\ncloses_at = 2026-07-01T18:00:00"
    path = tmp_path / "boards.toml"
    path.write_text(f'[boards.b]\ntimezone = "Europe/Oslo"\n{times}', "utf-8-sig")
    files.apply(memory, path)
    settings = memory.get("b").settings
    assert settings.opens_at == instant("2026-01-04T23:00:00Z")
    assert settings.closes_at == instant("2026-07-01T16:00:00Z")


def test_it_never_reopens_a_board(either):
    for day in ("10", "20"):
        apply(either, scheduled := f"[boards.b]\ncloses_at = 2025-03-{day}")
    assert either.get("b").settings.closes_at == instant("2025-03-20T00:00:00Z")
    either.get("b").close()
    assert actions(apply(either, "[boards.b]", reset=True)) == {"b": "none"}
    with pytest.raises(rankboard.SettingsConflict, match=r"^boards\.b\.closes_at: "):
        apply(either, scheduled)
    assert either.get("b").view().status == "closed"


@pytest.mark.parametrize(
    ("table", "blamed"),
    [
        ('[boards.plain]\norder = "asc"', "boards.plain.order"),
        ('[boards.plain]\nperiods = ["daily", "all-time"]', "boards.plain.periods"),
        ('[boards.clans]\nsegments = ["clan"]', "boards.clans.teams"),
        ("[boards.judged]", "boards.judged.history"),
        ("[boards.closed]\ndelete_after = 60", "boards.closed.delete_after"),
        ("[boards.plain]\ncloses_at = 2025-01-01\ndelete_after = 60", "boards.plain.delete_after"),
        ("[boards.z]\ncloses_at = 2025-01-01\ndelete_after = 60", "boards.z.delete_after"),
        ('[boards."z:1"]\nsorted_set = "z"', 'boards."z:1".sorted_set'),
    ],
)
def test_if_one_board_cannot_match_then_none_is_changed(either, clock, table, blamed):
    for name in ("first", "plain"):
        either.create(name)
    either.create("clans", segments=["clan"], teams={"by": "clan"})
    either.create("judged", history=True).submit("ana", 1, hold=True)
    either.create("closed").close()
    clock.advance(hours=1)
    before = everything(either)
    with pytest.raises(rankboard.RankboardError) as raised:
        apply(either, f'[boards.new]\n[boards.first]\ntitle = "T"\n{table}', reset=True)
    assert raised.value.field == blamed
    assert everything(either) == before


def test_a_key_that_may_not_update_creates_nothing_either(tmp_path):
    with hosted(str(tmp_path / "b.db")) as url, rankboard.connect(url, key=WRITE_KEY) as boards:
        apply(boards, "[boards.b]")
        with pytest.raises(rankboard.Forbidden, match=r"^boards\.b\.blind: .* admin key"):
            apply(boards, "[boards.a]\n[boards.b]\nblind = true")
        assert list(everything(boards)) == ["b"]
        assert actions(apply(boards, "[boards.a]\n[boards.b]")) == {"a": "create", "b": "none"}


def test_a_dry_run_of_a_request_changes_nothing_that_a_connection_has_seen(either):
    board = either.create("b")
    assert ask(either, UpdateSettings("b", {"title": "T"}, dry_run=True)).title == "T"
    assert board.settings.title is None
    assert not ask(either, CreateBoard("b", {}, dry_run=True)).is_new
    with pytest.raises(rankboard.SettingsConflict, match="order"):
        ask(either, CreateBoard("b", {"order": "asc"}, dry_run=True))


def test_a_failure_among_the_writes_says_how_far_they_got(memory, monkeypatch):
    def failing(boards, request):
        if request.board == "b" and not request.dry_run:
            raise rankboard.StoreUnavailable("the store is down")
        return ask(boards, request)

    with monkeypatch.context() as patch:
        patch.setattr(applying, "ask", failing)
        with pytest.raises(rankboard.StoreUnavailable, match=r"^boards\.b: .*; 1 of 2 boards"):
            apply(memory, "[boards.a]\n[boards.b]")
    assert actions(apply(memory, "[boards.a]\n[boards.b]")) == {"a": "none", "b": "create"}


@pytest.mark.parametrize(
    ("kind", "old", "new", "loses"),
    [
        ("daily", "retain = 5", "retain = 0", True),
        ("daily", "", "retain = 5", True),
        ("daily", "retain = 5", "retain = 6", False),
        ("daily", "retain = 5", "", False),
        ("all-time", "", "retain = 5", False),
        ("rolling:7d", "retain = 5", "", True),
        ("rolling:7d", "", "retain = 5", False),
        ("daily", "history_days = 9", "history_days = 8", True),
        ("daily", "history_days = 9", "", False),
        ("daily", "", "delete_after = 60", True),
        ("daily", "delete_after = 60", "delete_after = 60\ncloses_at = 2030-01-01", True),
        ("daily", "", "closes_at = 2030-01-01", False),
    ],
)
def test_a_change_that_loses_data_says_so(memory, kind, old, new, loses):
    head = f'[boards.b]\nhistory = true\nperiods = ["{kind}"]\n'
    assert not any(it.warning for it in apply(memory, head + old).boards[0].changes)
    (change,) = apply(memory, head + new, reset=True).boards[0].changes
    assert ("loses data" in (change.warning or "")) == loses


BAD_FILES = {
    "is not TOML: Invalid value (at line 2": b"[boards.a]\norder = asc",
    "is not UTF-8 (at line 2)": b'[boards.a]\ntitle = "\xe9"',
    "is not UTF-8 (at line 1)": "[boards.a]".encode("utf-16"),
    "has no boards table": b"",
    "start each board with [boards.NAME]": b"[[boards]]\nname = 'a'",
    "unknown key 'board'": b"[boards.a]\n[board.b]",
    "boards.a: 'oder' is not a setting": b"[boards.a]\noder = 'asc'",
    "boards.a: must be a table of settings, not 1": b"boards.a = 1",
    "as in [boards.'season.1']": b"[boards.season.1]",
    "a board's name: must be 1 to 128": b'[boards."a b"]',
    "boards.a.timezone: must be an IANA name": b"boards.a.timezone = 'Mars'",
    "boards.a.opens_at: must be a time with its zone": b"boards.a.opens_at = 12:00:00",
    "boards.a.closes_at: must be in the years": b"boards.a.closes_at = 0001-01-01",
    "boards.a.max_score: must be seconds or": b"boards.a.max_score = nan",
    "boards.a.teams.by: the board has no segment": b"boards.a.teams.by = 'clan'",
    "number that is far too large": b"boards.a.retain = " + b"9" * 5000,
    "far too large": b"boards.a.max_score = 1e" + b"9" * 30,
    "nests its values too deeply": b"a = " + b"[" * 5000,
    "over 1,048,576 bytes": b"[boards.a]".ljust(limits.APPLY_BYTES + 1),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(memory, cause):
    gc.collect()  # or the finalizers of earlier tests may run, and fail, at the recursion limit
    with pytest.raises(rankboard.InvalidInput) as raised:
        files.apply(memory, io.BytesIO(BAD_FILES[cause]))
    assert cause in str(raised.value)
    assert everything(memory) == {}
