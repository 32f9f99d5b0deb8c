"""Commands that import, export and copy boards. `rankboard.files` loads only when one runs."""

import gc
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

import click

import rankboard
from rankboard.boards.api.connecting import missing_part
from rankboard.cli.connecting import connect_existing, require_store
from rankboard.cli.options import common_options, ranking_options, store_option, together
from rankboard.cli.output import print_entries, print_json, printable, report, say
from rankboard.cli.settings import given_settings, settings_options
from rankboard.model.errors import InvalidInput

if TYPE_CHECKING:
    from rankboard.files import Imported, Moved

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}

_column_options = together(
    click.option("--player", metavar="COL", multiple=True, help="The column of player ids."),
    click.option("--score", metavar="COL[:asc]", multiple=True, help="Repeat it for tie-breaks."),
    click.option("--stage", metavar="COL", help="The stage that each score is for."),
    click.option("--at", metavar="COL", help="When each score was made."),
    click.option("--name", metavar="COL", multiple=True, help="Display names. Several are joined."),
    click.option(
        "--ranks", metavar="COL|none", help="The file's own ranks, if they are misjudged."
    ),
    click.option("--segment", metavar="[NAME=]COL", multiple=True, help="Fills a segment."),
    click.option("--metadata", metavar="COL", multiple=True, help="Kept with the score."),
    click.option("--where", metavar="COL[!]=VALUE", multiple=True, help="Take only these rows."),
    click.option("--skip-bad-rows", is_flag=True, help="Count bad rows instead of stopping."),
    click.option("--dry-run", is_flag=True, help="Show what is understood, and write nothing."),
    click.option("--again", is_flag=True, help="Add rows that a sum board has had already."),
    click.option("--abandon", is_flag=True, help="Give up an unfinished import into a sum board."),
)
_form_options = together(
    click.option(
        "--decimal-mark",
        type=click.Choice(list(_MARKS)),
        metavar="[point|comma]",
        help="Settles 1,234 and 1.234.",
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="For 03/04/2025."),
    click.option("--encoding", help="Such as cp1251, if it is not found by itself."),
    click.option("--delimiter", metavar="CHAR", help="If it is not found by itself."),
    click.option("--header", metavar="LINE", type=int, help="The header's line, or 0 for none."),
    click.option("--sheet", help="A spreadsheet's sheet, by name or number."),
    click.option("--records", metavar="PATH", help="Where JSON has them, such as data.rows."),
    click.option(
        "--rounding",
        type=click.Choice(["nearest", "down", "up"]),
        help="For scores with more decimals than the board.",
    ),
    click.option("--key", help="The sorted set to read, when FILE is a redis:// URL."),
)
_only_option = click.option("--board", "only", multiple=True, help="Only this board. Repeatable.")
_existing_option = click.option(
    "--existing",
    type=click.Choice(["refuse", "skip", "replace"]),
    default="refuse",
    help="What to do about a board that is there already.",
)


@click.command("import")
@click.argument("board")
@click.argument("file")
@_column_options
@_form_options
@settings_options
@common_options
def import_(board: str, file: str, store: str, as_json: bool, **options: Any) -> None:
    """Add scores from CSV, TSV, JSON, JSON Lines, xlsx or a sorted set.

    FILE may be gzipped, or - for standard input. COL is a header, or a number counted from 1.
    FILE may also be redis://HOST with --key, or cosmos://HOST/DATABASE/CONTAINER.
    A missing board is created.
    """
    from rankboard import files

    if len(options["player"]) > 1:
        raise InvalidInput("takes one column of ids; to join names, repeat --name", "--player")
    options["player"] = next(iter(options["player"]), None)
    settings = given_settings(options)
    options["decimal_mark"] = _MARKS.get(options["decimal_mark"])
    source = _source(file)
    if options["dry_run"] and missing_part(store):
        store = ":memory:"
    with rankboard.connect(store) as boards, _long_job() as progress:
        done = files.import_file(
            boards,
            board,
            source,
            files.ImportOptions(**options),
            settings=settings,
            progress=progress,
        )
    if as_json:
        print_json(done)
    else:
        _print_import(done)


