"""<rankboard-table>, in a page on another origin that has a strict content security policy."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest
from playwright.sync_api import expect

from rankboard.model.input.scores import show_number
from tests.browser.embedding import embedded, set_attribute, site
from tests.browser.support import MARKUP, expect_message, expect_names, ladder, part, players
from tests.support.browser import visit
from tests.support.server import ADMIN_KEY, serving, token

ROOT = Path(__file__).parents[2]


@pytest.fixture
def embed(browser, server):
    return partial(embedded, browser, on=server)


def record_slides(table):
    table.evaluate("""() => {
        const animate = Element.prototype.animate;
        window.slides = {};
        Element.prototype.animate = function (frames, timing) {
            const name = this.querySelector("[part=name]")?.textContent;
            if (frames.translate) slides[name] = parseFloat(frames.translate[0].split(" ")[1]);
            return animate.call(this, frames, timing);
        };
    }""")


def test_two_lines_give_a_live_table_whose_rows_slide(embed, new_board):
    board = new_board(ladder(12))
    with embed(board) as table:
        expect_names(table, players(*range(1, 11)))
        record_slides(table)
        board.submit("p3", 5000)
        expect_names(table, players(3, 1, 2, *range(4, 11)))
        slides = table.evaluate("() => slides")
        assert slides.keys() == set(players(1, 2, 3))
        assert slides["Player 3"] == pytest.approx(-2 * slides["Player 1"], abs=2)
        assert slides["Player 3"] > 0  # it starts from below

        table.page.emulate_media(reduced_motion="reduce")
        board.submit("p4", 6000)
        expect_names(table, players(4, 3, 1, 2, *range(5, 11)))
        assert table.evaluate("() => slides") == slides


def test_the_page_sets_its_look_by_means_that_are_all_in_the_manual(embed, new_board):
    with embed(new_board(ladder(1))) as table:
        table.page.evaluate("document.body.style.color = 'rgb(1, 2, 3)'")
        expect(part(table, "score")).to_have_css("font-weight", "600")
        expect(part(table, "score")).to_have_css("color", "rgb(1, 2, 3)")
        for layer in (table, *table.locator(".frame, table, tr, td, th").all()):
            expect(layer).to_have_css("background-color", "rgba(0, 0, 0, 0)")
        attributes = table.evaluate("table => table.constructor.observedAttributes")
        parts = table.locator("[part]").evaluate_all("all => all.flatMap((e) => [...e.part])")
    manual = set(re.findall(r"`([\w-]+)`", (ROOT / "docs/reference/table.md").read_text()))
    assert {"board", "row"} < {*attributes, *parts} <= manual


def test_every_digit_of_a_score_shows(embed, new_board):
    columns = [
        {"name": "points"},
        {"name": "fine", "decimals": 9},
        {"name": "lap", "decimals": 2, "format": "time"},
    ]
    rows = [
        ("9223372036854775807", "9223372036.854775807", "92233720368547758.07"),
        ("9007199254740993", "0.000000015", "3723.45"),
        ("0", "0.000000000", "59.90"),
        ("-1", "-0.000000001", "3600.00"),
        ("-9223372036854775808", "1.500000000", "-0.05"),
    ]
    scores = [{"player": n, "score": row} for n, row in enumerate(rows)]
    wanted = [
        text
        for points, fine, lap in rows
        for text in (f"{int(points):,}", f"{Decimal(fine):,f}", show_number(Decimal(lap), "time"))
    ]
    with embed(new_board(scores, columns=columns)) as table:
        expect(part(table, "score")).to_have_text(wanted)
        expect(table.locator("th.score")).to_have_text(["points", "fine", "lap"])


def test_names_and_ids_are_only_ever_text(embed, new_board):
    lookalike = '","score":1e3,"x":"\\'
    scores = [
        {"player": MARKUP, "score": 3},
        {"player": "a", "name": MARKUP, "score": 2, "segments": {"clan": "<b>x</b>"}},
        {"player": "b", "name": lookalike, "score": 1},
    ]
    with embed(new_board(scores, segments=["clan"])) as table:
        expect_names(table, [MARKUP, MARKUP, lookalike])
        expect(table.locator("img, b")).to_have_count(0)


def test_a_player_and_a_deeper_page_stay_live(embed, new_board):
    board = new_board(ladder(30))
    with embed(board, 'top="3" player="p20" around="1"') as table:
        expect_names(table, players(1, 2, 3, 19, 20, 21))
        expect(table.locator("[aria-current] [part=rank]")).to_have_text("20")
        set_attribute(table, "player", "p3")
        expect_names(table, players(1, 2, 3, 4))
        set_attribute(table, "player", "")
        set_attribute(table, "page", "4")
        expect_names(table, players(10, 11, 12))
        board.submit("p30", 5000)
        expect_names(table, players(9, 10, 11))


def test_a_period_and_a_segment_pick_the_ranking(embed, new_board):
    then = (datetime.now(UTC).replace(month=6, day=1) - timedelta(days=365)).isoformat()
    scores = [
        {"player": "old", "score": 3, "at": then},
        {"player": "se", "score": 2, "segments": {"country": "SE"}},
        {"player": "no", "score": 1, "segments": {"country": "NO"}},
    ]
    board = new_board(scores, periods=["all-time", "yearly"], segments=["country"])
    with embed(board, 'period="yearly" ago="1"') as table:
        expect_names(table, ["old"])
        set_attribute(table, "ago", "0")
        expect_names(table, ["se", "no"])
        set_attribute(table, "segment", "country:NO")
        expect_names(table, ["no"])


def test_events_carry_the_view_and_the_chosen_player(embed, new_board):
    board = new_board()
    with embed(board, "selectable") as table:
        expect_message(table, "No scores yet")
        table.evaluate("""() => {
            for (const name of ["view", "select"])
                addEventListener(`rankboard-${name}`, (event) => (window[name] = event.detail));
        }""")
        board.submit("a/b", 2**63 - 1, metadata={"score": 7})
        table.get_by_role("button", name="a/b").press("Enter")
        assert table.evaluate("() => select") == {"player": "a/b"}
        (entry,) = table.evaluate("() => view.entries")
        assert (entry["score"], entry["metadata"]) == (str(2**63 - 1), {"score": 7})


def test_a_blind_board_shows_counts_until_it_closes(embed, new_board):
    board = new_board(ladder(2), blind=True)
    with embed(board, f'token="{ADMIN_KEY}"') as table:
        expect_names(table, players(1, 2))
        set_attribute(table, "public", "")
        expect_message(table, "2 players have scored")
        board.call("POST", "/close")
        expect_names(table, players(1, 2))


def test_a_private_board_needs_a_token_which_stays_out_of_urls(embed, new_board):
    board = new_board(ladder(1), private=True)
    good = token("p1", boards=[board.name])
    with embed(board) as table:
        urls = []
        table.page.on("request", lambda request: urls.append(request.url))
        table.page.on("websocket", lambda socket: urls.append(socket.url))
        expect_message(table, "This board is private")
        set_attribute(table, "token", token("p1", lasts=-5, boards=[board.name]))
        expect_message(table, "expired")
        set_attribute(table, "token", good)
        expect_names(table, players(1))
        assert any(url.startswith("ws:") for url in urls)
        assert not any(good in url for url in urls)


def test_a_lasting_error_is_named_and_takes_the_rows_away(embed, new_board):
    board = new_board(ladder(1))
    with embed(board, 'top="101"') as table:
        expect_message(table, "must be a whole number from 0 to 100")
        set_attribute(table, "top", "5")
        expect_names(table, players(1))
        board.call("DELETE", "")
        expect_message(table, "No such board")
        expect(table).to_have_attribute("state", "error")


def test_a_quiet_socket_is_probed_and_one_that_leaves_the_page_is_closed(embed, new_board):
    with embed(new_board(ladder(2))) as table:
        expect_names(table, players(1, 2))
        table.page.clock.install()
        with table.page.expect_websocket() as opened:
            set_attribute(table, "top", "1")
        expect_names(table, players(1))
        with opened.value.expect_event("framereceived"):
            table.page.clock.fast_forward(21_000)
        with opened.value.expect_event("close"):
            table.evaluate("table => table.remove()")


def test_it_keeps_its_rows_through_a_restart_and_then_catches_up(embed, new_board, tmp_path):
    store = tmp_path / "boards.db"
    with serving(store, keys=True) as first:
        board = new_board(ladder(2), on=first)
        with embed(board, on=first, tolerate="WebSocket connection|ERR_CONNECTION") as table:
            expect_names(table, players(1, 2))
            first.stop()
            expect(table.locator("[part=status]")).to_have_text("Reconnecting…")
            expect_names(table, players(1, 2))
            with serving(store, keys=True, port=first.url.rpartition(":")[2]) as second:
                scores = f"/leaderboards/{board.name}/scores"
                second.client(ADMIN_KEY).post(scores, json={"player": "p2", "score": 5000})
                expect_names(table, players(2, 1))
                expect(table.locator("[part=status]")).to_be_empty()


def test_these_tests_notice_a_breach_of_policy_and_an_unlisted_origin(browser, server):
    with (
        site(server, '<p style="color: red">') as url,
        pytest.raises(AssertionError) as caught,
        visit(browser, url),
    ):
        pass
    assert "Content Security Policy" in str(caught.value)
    assert f"outside request: {server.url}/static/rankboard.js" in str(caught.value)
