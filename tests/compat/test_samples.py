"""Stores that were written in any format must open, answer and take writes for ever."""

import pytest

import rankboard
from rankboard import files
from tests.compat import history, regenerate
from tests.compat.kinds import RELEASED
from tests.compat.support import (
    SAMPLES,
    UNFINISHED,
    assert_answers,
    assert_erasures_finish,
    assert_import_resumes,
    assert_nothing_is_done_twice,
    copies,
)
from tests.support.checks import mentions, outside_trail, players, ranks, scores

STORES = "sqlite", "valkey", "cosmos", "postgres"
# Redis runs the same scripts as Valkey, so most tests leave it out.
every_kind = copies(*STORES, "backup")
every_kind_once = copies(*STORES, "backup", but=["redis", "cluster"])


@every_kind
def test_it_gives_the_recorded_answers_and_passes_its_check(boards, store):
    assert_answers(boards, store)


@every_kind
def test_new_writes_build_on_what_it_holds(boards, store):
    arcade, coins, sprint = map(boards.get, ["arcade", "coins", "sprint"])
    with pytest.raises(rankboard.PlayerBanned):
        arcade.submit("stranger", 1)
    assert arcade.unban("cheat")
    assert players(arcade.top(ago=1, period="daily", segment="country:NO")) == ["cheat", "ana"]
    lurker = arcade.submit("lurker", 100).entry
    assert (lurker.name, lurker.segments) == ("Lurker", {"country": "JP"})
    assert ranks(arcade.top(4)) == [("cheat", 1), ("ana", 2), ("bo", 2), ("lurker", 2)]

    assert sprint.submit("ana", 1, at="2025-03-03T00:00:00Z").outcome == "stale"
    assert boards.get("medals").submit("dee", [2, "1:00"]).entry.rank == 2
    with pytest.raises(rankboard.BoardClosed):
        boards.get("cup").submit("ana", 1)

    if store.kind != "cosmos":  # where the clock alone orders two connections' writes
        # The clock has not moved, so only the stored stamp puts this tie behind the last write.
        coins.submit("a newcomer", -7)
        assert players(coins.top(1000))[-2:] == ["bo", "a newcomer"]
    # Enough to split the old blocks of an index, and to merge them.
    last = 2 * history.crowd(store.kind) - 1
    coins.submit_many({"player": f"p{n:03}", "score": 1000 + n * 200} for n in range(last + 1))
    assert scores(coins.top(3))[1] == (f"p{last:03}", 1000 + last * 200)
    assert coins.entry("p001").score == 37 + 1200
    assert boards.erase("ana") == 5
    assert boards.check().problems == []


@every_kind_once
def test_its_records_can_be_written_edited_moved_and_erased(boards, store):
    arcade, sprint = boards.get("arcade"), boards.get("sprint")

    def ana(**where):
        entry = arcade.entry("ana", **where)
        return entry and (entry.name, entry.segments, entry.metadata["day"][0])

    norway, sweden = ({"country": country, "mode": "solo"} for country in ("NO", "SE"))
    assert arcade.submit("ana", 1).outcome == "unchanged"
    assert ana() == ("Ana", norway, 0)
    arcade.edit("ana", segments={"country": "SE"})
    assert ana(segment="country:SE") == ("Ana", sweden, 0)
    assert ana(segment="country:NO") is None
    arcade.edit("ana", name="Anna", score=500)
    assert ana(period="daily", segment="mode:solo") == ("Anna", sweden, 4)
    assert ana(period="daily", ago=1, segment="country:NO") == ("Anna", norway, 3)
    assert arcade.submit("bo", 1, segments={"country": None}).entry.segments is None

    # When she was last seen outlasts a change to her record.
    sprint.submit("ana", "9.58", at="2025-03-04T01:00:00Z", metadata={"lane": 4})
    assert sprint.submit("ana", 1, at="2025-03-04T00:30:00Z").outcome == "stale"
    assert sprint.entry("ana").at.day == 2

    assert boards.erase("Zoë/東京 🎲") == 1
    assert mentions(store, "Zoë") == []
    assert boards.check("arcade").problems == boards.check("sprint").problems == []


@every_kind_once
def test_names_and_values_keep_their_times_and_without_one_are_the_oldest(boards, store):
    arcade, timed = boards.get("arcade"), store.sample != "format1"
    late = {"at": "2025-03-04T12:00:00Z", "backfill": True}
    assert arcade.submit("ana", 1, name="Late", **late).entry.name == ("Ana" if timed else "Late")
    # He moved from BR to NO today.
    arcade.remove("bo", period="daily", ago=1)
    arcade.submit("bo", 1, **late)
    yesterday = arcade.entry("bo", period="daily", ago=1)
    assert yesterday.segments == {"country": "BR" if timed else "NO"}


