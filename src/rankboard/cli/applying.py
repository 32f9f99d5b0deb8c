"""The `apply` command, which creates and updates boards to match a TOML file."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

import click

import rankboard
from rankboard.boards.api.connecting import missing_part
from rankboard.cli.options import common_options
from rankboard.cli.output import print_json, say, show_setting

if TYPE_CHECKING:
    from rankboard.files import Applied


@click.command()
@click.argument("file")
@click.option("--dry-run", is_flag=True, help="Show the difference, and write nothing.")
@click.option("--reset", is_flag=True, help="Put what is left out back to its default.")
@common_options
def apply(file: str, dry_run: bool, reset: bool, store: str, as_json: bool) -> None:
    """Create and update boards to match a TOML file, or - for standard input.

    Each board is a [boards.NAME] table of settings. One that is left out stays as it is.
    If any board cannot be made to match, none is changed.
    """
    from rankboard.files import applying, board_file

    wanted = board_file.read(sys.stdin.buffer if file == "-" else file)
    urls = [store]
    if missing_part(store):
        # Try it in memory first, so that a dry run or an error leaves no new, empty store behind.
        urls = [":memory:"] if dry_run else [":memory:", store]
    for url in urls:
        with rankboard.connect(url) as boards:
            done = applying.match(boards, wanted, dry_run=dry_run, reset=reset)
    if as_json:
        print_json(done)
    else:
        _print_difference(done)


def _print_difference(done: "Applied") -> None:
    for board in done.boards:
        if board.action != "none":
            say(f"{board.action} {board.board}")
        for it in board.changes:
            old = f"{_shown(it.setting, it.old)} -> " if board.action == "update" else ""
            warning = f" ({it.warning})" if it.warning else ""
            say(f"  {it.setting}: {old}{_shown(it.setting, it.new)}{warning}")
    counts = Counter(board.action for board in done.boards)
    verbs = ("Would create", "update", "leave") if done.dry_run else ("Created", "updated", "left")
    create, update, leave = verbs
    say(f"{create} {counts['create']}, {update} {counts['update']} and {leave} {counts['none']}.")


def _shown(name: str, value: object) -> str:
    return "unset" if value is None else show_setting(name, value) or '""'
