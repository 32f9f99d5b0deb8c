"""Commands that write about one player."""

from typing import Any, BinaryIO

import click

from rankboard import UNSET, PlayerNotFound, Result, Settings
from rankboard.cli.connecting import connect_existing, opened
from rankboard.cli.options import (
    TAKES_NEGATIVES,
    common_options,
    parse_json,
    parse_score,
    parse_segments,
    period_options,
    together,
)
from rankboard.cli.output import print_entries, print_json, print_table, report, say, show_score
from rankboard.model import limits
from rankboard.model.documents import exact_json
from rankboard.model.errors import quoted

_who = together(click.argument("board"), click.argument("player"))
_profile_options = together(
    click.option("--name", help="The name to show; '' clears it."),
    click.option(
        "--segment",
        "segments",
        metavar="NAME:VALUE",
        multiple=True,
        callback=lambda _context, _option, pairs: parse_segments(pairs),
        help="Such as country:NO; country: clears it.",
    ),
)
_write_options = together(
    click.option("--idempotency-key", help="Makes a repeat within a day change nothing."),
    click.option("--backfill", is_flag=True, help="Allow finished periods and closed boards."),
)


@click.command(context_settings=TAKES_NEGATIVES)
@_who
@click.argument("score")
@click.option("--at", help="When it was scored, such as 2025-03-09T18:30:00Z.")
@_profile_options
@click.option("--metadata", metavar="JSON", help="An object to keep with the score.")
@click.option("--if-score", help="Only if the player holds this score; 'none' for unranked.")
@_write_options
@common_options
def submit(
    board: str,
    player: str,
    score: str,
    metadata: str | None,
    if_score: str | None,
    store: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Record a score. Separate columns with commas."""
    with opened(store, board) as found:
        if if_score is not None:
            unranked = if_score in ("none", "null")
            options["if_score"] = None if unranked else parse_score(found, if_score)
        if metadata is not None:
            options["metadata"] = parse_json(metadata, "metadata")
        result = found.submit(player, parse_score(found, score), **options)
        if as_json:
            print_json(result)
        else:
            _print_results([result], found.settings)


@click.command("submit-many")
@click.argument("board")
@click.argument("file", type=click.File("rb"), default="-")
@_write_options
@common_options
def submit_many(board: str, file: BinaryIO, store: str, as_json: bool, **options: Any) -> None:
    """Record a JSON list of scores, all or none, from a file or standard input."""
    with opened(store, board) as found:
        results = found.submit_many(exact_json(file.read(), "file"), **options)
        if as_json:
            print_json({"results": results})
        else:
            _print_results(results, found.settings)


@click.command()
@_who
@_profile_options
@common_options
def join(board: str, player: str, store: str, as_json: bool, **options: Any) -> None:
    """Count a player as a member before they score."""
    with opened(store, board) as found:
        found.join(player, **options)
    report(as_json, {"joined": True}, f"{player} is a member of {board}.")


@click.command()
@_who
@_profile_options
@click.option("--score", help="Overwrite the score, whatever the board keeps.")
@period_options
@common_options
def edit(
    board: str,
    player: str,
    name: str | None,
    score: str | None,
    store: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Change a player's name, segments or score."""
    with opened(store, board) as found:
        new_score = None if score is None else parse_score(found, score)
        entry = found.edit(player, name=UNSET if name is None else name, score=new_score, **options)
        if entry and not as_json:
            print_entries([entry], found.settings)
        else:
            report(as_json, entry, f"Edited {player}.")


@click.command()
@_who
@period_options
@common_options
def remove(board: str, player: str, store: str, as_json: bool, **options: Any) -> None:
    """Take a player out of the open periods, or the one named."""
    with opened(store, board) as found:
        if not found.remove(player, **options):
            raise PlayerNotFound.unranked(player)
    report(as_json, {"removed": True}, f"Removed {player} from {board}.")


@click.command()
@_who
@common_options
def ban(board: str, player: str, store: str, as_json: bool) -> None:
    """Hide a player in every period, and refuse their scores."""
    with opened(store, board) as found:
        found.ban(player)
    report(as_json, {"banned": True}, f"Banned {player} from {board}.")


@click.command()
@_who
@common_options
def unban(board: str, player: str, store: str, as_json: bool) -> None:
    """Lift a ban, which restores the player's entries."""
    with opened(store, board) as found:
        if not found.unban(player):
            raise PlayerNotFound(f"{quoted(player)} is not banned", "player")
    report(as_json, {"banned": False}, f"Lifted the ban on {player}.")


@click.command()
@click.argument("board")
@common_options
def bans(board: str, store: str, as_json: bool) -> None:
    """List the banned players."""
    with opened(store, board) as found:
        page = found.bans(limits.PAGE_SIZE)
        players = page.players
        while page.next:
            page = found.bans(limits.PAGE_SIZE, cursor=page.next)
            players += page.players
    if as_json:
        print_json({"players": players, "next": None})
    else:
        print_table(["player"], zip(players))


@click.command()
@click.argument("player")
@common_options
def erase(player: str, store: str, as_json: bool) -> None:
    """Delete all that the store holds about a player, but their bans."""
    with connect_existing(store) as boards:
        count = boards.erase(player)
    report(as_json, {"boards": count}, f"Erased {player}. Boards that held them: {count}.")


def _print_results(results: list[Result], settings: Settings) -> None:
    print_table(
        ["player", "ranking", "outcome", ">score", ">rank"],
        (
            [
                result.entry and result.entry.player,
                f"{placing.period} {placing.segment or ''}".strip(),
                placing.outcome,
                show_score(placing.score, settings),
                placing.rank,
            ]
            for result in results
            for placing in result.rankings
        ),
    )
    if any(result.replayed for result in results):
        say("This key was used before, so nothing was written again.")


COMMANDS = [submit, submit_many, join, edit, remove, ban, unban, bans, erase]
