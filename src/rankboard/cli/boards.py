"""Commands on whole boards."""

from typing import Any

import click
import msgspec

import rankboard
from rankboard.cli.connecting import connect_existing, opened
from rankboard.cli.options import common_options
from rankboard.cli.output import print_json, print_table, report, say
from rankboard.cli.settings import changeable_options, given_settings, settings_options
from rankboard.model import limits
from rankboard.model.shapes import to_json


@click.command()
@click.argument("board")
@settings_options
@common_options
def create(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Make a board, unless it is there already with these settings."""
    settings = given_settings(options)
    with rankboard.connect(store) as boards:
        report(as_json, boards.create(board, **settings).settings, f"Board {board} is ready.")


@click.command("list")
@common_options
def list_(store: str, as_json: bool) -> None:
    """List the boards."""
    with connect_existing(store) as boards:
        page = boards.list(limits.PAGE_SIZE)
        found = page.boards
        while page.next:
            page = boards.list(limits.PAGE_SIZE, cursor=page.next)
            found += page.boards
    if as_json:
        print_json(rankboard.BoardList(found, None))
        return
    print_table(
        ["board", "status", "order", "keep", "periods", "title"],
        (
            [name, status, its.order, its.keep, ", ".join(its.periods), its.title]
            for name, status, its in map(msgspec.structs.astuple, found)
        ),
    )


@click.command()
@click.argument("board")
@common_options
def get(board: str, store: str, as_json: bool) -> None:
    """Show a board's settings."""
    with opened(store, board) as found:
        _print_settings(found.settings, as_json)


@click.command()
@click.argument("board")
@changeable_options
@click.option("--unset", metavar="SETTING", multiple=True, help="Put one back to its default.")
@common_options
def update(board: str, unset: list[str], store: str, as_json: bool, **options: Any) -> None:
    """Change a board's settings."""
    settings = {name.replace("-", "_"): None for name in unset} | given_settings(options)
    with opened(store, board) as found:
        _print_settings(found.update(**settings), as_json)


@click.command()
@click.argument("board")
@common_options
def close(board: str, store: str, as_json: bool) -> None:
    """Close a board now, which makes its ranks final."""
    with opened(store, board) as found:
        report(as_json, found.close(), f"Closed {board}.")


@click.command()
@click.argument("board")
@common_options
def delete(board: str, store: str, as_json: bool) -> None:
    """Delete a board and all that it holds."""
    with connect_existing(store) as boards:
        boards.get(board)  # so that a mistyped name is an error
        report(as_json, {"deleted": boards.delete(board)}, f"Deleted {board}.")


@click.command()
@click.argument("board", required=False)
@click.option("--repair", "--rebuild", is_flag=True, help="Rebuild each index that is at fault.")
@common_options
def check(board: str | None, repair: bool, store: str, as_json: bool) -> None:
    """Clear away what has expired, and audit each index against its entries."""
    with connect_existing(store) as boards:
        found = boards.check(board, repair=repair)
    if as_json:
        print_json(found)
    else:
        notes = {"warning": found.warnings, "repaired": found.repaired, "problem": found.problems}
        for kind, lines in notes.items():
            for line in lines:
                say(f"{kind}: {line}")
        say(
            f"boards: {found.boards:,}, entries: {found.entries:,}, problems: {len(found.problems)}"
        )
    if not found.ok:
        mendable = found.boards and not repair
        remedy = "run it again with --repair" if mendable else "restore the store from a backup"
        raise click.ClickException(f"the check found problems; {remedy}")


def _print_settings(settings: rankboard.Settings, as_json: bool) -> None:
    if as_json:
        print_json(settings)
        return
    given = msgspec.structs.asdict(settings).items()
    print_table(
        ["setting", "value"],
        (
            [name, value if isinstance(value, str) else to_json(value).decode().strip('"')]
            for name, value in given
            if value not in (None, ())
        ),
    )


COMMANDS = [create, list_, get, update, close, delete, check]
