"""What the kept stores were given, and the questions whose answers were recorded.

The same tests run on every format, so only add to this, on boards that are not in `BOARDS`.
"""

import io
import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from rankboard import files, to_json
from rankboard.boards.accounts import moving
from rankboard.boards.core import ban_steps
from rankboard.model.stepping import finish

# The clock stands here from the last write on.
NOW = "2025-03-05T12:00:00Z"
BOARDS = ["arcade", "coins", "cup", "empty", "medals", "sprint"]
PLAYERS = ["ana", "bo", "cy", "Zoë/東京 🎲", "cheat", "lurker", "p007", "p149", "stranger"]
MATCH = [{"player": "ana", "score": 7}, {"player": "bo", "score": -7, "metadata": {"a": 1}}]
CACHED = [{"player": f"c{n}", "score": n} for n in range(5)]
# A player whose every entry is in something that awaits the sweep, or soon will.
LEFTOVER = "leftover"


def write(boards, clock, kind):
    ties = "competition" if kind == "cosmos" else "dense"
    clock.set("2025-03-01T09:00:00Z")
    _arcade(boards, clock, ties)
    clock.set("2025-03-05T11:00:00Z")
    import_coins(boards, kind)
    _others(boards, ties)
    if kind == "valkey":
        boards.create("plain", sorted_set="game:scores").submit("pat", 3)
    if kind == "cosmos":
        boards.create("cached", rank_by="cached").submit_many(CACHED)
        boards.refresh()
    _runs(boards, clock)
    if kind != "cosmos":  # which has no leagues, teams or stages
        _rivals(boards, clock)
        _tour(boards)
        _trials(boards, clock)
        _photo_finish(boards, clock)
    _season(boards, clock)
    _people(boards)
    clock.set(NOW)
    boards.get("coins").submit("cy", 5, idempotency_key="single")
    boards.get("coins").submit_many(MATCH, idempotency_key="list")
    _leftovers(boards)
    if kind != "cosmos":  # which never reports that it has written the last row
        _unfinished_import(boards)
    write_unfinished(boards, clock, kind)


def _arcade(boards, clock, ties):
    board = boards.create(
        "arcade",
        ties=ties,
        periods=["all-time", "daily", "weekly", "cron:0 6 * * 1"],
        timezone="Europe/Oslo",
        segments=["country", "mode"],
        grace=60,
        retain=2,
        title="Arcade",
    )
    for day in range(5):
        norway = {"country": "NO", "mode": "solo"}
        board.submit("ana", 100 - day, name="Ana", segments=norway, metadata={"day": [day, None]})
        board.submit("bo", 96 + day, segments={"country": "BR" if day < 4 else "NO"})
        board.submit("Zoë/東京 🎲", 98, name="Zoë", idempotency_key=f"day {day}")
        board.submit("cheat", 10**6, segments=norway)
        if day == 0:
            board.submit(LEFTOVER, 1, at="2025-02-20T12:00:00Z", backfill=True)
            board.remove(LEFTOVER, period="all-time")
        clock.advance(days=day < 4)
    board.join("lurker", name="Lurker", segments={"country": "JP"})
    board.submit("cy", 1)
    board.remove("cy")
    board.ban("cheat")
    board.ban("stranger")
    board.update(player_writes=True)


def crowd(kind):
    """More than one block of an index holds, or Valkey keeps compactly. Cosmos DB has neither."""
    return 8 if kind == "cosmos" else 150


def import_coins(boards, kind):
    rows = "".join(f"p{n:03},{n * 37 % 101}\n" for n in range(crowd(kind)))
    source = io.BytesIO(f"player,score\n{rows}".encode())
    settings = {"keep": "sum", "ties": "competition"}
    return files.import_file(boards, "coins", source, settings=settings)


def _others(boards, ties):
    boards.get("coins").submit_many([{"player": "ana", "score": 2**63 - 100}])

    columns = [{"name": "gold"}, {"name": "time", "order": "asc", "decimals": 2, "format": "time"}]
    medals = boards.create("medals", columns=columns, ties=ties, periods=["monthly", "yearly"])
    for player, score in {"ana": [2, "61.5"], "bo": [2, "59.99"], "cy": [2, "61.5"]}.items():
        medals.submit(player, score)

    sprint = boards.create(
        "sprint", keep="latest", order="asc", decimals=3, count_members="approximate", max_score=99
    )
    sprint.submit("bo", "9.58", at="2025-03-01T00:00:00Z")
    sprint.submit("ana", "9.58", at="2025-03-02T00:00:00Z")
    sprint.submit("ana", "9.58", at="2025-03-04T00:00:00Z")  # seen later than it was reached
    sprint.submit("cy", "-0.001")

    cup = boards.create("cup", blind=True, private=True, opens_at="2025-03-01T00:00:00Z")
    cup.submit("ana", -(2**63))
    cup.close()
    boards.create("empty")


