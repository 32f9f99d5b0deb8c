"""The console keeps the period and the player on show, and says what a change has reached."""

import csv
import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.browser.console import (
    LEAGUES,
    PHONE,
    REFUSED,
    ago,
    button,
    card,
    confirm,
    enter,
    expect_fit,
    expect_toast,
    field,
    fill,
    go,
    link,
    names,
)
from tests.browser.support import ladder, players
from tests.support.server import ADMIN_KEY, KEYS, after, running

LAST_YEAR = datetime.now(UTC).year - 1
THEN = f"{LAST_YEAR}-06-01T00:00:00Z"


@pytest.fixture
def shifted(browser, tmp_path):
    """A server, and a function that puts its clock some days ahead. The browser's stays put."""
    days = tmp_path / "days"

    def shift(count):
        (tmp_path / "next").write_text(str(count))
        (tmp_path / "next").replace(days)

    shift(0)
    command = after(
        "import pathlib, time\n"
        f"real, days = time.time_ns, pathlib.Path({str(days)!r})\n"
        "time.time_ns = lambda: real() + int(days.read_text()) * 86_400 * 10**9"
    )
    command += ["serve", "--store", tmp_path / "boards.db", "--port", 0]
    with running(command, KEYS) as server:
        yield server, shift


def test_a_player_follows_their_league_across_a_reset(dashboard, new_board, shifted):
    server, shift = shifted
    rules = {"periods": ["yearly"], "leagues": LEAGUES, "segments": ["clan"]}
    board = new_board(ladder(8), on=server, **rules)
    with dashboard(board, at={"player": "p5"}, tolerate=REFUSED) as page:
        link(page, "Leagues").click()
        expect(names(card(page, "low-2"))).to_have_text(players(5, 6, 7, 8))
        shift(366)
        move = card(page, "Move")
        expect(move).to_contain_text("Player 5 went up from low to high. Their next score")
        expect(names(page.locator(".screen table"))).to_have_text(players(5, 6, 7, 8))
        board.submit("p2", 1)
        board.submit("p5", 1)
        expect(names(card(page, "high-1"))).to_have_text(players(5))
        expect(field(page, "Tier")).to_have_value("high")
        field(page, "Period").select_option(index=1)
        expect(card(page, "low-2").locator("[aria-current]")).to_contain_text("Player 5")

        go(page, board)
        field(page, "Find a player").fill("player 1")
        expect(field(page, "Not ranked")).to_have_text("Player 1p1high")
        page.keyboard.press("Enter")
        expect(card(page, "Entry")).to_contain_text("Their next score seats them in high.")
        expect(card(page, "Player")).to_contain_text("Player 1")
        board.submit("p1", 1, name="Renamed", segments={"clan": "Owls"})
        expect(card(page, "Player")).to_have_text("Renamedid p1 · clan Owls · league high-1")
        go(page, board, screen="player", player="nobody")
        expect(card(page, "Entry")).to_contain_text("No such player")
        link(page, "Leagues").click()
        expect(card(page, "League")).to_contain_text("No such player")
        enter(page, "Find a player", "p2")
        expect(move).to_have_text("Player 2 stayed in low.")


def test_prizes_keep_their_period_and_its_bands_and_are_live(dashboard, new_board):
    chest = "A chest of gold with a very long name indeed"
    bands = [{"name": chest, "top": 1, "per": "cohort"}]
    scores = [{**it, "at": THEN} for it in ladder(9)]
    board = new_board(scores, periods=["yearly"], leagues=LEAGUES, prizes=bands)
    board.call("POST", "/players/p1/claim", params={"ago": 1})
    board.call("PATCH", "/settings", json={"prizes": [{"name": "newer", "top": 2}, *bands]})
    with dashboard(board, ADMIN_KEY, {"screen": "prizes"}, viewport=PHONE) as page:
        winners = card(page, "Winners")
        expect(names(winners)).to_have_text(players(1, 5, 9))
        expect(card(page, "Prizes")).to_have_text(f"Top 1 of each cohort{chest}")
        expect(winners.locator(".prize small")).to_have_text(["in low-1", "in low-2", "in low-3"])
        board.call("POST", "/players/p5/claim", params={"ago": 1})
        board.call("PUT", "/bans/p9")
        expect(winners.locator(".verdict")).to_have_text(["Claimed", "Claimed", "No longer wins"])
        expect_fit(page)
        enter(page, "Segment value", "low-2")
        expect(names(winners)).to_have_text(players(5))
        button(page, "Export").click()
        with page.expect_download() as started:
            confirm(page, "Download")
        rows = csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines())
        assert [row["player"] for row in rows] == ["p5", "p6", "p7", "p8"]
        names(winners).click()
        expect(card(page, "Entry")).to_contain_text("Prize, claimed")

        link(page, "Ranking").click()
        enter(page, "Find a player", "p7")
        expect(card(page, "Player").locator("[aria-current]")).to_contain_text("Player 7")
        expect(card(page, "Player")).to_be_in_viewport(ratio=1)


