"""The dashboard and the reference page, as a visitor and an operator use them."""

import csv
import re
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.support import MARKUP, expect_message, expect_names, ladder, part, players
from tests.support.browser import visit
from tests.support.server import ADMIN_KEY, KEYS, RANKBOARD, WRITE_KEY, running, serving

MOUNTED = """
import socket
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from rankboard.server import create_app

app = Starlette(routes=[Mount("/games/ranks", create_app("boards.db"))])
listener = socket.create_server(("127.0.0.1", 0))
print(f"http://127.0.0.1:{listener.getsockname()[1]}")
uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1)).run([listener])
"""


@pytest.fixture
def dashboard(browser, server):
    @contextmanager
    def opened(board, key=None, at=None, **options):
        fragment = urlencode({"board": board.name, **(at or {})})
        with visit(browser, f"{server.url}/#{fragment}", **options) as page:
            if key:
                sign_in(page, key)
                expect(button(page, "Sign out")).to_be_visible()
            yield page

    return opened


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def sign_in(page, key):
    page.locator("#sign-in").click()
    page.get_by_label("Key or token").fill(key)
    page.keyboard.press("Enter")


def enter(page, label, text):
    field = page.get_by_label(label, exact=True)
    field.fill(text)
    field.press("Enter")


def confirm(page, name):
    button(page.locator("main"), name).click()
    button(page.get_by_role("dialog"), name).click()


def test_the_demo_opens_on_a_board_that_moves(browser):
    with running([*RANKBOARD, "demo", "--port", 0]) as demo, visit(browser, demo.url) as page:
        scores = part(page.locator("#table"), "score")
        expect(scores).to_have_count(15)
        expect(scores).not_to_have_text(scores.all_text_contents())
        page.get_by_role("link", name="Blitz ratings").click()
        expect(page.locator("#total")).to_have_text("5,000")
        enter(page, "Find a player", "5512")
        expect(page.locator("#player-id")).to_have_text("5512")


def test_pages_are_live_and_have_addresses(dashboard, new_board):
    board = new_board(ladder(40))
    with dashboard(board) as page:
        table = page.locator("#table")
        expect_names(table, players(*range(1, 16)))
        button(page, "Next page").click()
        expect_names(table, players(*range(16, 31)))
        board.submit("new", 5000)
        expect_names(table, players(*range(15, 30)))
        enter(page, "Page", "99")
        expect(page.locator("#range")).to_have_text("31–41")
        expect(button(page, "Next page")).to_be_disabled()
        page.go_back()
        page.reload()
        expect_names(table, players(*range(15, 30)))


def test_search_gives_rank_percentile_neighbours_and_a_mark_in_the_histogram(dashboard, new_board):
    board = new_board(ladder(40))
    with dashboard(board) as page:
        enter(page, "Find a player", "p30")
        expect(page.locator("#player-rank")).to_have_text("30")
        expect(page.locator("#player-percentile")).to_have_text("25.0")
        expect_names(page.locator("#neighbours"), players(28, 29, 30, 31, 32))
        buckets = board.call("GET", "/distribution?buckets=28").json()["buckets"]
        marks = ["marked" if b["low"] <= 970 <= b["high"] else "" for b in buckets]
        expect(page.locator("#bars > div")).to_have_class(marks)
        button(page, "Show in table").click()
        expect(page.locator("#range")).to_have_text("16–30")

        board.submit("p30", 5000)
        expect(page.locator("#player-rank")).to_have_text("1")
        expect(page.locator("#player-percentile")).to_have_text("97.5")
        expect(page.locator("#bars > div").last).to_have_class("marked")

        enter(page, "Find a player", "player 20")
        expect(page.locator("#player-id")).to_have_text("p20")
        enter(page, "Find a player", "nobody")
        expect(page.locator("#player-hint")).to_contain_text("Nobody with the id “nobody”")
        expect(page.locator("#bars .marked")).to_have_count(0)