def _runs(boards, clock):
    """From format 2: every kind of record in a log, and every kind of start."""
    board = boards.create("runs", keep="sum", periods=["all-time", "daily"], segments=["land"])
    board.submit("ida", 70, metadata={"run": 0}, segments={"land": "NO"})
    board.update(history=True, history_days=365)
    board.submit("ida", 5, metadata={"run": 1}, idempotency_key="run")
    board.void(board.submit("ida", 500).attempt, reason="speed hack")
    board.submit("jo", 1)
    board.remove("jo")
    # More than Cosmos DB keeps in a player's own document.
    board.submit_many([{"player": "jo", "score": 2}] * 30)
    board.edit("jo", score=10)
    board.submit("jo", 3, at=clock() - timedelta(days=1))
    board.submit("kim", 9, hold=True, metadata={"run": 2})


def _rivals(boards, clock):
    """From format 2: seats, some in a period that awaits settling; teams; and rolling windows."""
    leagues = {"tiers": ["low", "high"], "size": 2, "promote": 1}
    board = boards.create(
        "rivals",
        periods=["daily", "rolling:3d"],
        segments=["clan"],
        leagues=leagues,
        teams={"by": "clan"},
        retain=1,
    )
    for day, names in ("02", ["lea", "max"]), ("04", ["ned", "oz"]), ("05", ["pia"]):
        clock.set(f"2025-03-{day}T11:00:00Z")
        for score, name in enumerate(names, 1):
            board.submit(name, score, segments={"clan": "odd" if score % 2 else "even"})


def _tour(boards):
    """From format 3: totals with a dropped stage, with too few, and over two groups of stages."""
    board = boards.create(
        "tour", stages=["a", "b", "c"], best_stages=2, min_stages=2, segments=["land"], history=True
    )
    for stage, score in {"a": 25, "b": 10, "c": 18}.items():
        board.submit("tia", score, stage=stage, segments={"land": "NO"}, idempotency_key=stage)
    board.submit("ugo", 30, stage="b")
    levels = boards.create("levels", stages=list(range(1, 131)))
    levels.submit_many({"player": "tia", "score": n, "stage": n} for n in (1, 130))


def _trials(boards, clock):
    """From format 3: used attempts, a grant, a cohort's cut-offs, and merges done and half done."""
    clock.set("2025-03-04T11:00:00Z")
    board = boards.create(
        "trials",
        keep="sum",
        periods=["daily"],
        history=True,
        max_attempts=2,
        leagues={"tiers": ["low", "high"], "size": 2, "promote": 1},
        promote_min_score=35,
        prizes=[{"name": "chest", "top": 1, "per": "cohort"}],
    )
    for name, score in {"abe": 40, "abe-guest": 10, "bea": 30, "cal": 20}.items():
        board.submit(name, score)
    clock.set("2025-03-05T11:00:00Z")
    board.update(promote_min_score=None)
    board.winners(ago=1)
    board.ban("bea")
    boards.merge("abe-guest", "abe")
    board.submit("cal", 1)
    board.grant_attempts("cal", 3, idempotency_key="order")

    halfway = boards.create("halfway", keep="sum")
    halfway.submit("dot", 5), halfway.submit("dot-guest", 7)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(moving, "move_some", _die)
        with pytest.raises(_Crash):
            boards.merge("dot-guest", "dot")


def _photo_finish(boards, clock):
    """From format 3: a merged player's standing in a dead heat, and a secured team."""
    prizes = [{"name": "gold", "top": 1}, {"name": "cup", "top": 1, "per": "team"}]
    board = boards.create("photo", segments=["clan"], teams={"by": "clan"}, prizes=prizes)
    clans = {"ada-guest": "blue", "eli": "red", "fay": "red"}
    board.submit_many(
        {"player": name, "score": 5, "at": clock(), "segments": {"clan": clan}}
        for name, clan in clans.items()
    )
    board.close()
    boards.merge("ada-guest", "zed")
    boards.erase("fay")


