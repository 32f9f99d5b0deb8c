"""Commands that read ranks."""

from contextlib import suppress
from typing import Any

import click

import rankboard
from rankboard import Page, PlayerNotFound, Settings, Standing, View
from rankboard.cli.connecting import connect_existing, opened
from rankboard.cli.options import (
    TAKES_NEGATIVES,
    common_options,
    parse_score,
    period_options,
    ranking_options,
    together,
)
from rankboard.cli.output import print_entries, print_json, print_table, say, show_score
from rankboard.model.scores import show_number

_board = click.argument("board")
_exact = click.option("--exact", is_flag=True, help="On Cosmos DB, count the ranks now.")
_read_options = together(ranking_options, _exact, common_options)
_paging = together(
    click.option("--size", default=50, show_default=True, help="Entries per page."),
    click.option("--cursor", help="The `next` of another page's JSON."),
)
_view_options = together(
    click.option("--top", default=10, show_default=True, help="How many of the best."),
    click.option("--player", help="Also show this player's neighbours."),
    click.option("--around", default=5, show_default=True, help="How many either side."),
    click.option("--public", is_flag=True, help="Only what a stranger may see."),
)
_BAR_WIDTH = 40


@click.command()
@_board
@click.argument("n", default=10)
@_read_options
def top(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Show the best N entries."""
    with opened(store, board) as found:
        _print_page(found.top(**options), found.settings, as_json)


@click.command(context_settings=TAKES_NEGATIVES)
@_board
@click.argument("number", type=int, required=False)
@_paging
@_read_options
def page(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Show a page, counted from 1."""
    with opened(store, board) as found:
        _print_page(found.page(**options), found.settings, as_json)


@click.command(context_settings=TAKES_NEGATIVES)
@_board
@click.argument("low")
@click.argument("high")
@click.option("--page", type=int, help="Which page of the range.")
@_paging
@_read_options
def between(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Show the entries that score LOW to HIGH."""
    with opened(store, board) as found:
        ranged = found.between(**options)
        _print_page(ranged, found.settings, as_json, f"{ranged.count:,} in the range, of ")


@click.command()
@_board
@click.argument("player")
@_read_options
def entry(board: str, player: str, store: str, as_json: bool, **options: Any) -> None:
    """Show a player's entry."""
    with opened(store, board) as found:
        held = found.entry(player, **options)
        if held is None:
            raise PlayerNotFound.unranked(player)
        if as_json:
            print_json(held)
        else:
            print_entries([held], found.settings)
            _print_age(held)


@click.command()
@_board
@click.argument("player")
@_read_options
def standing(board: str, player: str, store: str, as_json: bool, **options: Any) -> None:
    """Show a player's rank and percentile."""
    with opened(store, board) as found:
        _print_standing(player, found.standing(player, **options), found.settings, as_json)


@click.command()
@_board
@click.argument("player")
@click.argument("n", default=5)
@click.option("--fill", is_flag=True, help="Slide the window at either end.")
@_read_options
def around(board: str, player: str, store: str, as_json: bool, **options: Any) -> None:
    """Show a player with N above and N below."""
    with opened(store, board) as found:
        _print_standing(player, found.around(player, **options), found.settings, as_json)


@click.command()
@_board
@click.argument("players", nargs=-1, required=True)
@_read_options
def among(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Rank some players against each other."""
    with opened(store, board) as found:
        friends = found.among(**options)
        if as_json:
            print_json(friends)
            return
        print_entries(friends.entries, found.settings)
        if friends.unranked:
            say(f"Unranked: {', '.join(friends.unranked)}")
        _print_age(friends)


@click.command()
@click.argument("player")
@click.argument("names", metavar="BOARD...", nargs=-1, required=True)
@period_options
@_exact
@common_options
def entries(store: str, as_json: bool, **options: Any) -> None:
    """Show one player's entry on each of several boards."""
    with connect_existing(store) as boards:
        held = boards.entries(**options)
        if as_json:
            print_json({"player": options["player"], "entries": held})
            return
        rows = [
            [name, e.rank, show_score(e.score, boards.get(name).settings)]
            if e
            else [name, "-", "-"]
            for name, e in held.items()
        ]
    print_table(["board", ">rank", ">score"], rows)
    for name, each in held.items():
        _print_age(each, f"{name}: ")


@click.command("rank-of", context_settings=TAKES_NEGATIVES)
@_board
@click.argument("score")
@_read_options
def rank_of(board: str, score: str, store: str, as_json: bool, **options: Any) -> None:
    """Show the rank that a score would get."""
    with opened(store, board) as found:
        it = found.rank_of(parse_score(found, score), **options)
    if as_json:
        print_json(it)
        return
    say(f"Rank {it.rank:,}, ahead of {it.percentile:.1f}% of {it.total:,}.")
    _print_age(it)


@click.command("score-at")
@_board
@click.argument("percentile")
@_read_options
def score_at(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Show the score at a percentile: 90 for the top 10%."""
    with opened(store, board) as found:
        it, settings = found.score_at(**options), found.settings
    if as_json:
        print_json(it)
        return
    say("Nobody is ranked." if it.score is None else show_score(it.score, settings))
    _print_age(it)


@click.command()
@_board
@click.option("--buckets", default=20, show_default=True, help="How many bars.")
@_read_options
def distribution(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Show a histogram of the scores."""
    with opened(store, board) as found:
        histogram, style = found.distribution(**options), found.settings.scales()[0].format
    if as_json:
        print_json(histogram)
        return
    tallest = max((bucket.count for bucket in histogram.buckets), default=1)
    print_table(
        [">low", ">high", ">count", ""],
        (
            [
                show_number(bucket.low, style),
                show_number(bucket.high, style),
                bucket.count,
                "#" * -(-bucket.count * _BAR_WIDTH // tallest),
            ]
            for bucket in histogram.buckets
        ),
    )
    _print_age(histogram)


@click.command()
@_board
@click.option("--limit", default=100, show_default=True, help="How many of each kind.")
@common_options
def periods(board: str, limit: int, store: str, as_json: bool) -> None:
    """List the current and kept periods."""
    with opened(store, board) as found:
        listed = found.periods(limit)
    if as_json:
        print_json(listed)
        return
    print_table(
        ["period", "kind", "state", "starts", "ends"],
        (
            [p.id, p.kind, "final" if p.final else "open", p.starts_at, p.ends_at]
            for p in listed.periods
        ),
    )


@click.command()
@_board
@_view_options
@_read_options
def view(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Show a board's status, counts and top entries."""
    with opened(store, board) as found:
        _print_view(found.view(**options), found.settings, as_json)


@click.command()
@_board
@_view_options
@_read_options
def watch(board: str, store: str, as_json: bool, **options: Any) -> None:
    """Show the view, and again after each change, until Ctrl-C."""
    import asyncio

    async def follow() -> None:
        async with rankboard.connect_async(store) as boards:
            found = await boards.get(board)
            async for latest in found.watch(**options):
                if not as_json:
                    click.clear()
                _print_view(latest, found.settings, as_json)

    connect_existing(store).close()
    with suppress(KeyboardInterrupt):
        asyncio.run(follow())


def _print_page(found: Page, settings: Settings, as_json: bool, lead: str = "") -> None:
    if as_json:
        print_json(found)
        return
    print_entries(found.entries, settings)
    say(f"{lead}{found.total:,} ranked in {found.period}{', final' * found.final}.")
    _print_age(found)


def _print_standing(player: str, it: Standing | None, settings: Settings, as_json: bool) -> None:
    if it is None:
        raise PlayerNotFound.unranked(player)
    if as_json:
        print_json(it)
        return
    print_entries(it.around, settings)
    say(f"{player} is {it.entry.rank:,} of {it.total:,}, ahead of {it.percentile:.1f}%.")
    _print_age(it.entry)


def _print_view(it: View, settings: Settings, as_json: bool) -> None:
    if as_json:
        print_json(it)
        return
    counts = {"ranked": it.total, "members": it.members, "attempts": it.attempts}
    known = ", ".join(f"{name}: {n:,}" for name, n in counts.items() if n is not None)
    say(f"{it.board} ({it.period}) is {it.status}. {known.capitalize()}.")
    if it.hidden:
        say("Scores are hidden until the close.")
        return
    print_entries(it.top + [e for e in it.around if e.position >= len(it.top)], settings)
    _print_age(it)


def _print_age(reply: Any, lead: str = "") -> None:
    """Says so if a reply's ranks were counted earlier, as on Cosmos DB they may be."""
    if reply is not None and reply.as_of:
        low = getattr(reply, "min_rank", None)
        span = f" The rank was {low:,} to {reply.max_rank:,}." if low else ""
        say(f"{lead}As of {reply.as_of:%Y-%m-%dT%H:%M:%SZ}.{span} Add --exact to count now.")


COMMANDS = [
    *(top, page, between, entry, standing, around, among, entries),
    *(rank_of, score_at, distribution, periods, view, watch),
]
