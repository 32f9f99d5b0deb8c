"""Two players in Chromium: one at a keyboard, and one on a phone."""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from examples.emoji.game import PALETTE
from tests.examples.support import Seat, example
from tests.support.browser import chromium, visit

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x><b>Bo</b>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with example("emoji", tmp_path_factory.mktemp("emoji") / "emoji.db") as server:
        yield server


@contextmanager
def two_players(browser, server, *, blind):
    """Ana's page, Bo's page, and the secret, which a third player has worked out."""
    with visit(browser, server.url) as ana:
        ana.get_by_label("Blind").set_checked(blind)
        ana.get_by_role("button", name="Start a game").click()
        expect(ana.get_by_label("Your name")).to_be_focused()
        ana.keyboard.type("Ana\n")
        with visit(browser, ana.url, **PHONE) as bo:
            bo.get_by_label("Your name").fill(MARKUP)
            bo.get_by_role("button", name="Join").tap()
            for page in (ana, bo):
                expect(page.locator("#counts")).to_have_text("2 players, 0 guesses")
                expect(page.locator("#palette")).to_be_visible()
            yield ana, bo, Seat(server, {"id": ana.url.partition("game=")[2]}, "Cy").deduce()


def type_guess(page, emoji):
    page.keyboard.type("".join("1234567890"[PALETTE.index(each)] for each in emoji) + "\n")


def tap_guess(page, emoji):
    for each in emoji:
        page.locator("#palette").get_by_role("button", name=each).tap()
    page.get_by_role("button", name="Guess", exact=True).tap()


def expect_table(page, rows):
    table = page.locator("rankboard-table")
    expect(table.locator("[part=name]")).to_have_text([name for name, _ in rows])
    expect(table.locator("[part=score]")).to_have_text([str(points) for _, points in rows])


def test_two_players_watch_each_other_until_one_wins(browser, server):
    with two_players(browser, server, blind=False) as (ana, bo, secret):
        ana.keyboard.type("1")
        ana.keyboard.press("Backspace")
        type_guess(ana, secret[::-1])
        tap_guess(bo, [secret[1], secret[0], *secret[2:]])
        for page, own in ((ana, "240"), (bo, "560")):
            expect_table(page, [(MARKUP, 560), ("Cy", 420), ("Ana", 240)])
            expect(page.locator("#guesses b")).to_have_text([own])
        expect(ana.locator("tr[aria-current]")).to_contain_text("Ana")
        expect(ana.locator("#rank")).to_have_text("Rank 3")
        assert bo.evaluate("document.documentElement.scrollWidth") == 360

        # A reload keeps his seat, and he mends his last guess.
        bo.reload()
        bo.locator("#guesses button").tap()
        for place in ("Place 1", "Place 2"):
            bo.get_by_role("button", name=place).tap()
        tap_guess(bo, secret[:2])
        for page in (ana, bo):
            expect(page.locator("#outcome")).to_have_text(f"🏆 {MARKUP} wins with 600")
            expect(page.locator("#play")).to_be_hidden()
            expect(page.locator("img")).to_have_count(0)


def test_a_blind_table_appears_at_the_close(browser, server):
    with two_players(browser, server, blind=True) as (ana, bo, secret):
        tap_guess(bo, [secret[0]] * 6)
        expect(bo.locator("#guesses b")).to_have_text(["300"])
        for page in (ana, bo):
            expect(page.locator("#counts")).to_have_text("3 players, 17 guesses")
            expect_table(page, [])
            expect(page.locator("#rank")).to_be_empty()
        type_guess(ana, secret)
        for page in (ana, bo):
            expect_table(page, [("Ana", 600), ("Cy", 420), (MARKUP, 300)])