def _season(boards, clock):
    """From format 2: undelivered events, a period that waits for them, cut-offs and a claim."""
    clock.set("2025-03-04T11:00:00Z")
    prizes = [{"name": "gold", "top": 1}, {"name": "silver", "top": 2}]
    board = boards.create("season", periods=["daily"], retain=0, announce=True, prizes=prizes)
    for score, name in enumerate(["quin", "rae", "sol"]):
        board.submit(name, score)
    clock.set("2025-03-05T11:00:00Z")
    board.claim("rae", ago=1, idempotency_key="payday")
    board.feed()
    board.ban("sol")


def _people(boards):
    """From format 2: a locked name, an edit of metadata, and both kinds of ban."""
    board = boards.create("people", history=True)
    for score, name in enumerate(["uma", "vic", "wes"]):
        board.submit(name, score, name=name.title())
    board.edit("uma", name="Üma", lock=True, metadata={"video": 1})
    board.ban("wes", reason="a bot")
    for name in ("vic", "wes", "xan"):
        boards.ban(name)


def _leftovers(boards):
    """A board whose time is up, and one that is deleted but not swept."""
    for name in ("expired", "deleted"):
        boards.create(name, delete_after=0).submit(LEFTOVER, 1)
    boards.get("expired").close()
    store = boards._async._backend._session.store.catalog
    finish(store.delete(finish(store.get("deleted"))))


class _Crash(BaseException):
    pass


def _die(*_):
    raise _Crash


def _crash(stage, done, total):
    if stage == "Writing" and done == total:
        raise _Crash


def _unfinished_import(boards):
    source = io.BytesIO(f"player,score\n{LEFTOVER},1\n".encode())
    with pytest.raises(_Crash):
        files.import_file(boards, "unfinished", source, progress=_crash)


def write_unfinished(boards, clock, kind):
    """Work that died an hour ago. Format 1 has this in a sample of its own."""
    clock.set("2025-03-05T11:00:00Z")
    boards.create("tally", keep="sum").submit("t0", 100)
    with pytest.raises(_Crash):
        import_tally(boards, progress=_crash)
    if kind == "valkey":  # before format 3, the one store where an erasure took several steps
        periods, days = ["all-time", "daily"], [clock() - timedelta(days=n) for n in range(3)]
        diary = boards.create("diary", periods=periods)
        estimate = boards.create("estimate", periods=periods, count_members="approximate")
        for board, player in (diary, "erased-1"), (estimate, "erased-2"), (diary, "returned"):
            board.submit_many(
                [{"player": player, "score": 9, "at": d} for d in days], backfill=True
            )
            _begin_erasing(boards, player)
        diary.submit("returned", 1)
    clock.set(NOW)


def import_tally(boards, rows="t0,1\nt1,2\nt2,3\n", **options):
    source = io.BytesIO(f"player,score\n{rows}".encode())
    return files.import_file(boards, "tally", source, **options)


def _begin_erasing(boards, player):
    step = ban_steps._step

    async def only_step(state, *arguments, **options):
        one_at_a_time = replace(state.board.capabilities, entries_per_commit=1)
        patch.setattr(state.board, "capabilities", one_at_a_time)
        if not (outcome := await step(state, *arguments, **options)).is_finished:
            raise _Crash
        return outcome

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ban_steps, "_step", only_step)
        with pytest.raises(_Crash):
            boards.erase(player)


def answers(boards):
    """Each question, with its answer as plain JSON values."""
    found = {"list": [info for info in boards.list() if info.name in BOARDS]}
    for name in BOARDS:
        board = boards.get(name)
        found |= {f"{name} periods": board.periods(), f"{name} bans": board.bans()}
        segments = ["country:NO", "mode:solo"] if board.settings.segments else []
        for period in board.periods():
            for segment in [None, *segments]:
                where = {"period": period.id, "segment": segment}
                found[f"{name} {period.id} {segment or 'overall'}"] = board.top(1000, **where)
        score = best[-1].score if (best := board.top(3)) else 0
        found[f"{name} reads"] = {
            "view": board.view(2, player="bo", around=1),
            "standings": [board.around(player, 1) for player in PLAYERS],
            "among": board.among(PLAYERS),
            "page": board.page(14, 5),
            "between": board.between(2, 60, size=3),
            "rank_of": board.rank_of(score),
            "score_at": board.score_at(50),
            "distribution": board.distribution(4),
        }
    return json.loads(to_json(found), parse_float=str, object_hook=_comparable)


def _comparable(shape):
    """Without what rightly differs from one store, or one copy of a board, to another."""
    return {k: v for k, v in shape.items() if k not in ("version", "next", "members_exact")}