def test_a_change_names_the_periods_that_it_reached(dashboard, new_board):
    record = {"player": "p2", "score": 5000, "at": THEN}
    board = new_board([record, *ladder(2)], periods=["yearly", "all-time"], history=True)
    at = {"screen": "player", "player": "p1"}
    with dashboard(board, ADMIN_KEY, at, tolerate=REFUSED) as page:

        def do(opener, verb, given=None):
            button(page.locator("main"), opener).click()
            confirm(page, verb, given)

        do("Correct score", "Save", {"Score": "7"})
        expect_toast(page, "Set the score of Player 1 (p1) in This year and All time")
        assert board.ranked(period="all-time")["p1"] == 7
        correction = card(page, "Attempts").locator("tbody tr").first
        expect(correction).to_contain_text(re.compile("UTC7CorrectedWas 999 · .*by admin"))
        do("Remove", "Remove")
        expect_toast(page, "Removed Player 1 (p1) from This year and All time")
        assert board.ranked(period="all-time") == {"p2": 5000}
        do("Send a score", "Send", {"Score": "3"})
        expect(page.locator("#score")).to_have_text("3")

        # All time holds an older record, which this year's correction must leave alone.
        go(page, board, screen="player", player="p2")
        expect(page.locator("#score")).to_have_text("998")
        do("Correct score", "Save", {"Score": "8"})
        assert (board.ranked()["p2"], board.ranked(period="all-time")["p2"]) == (8, 5000)

        fill(page, {"Period": f"Last year, {LAST_YEAR}"})
        expect(page.locator("#score")).to_have_text("5,000")
        do("Add a score", "Send", {"Player id": "late", "Score": "4", "Made at": THEN[:16]})
        expect_toast(page, "All time: added; late is number 2. It is not in the yearly ranking")
        expect_toast(page, "needs Backfill")


def test_settings_keep_what_was_entered_and_ask_before_a_surprise(dashboard, new_board):
    board = new_board(history=True)
    board.submit("held", 1, hold=True)
    with dashboard(board, ADMIN_KEY, {"screen": "settings"}, tolerate=REFUSED) as page:
        dialog = page.get_by_role("dialog")
        fill(page, {"Opens": "2098-01-01T09:00"})
        button(page, "Save changes").click()
        expect(dialog).to_contain_text(re.compile(r"no scores until Jan 1, 2098, 9:00\sAM UTC"))
        button(dialog, "Cancel").click()
        link(page, "Review").click()
        expect(dialog).to_contain_text("Leave without saving?")
        button(dialog, "Cancel").click()
        expect(field(page, "Opens")).to_have_value("2098-01-01T09:00")
        link(page, "Review").click()
        confirm(page, "Leave")
        expect(card(page, "Pending scores")).to_contain_text("held")

        link(page, "Settings").click()
        button(page, "Close the board").click()
        expect(dialog).to_contain_text("A score awaits review, so its ranks are not final")
        confirm(page, "Close the board")
        button(page, "Add a score").click()
        fill(dialog, {"Player id": "late", "Score": "1"})
        button(dialog, "Send").click()
        expect(page.get_by_role("alert")).to_have_text(re.compile(r"closed at \w+ \d+, .*UTC\.$"))
        button(dialog, "Cancel").click()
        fill(page, {"Closes": ago(days=-2)[:16]})
        button(page, "Save changes").click()
        expect(dialog).to_contain_text("The board reopens, and takes scores again")
        assert board.get("/view")["status"] == "closed"
        confirm(page, "Save")

        board.name = "kept"
        link(page, "New board").click()
        fill(page, {"Name": board.name, "Private": True, "Weekly": True, "Rating": True})
        fill(page, {"Lap time": True})
        button(page, "Review and create").click()
        expect(dialog).to_contain_text("It is private")
        confirm(page, "Create")
    made = board.get("/settings")
    kept = [made[name] for name in ("private", "periods", "order", "keep")]
    assert kept == [True, ["weekly", "all-time"], "asc", "best"]
