"""An organiser in the console: files, members, attempts and players' accounts."""

import json

from playwright.sync_api import expect

import rankboard
from rankboard import files
from tests.browser.console import (
    LEAGUES,
    REFUSED,
    button,
    card,
    confirm,
    expect_toast,
    field,
    fill,
    go,
    link,
    names,
)
from tests.browser.support import MARKUP, expect_names, ladder
from tests.support.server import ADMIN_KEY

RESULTS = f"""\
player,name,heat a,heat b,date
ana,{MARKUP},{2**62 + 1},410,03/04/2020
bo,Bo,20,730,05/04/2020
,Nobody,7,520,06/04/2020
"""


def choose(page, text):
    given = {"name": "results.csv", "mimeType": "text/csv", "buffer": text.encode()}
    field(page, "File").set_input_files(given)


def test_an_import_asks_and_previews_before_it_writes(dashboard, new_board, server, tmp_path):
    board = new_board()
    board.name = "cup"
    with dashboard(board, ADMIN_KEY, {"board": "", "screen": "import"}, tolerate=REFUSED) as page:
        question, preview = card(page, "A question about the file"), card(page, "Preview")
        choose(page, RESULTS)
        fill(page, {"Board": board.name, "Private": True})
        page.get_by_text("How to read the file").click()
        fill(page, {"Date column": "date", "Name columns": "name"})
        button(page, "Preview").click()
        for answer in "heat a", "Day, month, year", "Skip bad rows":
            expect(question.get_by_role("button", name=answer)).to_be_visible()
            expect(question).not_to_contain_text("--")
            question.get_by_role("button", name=answer).click()
        expect(names(preview)).to_have_text([MARKUP, "Bo"])
        for text in "column 'heat a'", "Not used: heat b", "Line 4", f"{2**62 + 1:,}", "is private":
            expect(preview).to_contain_text(text)
        assert server.client(ADMIN_KEY).get("/leaderboards/cup").status_code == 404

        fill(page, {"Order": "Lowest score wins"})
        expect(preview).to_have_count(0)
        button(page, "Preview").click()
        expect(names(preview)).to_have_text(["Bo", MARKUP])
        button(page, "Import 2 rows").click()
        link(card(page, "Imported"), "Open the board").click()
        expect_names(page.locator("#table"), ["Bo", MARKUP])
        assert board.get("/settings")["private"]
        assert board.get("")["entries"][0]["at"].startswith("2020-04-05")

        link(page, "Import").click()
        choose(page, "player,score\ncy,1\n")
        button(page, "Preview").click()
        for text in "It adds to the board cup", "It is private":
            expect(preview).to_contain_text(text)
        button(page, "Import 1 row").click()
        expect(card(page, "Imported")).to_contain_text("1 row went to cup.")
        choose(page, "player,score\n")
        button(page, "Preview").click()
        expect(preview).to_contain_text("There are no rows to import")
        expect(preview.get_by_role("button")).to_have_count(0)

        # This answer is a setting of the new board, and not an option of the import.
        link(page, "Import a file").click()
        expect(field(page, "Board")).to_have_value("")
        choose(page, "name,score\nAna,1\nBo,2\nCy,3\nAna,4\n")
        fill(page, {"Board": "repeats"})
        button(page, "Preview").click()
        button(question, "Yes, keep their best score").click()
        expect(names(preview)).to_have_text(["Ana", "Cy", "Bo"])

        link(page, "Backup").click()
        fill(page, {"Only these boards": "missing"})
        button(page, "Download a backup").click()
        expect(page.get_by_role("alert")).to_contain_text("missing")
        fill(page, {"Only these boards": "cup"})
        with page.expect_download() as started:
            button(page, "Download a backup").click()
        with rankboard.connect(tmp_path / "restored.db") as restored:
            moved = files.restore(restored, started.value.path())
        assert (moved.boards, moved.entries) == (["cup"], 3)


def test_members_tiers_grants_a_merge_and_an_export(dashboard, new_board):
    rules = {"periods": ["yearly"], "leagues": LEAGUES, "max_attempts": 1, "max_members": 3}
    board = new_board(ladder(2), **rules)
    with dashboard(board, ADMIN_KEY, {"screen": "members"}, tolerate=REFUSED) as page:
        members, dialog = card(page, "Members"), page.get_by_role("dialog")
        button(page, "Add a member").click()
        confirm(page, "Add", {"Player id": "vet", "Name": MARKUP, "Tier": "high"})
        expect(members).to_contain_text("3 members, of at most 3")
        button(page, "Add a member").click()
        fill(dialog, {"Player id": "extra"})
        button(dialog, "Add").click()
        expect(page.get_by_role("alert")).to_be_visible()
        expect(page.get_by_role("alert")).not_to_contain_text("_")
        button(dialog, "Cancel").click()

        members.get_by_text(MARKUP).click()
        expect(card(page, "Entry")).to_contain_text("Their next score seats them in high.")
        button(page, "Set tier").click()
        expect(dialog.locator("select:invalid")).to_have_value("")
        confirm(page, "Save", {"Tier": "low"})
        expect(card(page, "Entry")).to_contain_text("Their next score seats them in low.")
        board.submit("vet", 5)
        expect(page.locator("#left")).to_have_text("0")
        button(page, "Grant attempts").click()
        confirm(page, "Grant", {"How many": "2"})
        expect(page.locator("#left")).to_have_text("2")
        expect(card(page, "Audit trail")).to_contain_text("Attempts left: 0 → 2")

        button(page, "Merge").click()
        fill(dialog, {"Player to merge in": "player 2"})
        names(dialog).get_by_text("Player 2").click()
        confirm(page, "Merge")
        expect_toast(page, "Merged Player 2 (p2) into")
        assert board.ranked() == {"p1": 999, "vet": 998}
        with page.expect_download() as started:
            button(page, "Export their data").click()
        lines = map(json.loads, started.value.path().read_text().splitlines())
        assert MARKUP in [it.get("name") for it in lines]
        go(page, board, screen="player", player="p2")
        expect(card(page, "Entry")).to_contain_text("No such player")