@copies(*STORES, "backup", samples=SAMPLES[1:], but=["redis"])
def test_its_attempts_can_be_listed_and_judged(boards, store):
    board = boards.get("runs")
    (cheat, honest), (held,) = board.history("ida"), board.pending()
    assert (cheat.score, cheat.state, cheat.reason) == (500, "void", "speed hack")
    assert [attempt.score for attempt in board.history("jo")] == [3, *[2] * 30, 1]
    if (store.kind, store.sample) != ("backup", "format2"):  # which had no idempotency keys
        again = board.submit("ida", 5, metadata={"run": 1}, idempotency_key="run")
        assert (again.replayed, again.attempt) == (True, honest.id)
    board.void(honest.id), board.accept(held.id), board.void(board.history("jo")[0].id)
    assert [(e.player, e.score, e.metadata) for e in board.top()] == [
        ("ida", 70, {"run": 0}),
        ("jo", 10, None),
        ("kim", 9, {"run": 2}),
    ]


@copies("sqlite", "valkey", "postgres", "backup", samples=SAMPLES[1:], but=["cosmos"])
def test_its_leagues_teams_and_windows_go_on(boards, clock):
    board = boards.get("rivals")
    assert boards.check().problems == []
    for name in ("lea", "max", "ned", "oz"):
        board.submit(name, 0)
    seats = [board.league(name).cohort for name in ("pia", "lea", "max", "ned", "oz")]
    assert seats == ["low-1", "low-1", "high-1", "low-2", "high-1"]
    clock.advance(days=1)
    assert [(it.team, it.score) for it in board.teams(period="rolling")] == [
        ("even", 2),
        ("odd", 2),
    ]


@copies("sqlite", "valkey", "postgres", "backup", samples=SAMPLES[2:], but=["cosmos"])
def test_its_attempt_limits_cohort_prizes_and_merges_hold(boards):
    board = boards.get("trials")
    assert boards.check().problems == []
    assert scores(boards.get("halfway").top()) == [("dot", 12)]
    assert board.grant_attempts("cal", 3, idempotency_key="order") == 4
    assert board.attempts_left("cal") == 4
    # Bea was banned after her cohort's cut-off was fixed, so Cal does not win in her place.
    assert players(board.winners(ago=1)) == ["abe"]
    board.unban("bea")
    assert board.league("bea").tier == "low"
    # The guest's score was dropped from a final period, and a void does not bring it back.
    board.void(next(it.id for it in board.history("abe") if it.score == 40))
    assert board.entry("abe", ago=1) is None


@copies("sqlite", "valkey", "postgres", "backup", samples=SAMPLES[2:], but=["cosmos"])
def test_its_standings_and_secured_teams_hold(boards):
    winners = boards.get("photo").winners()
    assert [(it.player, it.prize) for it in winners] == [("zed", "gold"), ("eli", "cup")]


@copies("sqlite", "valkey", "postgres", "backup", samples=SAMPLES[2:], but=["cosmos"])
def test_its_totals_go_on_following_their_stages(boards):
    tour, levels = boards.get("tour"), boards.get("levels")
    assert scores(tour.top()) == [("tia", 43)]
    again = tour.submit("tia", 25, stage="a", segments={"land": "NO"}, idempotency_key="a")
    tour.void(again.attempt), tour.submit("ugo", 1, stage="c")
    assert scores(tour.top()) == [("ugo", 31), ("tia", 28)]
    assert scores(tour.top(stage="b", segment="land:NO")) == [("tia", 10)]
    assert levels.submit("tia", 200, stage=130).total_entry.score == 201
    assert levels.remove("tia")
    assert levels.top(stage=1).total == 0


@copies(*STORES, "backup", samples=SAMPLES[1:], but=["redis"])
def test_its_season_is_delivered_and_pays_nobody_again(boards, store, clock, receiver):
    board = boards.get("season")
    assert [(it.player, it.prize, it.claimed) for it in board.winners(ago=1)] == [
        ("rae", "silver", True)
    ]
    assert board.claim("rae", ago=1, idempotency_key="payday").replayed
    receiver.deliver(store.url, clock)
    assert [it["type"] for it in receiver.taken] == ["period.final", "period.amended"]


@copies(*STORES, "backup", samples=SAMPLES[1:], but=["redis"])
def test_its_locks_and_bans_from_every_board_hold(boards):
    board = boards.get("people")
    with pytest.raises(rankboard.PlayerBanned):
        board.submit("xan", 1)
    entry = board.submit("uma", 0, name="Rude").entry
    assert (entry.name, entry.metadata, entry.rank) == ("Üma", {"video": 1}, 1)
    assert [boards.unban(name) for name in boards.bans()] == [True] * 3
    assert players(board.top()) == ["vic", "uma"]


