"""<rankboard-table> when its page, its board or its server is not as it expects."""

import re
import uuid
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.browser.embedding import PHONE, embedded, record_events, script, set_attribute, site
from tests.browser.support import expect_message, expect_names, ladder, part, players
from tests.support.browser import visit
from tests.support.server import serving, token

NAME = "Maximiliana Featherstone"


@pytest.fixture
def embed(browser, server):
    return partial(embedded, browser, on=server)


@pytest.fixture(scope="module")
def keyless(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("keyless") / "boards.db") as running:
        yield running


def add_style(table, css):
    table.evaluate(
        """(_, css) => {
            document.adoptedStyleSheets = [new CSSStyleSheet()];
            document.adoptedStyleSheets[0].replaceSync(css);
        }""",
        css,
    )


def is_cut(locator):
    return locator.evaluate("(it) => it.scrollWidth > it.clientWidth")


def test_a_name_is_whole_in_a_centred_layout_and_beside_a_long_id(embed, new_board):
    with embed(new_board([{"player": str(uuid.uuid4()), "name": NAME, "score": 5}])) as table:
        expect_names(table, [NAME])
        for layout in (
            "body { display: flex; justify-content: center }",
            "body { display: flex; flex-direction: column; align-items: center }",
            "body { display: grid; place-items: center }",
            "body { width: 380px } ::part(id) { display: block }",
        ):
            add_style(table, layout)
            assert not is_cut(part(table, "name")), layout
        assert is_cut(part(table, "id"))


def test_a_phone_shows_the_name_and_all_of_three_columns(embed, new_board):
    columns = [{"name": "points"}, {"name": "lap", "decimals": 3, "format": "time"}, {"name": "xp"}]
    scores = [{"player": "a", "name": NAME, "score": [1234567, "83.456", 98765]}]
    with embed(new_board(scores, columns=columns), viewport=PHONE) as table:
        expect_names(table, [NAME])
        for layout in ("", "body { display: grid; place-items: center }"):
            add_style(table, layout)
            assert not is_cut(part(table, "name"))
            assert not is_cut(table.locator(".frame"))
            assert not is_cut(table.page.locator("html"))
        expect(table.locator("th.player")).to_be_hidden()
        table.page.set_viewport_size({"width": 900, "height": 600})
        add_style(table, "")
        expect(table.locator("th.player")).to_be_visible()


def test_a_failed_page_keeps_its_rows_with_the_badge_in_sight(embed, new_board):
    board = new_board(ladder(100))
    with embed(board, 'top="50" page="2"', viewport=PHONE, tolerate="status of 502") as table:
        expect(part(table, "name")).to_have_count(50)
        record_events(table)
        table.page.clock.install()
        part(table, "name").last.scroll_into_view_if_needed()
        proxy = {"status": 502, "headers": {"access-control-allow-origin": "*"}}
        table.page.route(re.compile("page=2"), lambda route: route.fulfill(**proxy))
        board.submit("p100", 5000)
        expect(table.locator("[part=status]")).to_have_text("Reconnecting…")
        expect(table.locator("[part=status]")).to_be_in_viewport(ratio=1)
        expect(part(table, "name").first).to_have_text("Player 51")
        error = "({ status, code, message }) => [status, code, message]"
        wanted = [502, "unreachable", "The server answered 502"]
        assert table.evaluate(f"() => ({error})(events.state.error)") == wanted
        table.page.unroute_all()
        table.page.clock.fast_forward(3000)
        expect(part(table, "name").first).to_have_text("Player 50")


def test_nothing_stale_stays_under_a_new_segment_that_is_slow_or_fails(embed, new_board):
    board = new_board(ladder(2), segments=["country"])
    with embed(board, tolerate="ERR_FAILED") as table:
        expect_names(table, players(1, 2))
        table.page.clock.install()
        held = []
        table.page.route("**/settings", lambda route: held.append(route))
        with table.page.expect_request("**/settings"):
            set_attribute(table, "segment", "country:no")
        expect(table).to_have_attribute("state", "connecting")
        assert table.locator("tbody tr").count() == 0
        held.pop().abort()
        expect_message(table, "Reconnecting…")
        table.page.unroute_all()
        table.page.clock.fast_forward(3000)
        expect_message(table, "Nobody here has the country “no”")