@click.command()
@click.argument("board")
@click.option("--format", type=click.Choice(["csv", "jsonl"]), default="csv")
@click.option("--excel", is_flag=True, help="Mark CSV as UTF-8, which Excel needs.")
@ranking_options
@store_option
def export(board: str, format: Any, store: str, **where: Any) -> None:
    """Write a ranking to standard output, best first."""
    from rankboard import files

    with connect_existing(store) as boards:
        files.export_file(boards, board, sys.stdout.buffer, format, **where)


@click.command()
@click.argument("file")
@_only_option
@common_options
def backup(file: str, only: tuple[str, ...], store: str, as_json: bool) -> None:
    """Write the whole store to one file, or to - for standard output. It may be serving."""
    from rankboard import files

    target = sys.stdout.buffer if file == "-" else file
    with connect_existing(store) as boards, _long_job() as progress:
        moved = files.backup(boards, target, only=only, progress=progress)
    if file != "-":
        _print_moved("Backed up", moved, as_json)


@click.command()
@click.argument("file")
@_only_option
@_existing_option
@common_options
def restore(file: str, store: str, as_json: bool, **options: Any) -> None:
    """Read a backup, or - for standard input, into a store of any kind."""
    from rankboard import files

    source = _source(file)
    with rankboard.connect(store) as boards, _long_job() as progress:
        moved = files.restore(boards, source, progress=progress, **options)
    _print_moved("Restored", moved, as_json)


@click.command()
@click.argument("urls", metavar="[SOURCE] TARGET", nargs=-1, required=True)
@_only_option
@_existing_option
@common_options
def copy(urls: tuple[str, ...], store: str, as_json: bool, **options: Any) -> None:
    """Copy boards from one store to another. Without SOURCE, they come from --store."""
    from rankboard import files

    if len(urls) > 2:
        raise click.UsageError("give a source and a target; name boards with --board")
    source, target = (store, *urls)[-2:]
    # Check both URLs before opening either, or an error would leave a new, empty target behind.
    for url in (source, target):
        require_store(url, "copy")
    with connect_existing(source) as old, rankboard.connect(target) as new, _long_job() as progress:
        moved = files.copy(old, new, progress=progress, **options)
    _print_moved("Copied", moved, as_json)


def _source(file: str) -> str | IO[bytes]:
    """Return the file or stream to read, or raise if a local file is missing.

    Call this before opening the store, so that a mistyped name leaves no new, empty store behind.
    """
    if file != "-" and "://" not in file and not os.path.exists(file):
        raise InvalidInput(f"cannot read {file}: No such file or directory")
    return sys.stdin.buffer if file == "-" else file


@contextmanager
def _long_job() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that reports a long job's progress, shown as a bar on a terminal."""
    # Collect garbage less often: it would inspect millions of rows, none in a reference cycle.
    gc.set_threshold(100_000)
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    parts = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*parts, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Reading", total=None)
        # Add one to the total, or the bar's timer would stop at the end of the first stage.
        yield lambda stage, done, total: bar.update(
            task, description=stage, completed=done, total=total + 1
        )


def _print_import(done: "Imported") -> None:
    for line in done.understood:
        say(line)
    for line in done.bad_rows:
        say(f"skipped {line}")
    if done.top:
        print_entries(done.top, done.settings)
    rows = f"{_count(done.rows, 'row')} for {_count(done.players, 'player')}"
    summary = {
        "created": f"Imported {rows} into new board {done.board}.",
        "added": f"Imported {rows} into {done.board}.",
        "dry-run": f"Would import {rows} into {done.board}.",
        "repeated": f"Changed nothing: {done.board} has had these rows. --again adds them again.",
    }[done.outcome]
    if done.filtered:
        summary += f" --where left out {done.filtered:,}."
    if done.skipped:
        summary += f" Skipped {_count(done.skipped, 'bad row')}."
    say(summary)
    for line in done.warnings:
        click.echo(f"warning: {printable(line)}", err=True)


def _print_moved(verb: str, moved: "Moved", as_json: bool) -> None:
    entries = f"{moved.entries:,} {'entry' if moved.entries == 1 else 'entries'}"
    summary = f"{verb} {_count(len(moved.boards), 'board')} with {entries}."
    if moved.skipped:
        summary += f" Skipped {_count(len(moved.skipped), 'board')}."
    report(as_json, moved, summary)


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