def test_periods_with_their_countdown_and_segments(dashboard, new_board):
    last_year = datetime.now(UTC).year - 1
    scores = [
        {"player": "old", "score": 3, "at": f"{last_year}-06-01T00:00:00Z"},
        {"player": "se", "score": 2, "segments": {"country": "SE"}},
        {"player": "no", "score": 1, "segments": {"country": "NO", "clan": "a:b&c"}},
    ]
    board = new_board(scores, periods=["yearly", "all-time"], segments=["country", "clan"])
    reset = datetime(last_year + 2, 1, 1, tzinfo=UTC)
    with dashboard(board, at={"segment": "planet:Mars"}) as page:
        table, period = page.locator("#table"), page.get_by_label("Period", exact=True)
        expect_message(table, "no segment 'planet'")
        button(page, "Clear the filters").click()
        expect_names(table, ["se", "no"])
        for left, shown in [(93_784, "1d 02h 03m"), (65, "1m 05s")]:
            page.clock.set_fixed_time(reset - timedelta(seconds=left))
            expect(page.get_by_role("timer")).to_have_text(shown)

        period.select_option(label=str(last_year))
        expect_names(table, ["old"])
        expect(page.locator("#tags")).to_have_text("Final")
        period.select_option(label="All time")
        expect_names(table, ["old", "se", "no"])

        page.get_by_label("Segment value").focus()
        expect(page.locator("#segment-values option").first).to_have_attribute("value", "NO")
        enter(page, "Segment value", "SE")
        expect_names(table, ["se"])
        page.get_by_label("Segment", exact=True).select_option("clan")
        expect_names(table, ["old", "se", "no"])
        enter(page, "Segment value", "a:b&c")
        expect_names(table, ["no"])
        button(page, "Embed").click()
        snippet = f'board="{board.name}" period="all-time" segment="clan:a:b&#38;c"'
        expect(page.get_by_label("HTML")).to_have_value(re.compile(re.escape(snippet)))


def test_the_keyboard_reaches_a_player_and_keeps_its_place_as_rows_move(dashboard, new_board):
    board = new_board(ladder(3))
    with dashboard(board) as page:
        table = page.locator("#table")
        expect_names(table, players(1, 2, 3))
        expect(page.get_by_label("Period", exact=True)).to_be_visible()
        # Skip the list of boards, then pass Embed, the period and two rows.
        for key in ["Tab", "Enter", *["Tab"] * 5, "Enter"]:
            page.keyboard.press(key)
        expect(table.locator("[aria-current] [part=name]")).to_have_text("Player 3")
        board.submit("p3", 5000)
        expect_names(table, players(3, 1, 2))
        expect(button(table, "Player 3")).to_be_focused()
        page.keyboard.type("/p2\n")
        expect(page.locator("#player-name")).to_have_text("Player 2")


def test_a_phone_fits_the_longest_text_in_light_and_dark(dashboard, new_board):
    scores = [{"player": "w" * 256, "name": "W" * 500, "score": 2**63 - 1}, *ladder(20)]
    board = new_board(scores, title="T" * 500, segments=["country", "clan"])
    phone = {"width": 390, "height": 740}
    with dashboard(board, ADMIN_KEY, {"player": "w" * 256}, viewport=phone) as page:
        expect(page.locator("#highest")).to_have_text("9,223,372,036,854,775,807")
        assert page.locator("#table .frame").evaluate("e => e.scrollWidth - e.clientWidth") == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        expect(page.locator("body")).not_to_have_css("background-color", light)


def test_controls_follow_the_key_which_is_kept_only_for_the_tab(dashboard, new_board):
    with dashboard(new_board(ladder(1)), at={"player": "p1"}, tolerate="status of 401") as page:
        controls = page.locator("[data-needs]:visible")
        expect(page.locator("#player-rank")).to_have_text("1")
        expect(controls).to_have_count(0)
        sign_in(page, "wrong \N{KEY}")
        expect(page.get_by_role("alert")).to_contain_text("not one of this server's")
        enter(page, "Key or token", WRITE_KEY)
        expect(controls).to_contain_text(["New board", "Export"])
        expect(controls).to_have_count(2)
        button(page, "Sign out").click()
        sign_in(page, ADMIN_KEY)
        expect(controls).to_have_count(5)
        page.reload()
        expect(controls).to_have_count(5)
        assert page.context.storage_state() == {"cookies": [], "origins": []}
        assert ADMIN_KEY not in page.url
        button(page, "Sign out").click()
        expect(controls).to_have_count(0)
        assert page.evaluate("sessionStorage.length") == 0