def test_new_settings_show_at_once_or_soon_amid_scores(embed, new_board):
    board = new_board([{"player": "a", "score": 61}], title="Old")
    with embed(board) as table:
        expect(table.get_by_role("table", name="Old")).to_be_visible()
        board.call("PATCH", "/settings", json={"title": "New", "format": "time"})
        expect(part(table, "score")).to_have_text(["1:01"], timeout=4000)
        expect(table.get_by_role("table", name="New")).to_be_visible()

        # The settings that a change prompts it to read are from before the change.
        old = board.call("GET", "/settings").text
        stale = {"body": old, "headers": {"access-control-allow-origin": "*"}}
        table.page.route("**/settings", lambda route: route.fulfill(**stale))
        table.page.clock.install()
        with table.page.expect_response("**/settings"):
            board.call("PATCH", "/settings", json={"format": "number"})
        table.page.unroute_all()
        board.submit("a", 62)
        expect(part(table, "score")).to_have_text(["1:02"])
        table.page.clock.fast_forward(5000)
        expect(part(table, "score")).to_have_text(["62"])


def test_public_is_what_a_stranger_sees_on_a_server_without_keys(embed, new_board, keyless):
    board = new_board(ladder(2), on=keyless, blind=True)
    with embed(board, "public", on=keyless) as table:
        expect_message(table, "Scores are hidden")
        table.page.clock.install()
        board.call("PATCH", "/settings", json={"blind": False, "private": True})
        expect_message(table, "This board is private")
        board.call("PATCH", "/settings", json={"private": False})
        table.page.clock.fast_forward(3000)
        expect_names(table, players(1, 2))


def test_public_leaves_a_token_its_private_board(embed, new_board):
    board = new_board(ladder(1), private=True)
    with embed(board, f'public token="{token("p1", boards=[board.name])}"') as table:
        expect_names(table, players(1))


@pytest.mark.parametrize("kind", ["weekly", "rolling:7d"])
def test_a_board_that_closed_last_week_shows_its_final_ranking(embed, new_board, kind):
    closes = datetime.now(UTC) - timedelta(days=8)
    scores = [
        {"player": "earlier", "score": 9, "at": (closes - timedelta(days=8)).isoformat()},
        {"player": "last", "score": 5, "at": (closes - timedelta(seconds=1)).isoformat()},
    ]
    board = new_board(scores, periods=[kind], closes_at=closes.isoformat(), retain=20)
    with embed(board) as table:
        expect_names(table, ["last"])
        board.call("PATCH", "/settings", json={"closes_at": None})
        expect_message(table, "No scores yet")


def test_the_settings_in_an_event_have_their_bounds_as_numbers(embed, new_board):
    plain = new_board(min_score=0, max_score="9.5", decimals=1)
    columned = new_board(columns=[{"name": "a", "max_score": 7}, {"name": "b"}])
    with embed(plain) as table:
        expect_message(table, "No scores yet")
        record_events(table)
        plain.submit("a", 1)
        expect_names(table, ["a"])
        assert table.evaluate("() => events.view.settings") == plain.call("GET", "/settings").json()
        columned.submit("b", [1, 2])
        set_attribute(table, "board", columned.name)
        expect_names(table, ["b"])
        assert table.evaluate("() => events.view.settings.columns[0].max_score") == 7


def test_each_table_asks_its_own_server(browser, server, keyless, new_board):
    here, there = new_board(ladder(1)), new_board(ladder(2), on=keyless)
    body = f"""<rankboard-table board="{here.name}"></rankboard-table>
        {script(keyless)}<rankboard-table board="{there.name}"></rankboard-table>
        <rankboard-table board="{here.name}" server="{server.url}"></rankboard-table>
        <rankboard-table board="{here.name}" server="ftp://x"></rankboard-table>
        <rankboard-table>Not loaded</rankboard-table>"""
    with (
        site(server, body, keyless) as url,
        visit(browser, url, also=[server.url, keyless.url]) as page,
    ):
        first, second, named, wrong, nameless = page.locator("rankboard-table").all()
        expect_names(first, players(1))
        expect_names(second, players(1, 2))
        expect_names(named, players(1))
        expect_message(wrong, "must be an http or https address")
        expect_message(nameless, "board attribute")
        assert "Not loaded" not in page.locator("body").inner_text()


def test_a_file_shows_the_table_or_else_what_the_element_holds(
    browser, server, keyless, new_board, tmp_path
):
    table = f'<rankboard-table board="{new_board(ladder(1)).name}">Not loaded</rankboard-table>'
    (served := tmp_path / "served.html").write_text(script(server) + table)
    (refused := tmp_path / "refused.html").write_text(script(keyless) + table)
    also = [server.url, keyless.url]
    with visit(browser, served.as_uri(), also=also, tolerate="CORS|ERR_FAILED") as page:
        expect_names(page, players(1))
        page.goto(refused.as_uri())
        assert page.locator("body").inner_text() == "Not loaded"
