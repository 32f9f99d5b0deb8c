"""The page and command in docs/guides/web-game.md, and what of the client only a browser has."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.support import expect_names, part
from tests.support.browser import hosted, visit
from tests.support.server import eventually, running

MANUAL = (Path(__file__).parents[2] / "docs/guides/web-game.md").read_text("utf-8")
FAILED_REQUESTS = "ERR_INTERNET_DISCONNECTED|status of 422"


class Game:
    def __init__(self, server):
        self.server = server
        self.origin = f"http://localhost:{server.port}"
        (html,) = re.findall(r"^```html\n(.*?)^```", MANUAL, re.M | re.S)
        self.html = html.replace("http://localhost:8000", self.origin)

    def visit(self, browser, url):
        return visit(browser, url, also=[self.origin], tolerate=FAILED_REQUESTS)

    def counts(self):
        view = self.server.client().get("/leaderboards/jam/view").json()
        return view["total"], view["attempts"]


@pytest.fixture
def game(browser, tmp_path):
    prepare, serve = re.findall(r"^\$ (.*?)(?: &)?$", MANUAL, re.M)[:2]
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    subprocess.run(prepare, shell=True, cwd=tmp_path, env=env, check=True)
    with running(["sh", "-c", f"exec env {serve.replace('8000', '0')}"], env, tmp_path) as server:
        yield Game(server)


def play(page, name, score, news):
    page.evaluate(f"() => {{ Math.random = () => {(score + 0.5) / 1000}; news.value = ''; }}")
    page.get_by_placeholder("Your name").fill(name)
    page.get_by_role("button", name="Play").click()
    expect(page.locator("output")).to_contain_text(news)


def expect_scores(page, *scores):
    expect(part(page, "score")).to_have_text([str(score) for score in scores])


def test_the_page_works_from_another_origin_through_a_reload_and_a_spell_offline(browser, game):
    with hosted(game.html) as url, game.visit(browser, url) as ana, game.visit(browser, url) as bo:
        play(ana, "Ana", 100, "You are number 1.")
        ana.reload()
        play(ana, "A" * 33, 900, "Name:")
        play(ana, "Ana", 200, "You are number 1.")
        expect_scores(bo, 200)

        # Bo has yet to become a guest.
        bo.context.set_offline(True)
        play(bo, "Bo", 300, "Saved for later.")
        play(bo, "Bo", 400, "Saved for later.")
        assert game.counts() == (1, 2)
        bo.context.set_offline(False)
        expect_scores(ana, 400, 200)

        # Ana leaves while she is offline, and comes back.
        ana.context.set_offline(True)
        play(ana, "Ana", 500, "Saved for later.")
        ana.goto("about:blank")
        ana.context.set_offline(False)
        assert game.counts() == (2, 4)
        ana.goto(url)
        for page in (ana, bo):
            expect_scores(page, 500, 400)
            expect_names(page, ["Ana", "Bo"])
        assert game.counts() == (2, 5)


def test_two_tabs_are_one_guest_and_send_each_score_once(browser, game):
    with hosted(game.html) as url, game.visit(browser, url) as first:
        second = first.context.new_page()
        second.goto(url)
        first.context.set_offline(True)
        play(first, "Ana", 100, "Saved for later.")
        play(second, "Ana", 200, "Saved for later.")
        made = []
        first.context.on("response", lambda reply: reply.status == 201 and made.append(reply.url))
        first.context.set_offline(False)
        expect_scores(first, 200)
        eventually(lambda: first.evaluate("localStorage.length") == 1)
        assert (game.counts(), len(made)) == ((1, 2), 1)


def test_the_page_works_from_the_disk_and_where_storage_is_blocked(browser, game, tmp_path):
    (tmp_path / "index.html").write_text(game.html)
    with game.visit(browser, (tmp_path / "index.html").as_uri()) as page:
        play(page, "Ana", 100, "You are number 1.")
    with hosted(game.html, "sandbox allow-scripts") as url, game.visit(browser, url) as page:
        refusal = page.evaluate(
            "() => { try { localStorage } catch (error) { return error.name } }"
        )
        assert refusal == "SecurityError"
        play(page, "Bo", 50, "You are number 2.")
        play(page, "Bo", 150, "You are number 1.")
        expect_scores(page, 150, 100)
