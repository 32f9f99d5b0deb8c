"""/docs, on a server that is mounted under a prefix."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.browser.embedding import PHONE
from tests.support.browser import visit
from tests.support.hosting import hosted
from tests.support.server import ADMIN_KEY, bearing


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with hosted(tmp_path_factory.mktemp("reference") / "boards.db") as mounted:
        yield mounted


def get(url):
    return httpx.get(url, trust_env=False)


def opened(page, name):
    route = page.locator(f".opblock[id$='-{name}']")
    route.locator(".opblock-summary-control").click()
    return route


def test_every_route_is_listed_with_an_example_and_its_errors(browser, url):
    paths = get(f"{url}/openapi.json").json()["paths"]
    with visit(browser, f"{url}/docs", viewport=PHONE, color_scheme="dark") as page:
        expect(page.locator(".opblock")).to_have_count(sum(map(len, paths.values())))
        route = opened(page, "get_standing")
        expect(route.locator("[data-code='200']")).to_contain_text('"player": "ana"')
        expect(route).to_contain_text("Default value : 5")
        missing = route.locator("[data-code='404']")
        expect(missing.get_by_text("player_not_found", exact=True)).to_be_visible()
        expect(missing).to_contain_text('"code": "board_not_found"')
        route.get_by_role("tab", name="Schema").first.click()
        expect(route).to_contain_text("position_from_bottom")
        assert page.evaluate("() => document.documentElement.scrollWidth") <= PHONE["width"]
        expect(page.locator("html")).to_have_css("color-scheme", "dark")

        stream = opened(page, "stream_events")
        expect(stream).to_contain_text("text/event-stream")
        expect(stream.get_by_role("button", name="Try it out")).to_have_count(0)


def test_routes_can_be_tried_with_a_key_and_keep_every_digit(browser, url):
    httpx.put(f"{url}/leaderboards/blitz", headers=bearing(ADMIN_KEY), trust_env=False)
    with visit(browser, f"{url}/docs", tolerate="status of 401") as page:
        route = opened(page, "submit_scores")
        route.get_by_role("button", name="Try it out").click()
        route.locator("textarea").fill(f'{{"player": "<b>a", "score": {2**63 - 1}}}')
        route.get_by_role("button", name="Execute").click()
        reply = route.locator(".live-responses-table")
        expect(reply).to_contain_text("unauthorized")
        page.get_by_role("button", name="Authorize", exact=True).click()
        page.locator(".modal-ux input").fill(ADMIN_KEY)
        page.locator(".modal-ux input").press("Enter")
        page.locator(".modal-ux .btn-done").click()
        route.get_by_role("button", name="Execute").click()
        expect(reply).to_contain_text(f'"score": {2**63 - 1}')
        expect(reply).to_contain_text('"player": "<b>a"')
        assert page.evaluate("() => localStorage.length + sessionStorage.length") == 0


def test_a_viewer_that_fails_to_load_leaves_a_link_to_the_document(browser, url):
    with visit(browser, "about:blank", also=[url], tolerate="ERR_FAILED") as page:
        page.route("**/swagger-ui-bundle.js", lambda route: route.abort())
        page.goto(f"{url}/docs")
        expect(page.get_by_role("link", name="openapi.json")).to_be_visible()


def test_its_policy_is_the_dashboards_but_for_icons(url):
    own, usual = (get(f"{url}/{page}").headers["content-security-policy"] for page in ("docs", ""))
    assert own.replace("img-src 'self' data:", "img-src 'self'") == usual
    assert "unsafe" not in own
    assert "data:" not in usual
