"""A team in the console: what each role sees, and two moderators at once."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.browser.console import (
    LEAGUES,
    PHONE,
    REFUSED,
    Trap,
    button,
    card,
    confirm,
    expect_fit,
    expect_toast,
    field,
    fill,
    go,
    link,
    named_keys,
    names,
    sign_in,
)
from tests.browser.support import MARKUP, expect_message, ladder, players
from tests.support import postgres
from tests.support.server import ADMIN_KEY, named, serving_as_on

READS = ["Ranking", "Leagues", "Review", "Members", "Webhooks", "Settings"]
MODERATES = [*READS[:4], "Bans", "Audit", *READS[4:]]
# For each role: its tabs, the heading's controls, a player's controls, and the sidebar's pages.
CONTROLS = {
    "read": (READS, [], [], []),
    "write": (
        READS,
        ["Add a score"],
        ["Rename", "Set tier", "Merge", "Edit metadata", "Grant attempts"],
        ["New board"],
    ),
    "moderate": (
        MODERATES,
        [],
        ["Rename", "Ban", "Edit metadata", "Correct score", "Remove", "Void"],
        ["Store audit"],
    ),
    "admin": (
        MODERATES,
        ["Import", "Add a score"],
        [
            *["Rename", "Set tier", "Merge", "Export their data", "Ban", "Erase"],
            *["Edit metadata", "Correct score", "Remove", "Grant attempts", "Void"],
        ],
        ["New board", "Import a file", "Backup", "Store audit"],
    ),
}


def test_each_role_sees_only_what_it_may_use(dashboard, new_board):
    other, private, kart = new_board(ladder(1)), new_board(private=True), new_board()
    kart.name = "kart-cup"
    rules = {"periods": ["yearly"], "leagues": LEAGUES, "history": True, "max_attempts": 3}
    kart.call("PUT", "", json=rules)
    kart.submit("p1", 1)
    # A control that the server refused would log a 403.
    with dashboard(kart, at={"screen": "player", "player": "p1"}, tolerate="of 401") as page:
        tabs, heading = field(page, "Screens").locator("a"), page.locator(".masthead .actions")
        for role, (screens, actions, controls, tools) in CONTROLS.items():
            for reach in "all", "kart":
                sign_in(page, named(f"{role}_{reach}"))
                expect(page.locator(".holder")).to_contain_text(f"{role}_{reach} · {role}")
                expect(tabs).to_have_text(screens)
                expect(heading.locator("button, a")).to_have_text(["Embed", "Export", *actions])
                expect(page.locator("#left")).to_have_text("2")
                expect(page.locator(".loading")).to_have_count(0)
                expect(page.locator(".screen button")).to_have_text(controls)
                own = [it for it in tools if reach == "all" or it != "Store audit"]
                expect(page.locator(".tools a")).to_have_text([*own, "API reference"])
                is_store_wide = "Store audit" in own
                expect(card(page, "Audit trail across boards")).to_have_count(int(is_store_wide))
                button(page, "Sign out").click()

        sign_in(page, named("admin_kart"))
        link(page, "Bans").click()
        expect(page.locator(".screen h2")).to_have_text(["Banned from this board"])
        button(page, "Ban a player").click()
        expect(page.get_by_role("dialog").locator("select")).to_have_count(0)
        go(page, private)
        expect(page.locator("main")).to_contain_text("Your key reaches only boards whose names")
        go(page, other)
        expect(tabs).to_have_text(["Ranking"])
        expect(heading.locator("button, a")).to_have_text(["Embed"])
        expect(button(page, "Sign out")).to_be_visible()


@pytest.fixture(params=["sqlite", "postgres"])
def each_server(request, server, tmp_path):
    if request.param == "sqlite":
        yield server
        return
    with (
        postgres.empty_store(request) as store,
        serving_as_on("linux", store.url, named_keys(tmp_path)) as started,
    ):
        yield started


@contextmanager
def behind(page, pattern):
    """Keeps a list from learning of changes, as a slow connection would."""
    trap = Trap(page, pattern)
    yield
    trap.release()


def test_two_moderators_at_once(dashboard, new_board, each_server):
    board = new_board(on=each_server, history=True, review_top=5)
    video = {"video": "https://example.com/" + "v" * 60}
    board.call("POST", "/scores", json=[{**it, "metadata": video} for it in ladder(3)])
    at = {"screen": "review"}
    with (
        dashboard(board, named("maria"), at, tolerate=REFUSED) as maria,
        dashboard(board, named("jo"), at, tolerate=REFUSED, viewport=PHONE) as jo,
    ):
        hers, his = (page.locator(".screen tbody tr") for page in (maria, jo))
        expect(his.first.get_by_text("https://example.com/")).to_be_visible()
        expect_fit(jo)
        with behind(jo, r"/pending\?"):
            button(hers.first, "Void").click()
            confirm(maria, "Void", {"Reason": MARKUP})
            button(his.first, "Accept").click()
            expect_toast(jo, "void")
        expect(his.first.locator(".verdict")).to_have_text("Void by maria")
        assert board.ranked() == {}
        button(his.nth(1), "Accept").click()
        expect(hers.nth(1).locator(".verdict")).to_have_text("Accepted by jo")

        link(maria, "Bans").click()
        board.call("PUT", "/bans/p3")
        expect(his.last).to_contain_text("Banned here")
        link(jo, "Bans").click()
        button(maria, "Ban a player").click()
        fill(maria, {"Player": "Player 2", "Reason": "A spliced video"})
        button(maria, "Ban").click()
        expect(maria.get_by_role("alert")).to_contain_text("Nobody on this board has the id")
        assert board.get("/bans")["players"] == ["p3"]
        names(field(maria, "Matches")).click()
        expect(maria.locator("[role=alert]:visible, [aria-invalid]")).to_have_count(0)
        confirm(maria, "Ban")
        expect(names(his)).to_have_text(players(3, 2))
        expect(his.last).to_contain_text("A spliced video · by maria")
        button(jo, "Ban a player").click()
        confirm(jo, "Ban", {"Player": "p2"})
        expect_toast(jo, "Nothing changed: Player 2 (p2) was banned")

        each_server.client(ADMIN_KEY).put("/bans/p2", json={"reason": "Twice"})
        expect(card(jo, "Banned from every board")).to_contain_text("Twice · by admin")
        with behind(jo, rf"{board.name}/bans\?"):
            button(hers.nth(1), "Lift ban").click()
            expect_toast(maria, "but they are still banned from every board")
            button(his.nth(1), "Lift ban").click()
            expect_toast(jo, "not by this one")
        expect(his.nth(1).locator(".tag")).to_have_text("Lifted")
        button(hers.last, "Lift ban").click()
        expect_toast(maria, "Lifted the store-wide ban on Player 2 (p2)")

        link(jo, "Audit").click()
        expect(his.locator("td:nth-child(2)")).to_have_text(
            ["maria", "maria", "admin", "jo", "maria"]
        )
        expect(his.last).to_contain_text("VoidedPlayer 1p1State: pending → void")
        expect(his.last).to_contain_text(f"Reason: {MARKUP}")
        expect_fit(jo)
        prizes = [{"name": "gold", "top_percent": 5}]
        board.call("PATCH", "/settings", json={"review_top": 2, "prizes": prizes})
        expect(his.first).to_contain_text("Review the top: 5 → 2")
        expect(his.first).to_contain_text("Prizes: none → gold (top percent 5)")
        link(maria, "Store audit").click()
        expect(hers.first).to_contain_text("mariaLifted a banp2")
        go(maria, board, screen="player", player="p2")
        expect(card(maria, "Audit trail")).to_contain_text("Reason: A spliced video")
        expect(card(maria, "Audit trail across boards")).to_contain_text("Reason: Twice")


def test_a_dialog_left_open_undoes_no_lock_and_repeats_no_claim(dashboard, new_board):
    board = new_board(ladder(1), prizes=[{"name": "gold", "top": 1}])
    with dashboard(
        board, ADMIN_KEY, {"screen": "player", "player": "p1"}, tolerate=REFUSED
    ) as page:
        button(page, "Rename").click()
        board.call("PATCH", "/players/p1", json={"name": "Clean", "lock": True})
        confirm(page, "Rename", {"Name": "Polite"})
        expect(card(page, "Player")).to_contain_text("PoliteName locked")
        button(page, "Rename").click()
        confirm(page, "Rename", {"Lock the name": False})
        assert not board.get("/members/p1")["locked"]

        board.call("POST", "/close")
        link(page, "Prizes").click()
        button(page, "Claim").click()
        board.call("POST", "/players/p1/claim")
        button(page.get_by_role("dialog"), "Claim").click()
        expect(page.get_by_role("alert")).to_contain_text("It has been claimed already")


def test_an_empty_board_tells_only_a_writer_how_to_send_a_score(dashboard, new_board):
    board = new_board(segments=["clan", "country"], history=True)
    with dashboard(board, viewport=PHONE, tolerate="of 401") as page:
        expect_message(page.locator("#table"), "No scores yet")
        expect(page.locator("pre")).to_have_count(0)
        sign_in(page, ADMIN_KEY)
        button(page, "Send one from here").click()
        page.get_by_text("More", exact=True).click()
        expect(button(page, "Send")).to_be_in_viewport(ratio=1)