@copies("sqlite", "valkey", "postgres", "backup", samples=["format3"], but=["redis", "cluster"])
def test_its_audit_trails_can_be_read_and_erased(boards):
    board = boards.get("people")
    ban, edit = board.actions()
    assert (ban.by, ban.player, ban.reason) == ("library", "wes", "a bot")
    assert edit.after == {"name": "Üma", "locked": True, "metadata": {"video": 1}}
    assert [it.verb for it in boards.actions("xan")] == ["ban"]
    boards.erase("wes")
    assert (board.actions()[0].reason, list(boards.actions("wes"))) == (None, [])


@copies(*STORES, samples=["format1"])
def test_its_names_are_searchable(boards):
    arcade = boards.get("arcade")
    arcade.edit("ana", name="Zora")
    found = arcade.search("zo")
    assert ([it.name for it in found], found.complete) == (["Zoë", "Zora"], True)
    assert players(arcade.search("an")) == []


@copies("sqlite", "valkey", "postgres", "backup", but=["redis", "cluster", "cosmos"])
def test_its_players_with_no_name_are_found_by_id(boards):
    assert players(boards.get("coins").search("p00")) == [f"p{n:03}" for n in range(10)]
    assert players(boards.get("arcade").search("B")) == ["bo"]


@every_kind_once
def test_history_can_be_switched_on_for_what_it_holds(boards):
    arcade = boards.get("arcade")
    before = arcade.entry("ana"), arcade.entry("ana", period="daily", segment="country:NO")
    arcade.update(history=True)
    arcade.void(arcade.submit("ana", 10**9).attempt)
    assert (
        arcade.entry("ana"),
        arcade.entry("ana", period="daily", segment="country:NO"),
    ) == before


@copies(*STORES, but=["redis"])
def test_what_was_done_once_is_not_done_again(boards, store):
    assert_nothing_is_done_twice(boards, store)


@copies(*STORES, samples=UNFINISHED, but=["redis"])
def test_an_unfinished_import_resumes_and_adds_no_row_twice(boards):
    assert_import_resumes(boards)


@copies(*STORES, samples=UNFINISHED, but=["redis"])
def test_an_unfinished_import_can_be_abandoned(boards):
    history.import_tally(boards, "t1,10\n", options=files.ImportOptions(abandon=True))
    assert scores(boards.get("tally").top()) == [("t0", 101), ("t1", 12), ("t2", 3)]


@copies("valkey", samples=UNFINISHED)
def test_an_unfinished_erasure_is_finished_and_spares_a_later_score(boards, store):
    assert_erasures_finish(boards, store)


@copies("valkey", samples=UNFINISHED)
def test_a_score_finishes_an_erasure_first(boards):
    diary = boards.get("diary")
    assert diary.entry("erased-1", period="daily", ago=2)
    diary.submit("erased-1", 1)
    assert boards.check().problems == []
    assert diary.entry("erased-1", period="daily", ago=2) is None
    assert diary.entry("erased-1").score == 1


@copies(*STORES, but=["redis"])
def test_what_awaited_the_sweep_is_swept(boards, store, clock):
    before = mentions(store, history.LEFTOVER)
    for _ in range(2):  # a store may wait a while between hiding a thing and deleting it
        clock.advance(days=30)
        assert boards.check().problems == []
    # All that stays is that the player is a member of one board, whose id Valkey also lists.
    left = 1 + (store.kind == "valkey")
    assert len(outside_trail(mentions(store, history.LEFTOVER))) == left < len(before)


@copies("valkey")
def test_a_plain_sorted_set_is_still_its_board(boards, store):
    store.client("game:scores").zadd("game:scores", {"bo": 4})
    assert scores(boards.get("plain").top()) == [("bo", 4), ("pat", 3)]


@copies("cosmos")
def test_computed_ranks_are_still_read(boards):
    entry = boards.get("cached").entry("c3")
    assert (entry.rank, entry.exact) == (2, False)


@pytest.mark.parametrize("released", RELEASED)
def test_a_released_format_is_never_regenerated(released):
    with pytest.raises(ValueError, match="has been released"):
        regenerate.folder_to_write(released)


@copies(*STORES, "backup", samples=SAMPLES[:2], but=["redis", "cluster"])
def test_its_boards_keep_what_tokens_could_do_before_the_defaults_changed(boards, store):
    for board in boards.list():
        assert board.settings.open_teams == board.settings.player_writes
    arcade = boards.get("arcade")
    assert not arcade.settings.check_names
    assert not arcade.update(player_writes=False, open_teams=False).check_names
    arcade.update(player_writes=True)
    assert not boards.get("arcade").settings.open_teams