def test_an_admin_creates_a_board_after_mending_a_mistake(dashboard, new_board):
    board = new_board()
    board.name = "laps:1"
    with dashboard(board, ADMIN_KEY, tolerate="status of 422") as page:
        expect_message(page.locator("#table"), "No such board")
        button(page, "New board").click()
        page.get_by_label("Name", exact=True).fill(board.name)
        page.get_by_label("Title").fill(MARKUP)
        page.get_by_label("Winner").select_option("asc")
        page.get_by_label("Decimals").fill("3")
        page.get_by_label("Segments").fill("country, car")
        page.get_by_label("Weekly").check()
        page.get_by_label("Private").check()
        enter(page, "Time zone", "Mars/Olympus")
        expect(page.get_by_role("alert")).to_contain_text("Mars/Olympus")
        enter(page, "Time zone", "Europe/Oslo")
        expect_message(page.locator("#table"), "No scores yet")
        expect(page.locator("#title")).to_have_text(MARKUP)
        expect(page.locator("nav [aria-current] bdi")).to_have_text(MARKUP)
    wanted = {
        "order": "asc",
        "decimals": 3,
        "segments": ["country", "car"],
        "periods": ["all-time", "weekly"],
        "timezone": "Europe/Oslo",
        "private": True,
        "blind": False,
    }
    settings = board.call("GET", "/settings").json()
    assert {name: settings[name] for name in wanted} == wanted


def test_an_admin_bans_restores_and_removes_a_player_with_any_id(dashboard, new_board):
    odd = "../a/%2F?b#c+ <i>é"
    board = new_board([{"player": odd, "score": 5000}, *ladder(1)])
    # The percentile may be on its way just as the player goes.
    with dashboard(board, ADMIN_KEY, tolerate="status of 404") as page:
        table = page.locator("#table")
        part(table, "name").first.click()
        expect(page.locator("#player-percentile")).to_have_text("50.0")
        confirm(page, "Ban")
        expect_names(table, players(1))
        assert board.call("GET", "/bans").json()["players"] == [odd]
        button(page, "Bans").click()
        button(page, "Lift ban").click()
        expect_names(table, [odd, "Player 1"])
        page.keyboard.press("Escape")
        confirm(page, "Remove")
        expect_names(table, players(1))
        assert board.call("GET", "/bans").json()["players"] == []


def test_export_downloads_the_ranking_on_show(dashboard, new_board):
    scores = [{**s, "segments": {"odd": str(s["score"] % 2)}} for s in ladder(40)]
    board = new_board(scores, segments=["odd"])
    with dashboard(board, ADMIN_KEY, {"segment": "odd:1"}) as page:
        button(page, "Export").click()
        with page.expect_download() as started:
            button(page, "Download").click()
        assert started.value.suggested_filename.endswith(".csv")
        rows = csv.DictReader(started.value.path().read_text("utf-8-sig").splitlines())
        assert [row["player"] for row in rows] == [f"p{n}" for n in range(1, 41, 2)]


@pytest.mark.parametrize(
    ("setting", "message"), [("blind", "Scores are hidden"), ("private", "This board is private")]
)
def test_a_guarded_board_shows_only_while_signed_in(dashboard, new_board, setting, message):
    with dashboard(new_board(ladder(2), **{setting: True}), at={"player": "p2"}) as page:
        table = page.locator("#table")
        expect_message(table, message)
        sign_in(page, ADMIN_KEY)
        expect_names(table, players(1, 2))
        expect(page.locator("#bars .marked")).to_be_visible()
        button(page, "Sign out").click()
        expect_message(table, message)
        expect(page.locator("#details")).to_be_hidden()


def test_a_long_list_of_boards_is_paged_and_filtered(browser, tmp_path):
    with serving(tmp_path / "boards.db") as server:
        for number in range(105):
            server.client().put(f"/leaderboards/match-{number:03}", json={})
        with visit(browser, server.url, tolerate="WebSocket connection|ERR_CONNECTION") as page:
            links = page.locator("#boards a")
            expect(links).to_have_count(100)
            enter(page, "Filter boards", "match-104")
            expect(page.locator("#title")).to_have_text("match-104")
            page.get_by_label("Filter boards").fill("-10")
            button(page, "Show more").click()
            expect(links).to_have_count(5)
            expect(page.locator("#connection")).to_have_text("Live")
            server.stop()
            expect(page.locator("#connection")).to_have_text("Reconnecting…")


def test_an_empty_server_under_a_prefix(browser, tmp_path):
    (tmp_path / "host.py").write_text(MOUNTED)
    with (
        running([sys.executable, "host.py"], KEYS, tmp_path) as host,
        visit(browser, f"{host.url}/games/ranks/") as page,
    ):
        expect(page.get_by_role("heading", level=1)).to_have_text("No public boards")
        sign_in(page, ADMIN_KEY)
        button(page, "Create a board").click()
        enter(page, "Name", "first")
        expect_message(page.locator("#table"), "No scores yet")
        host.client(ADMIN_KEY).post("/games/ranks/leaderboards/first/scores", json=ladder(1))
        expect_names(page.locator("#table"), players(1))
        page.get_by_role("link", name="API reference").click()
        expect(page.get_by_role("button", name="Authorize")).to_be_visible()
