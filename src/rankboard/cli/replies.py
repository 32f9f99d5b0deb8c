"""Prints what a command returns, as JSON or for people."""

from collections import Counter
from typing import Any, NamedTuple

import msgspec

from rankboard.cli.output import (
    print_entries,
    print_json,
    print_summaries,
    print_table,
    print_teams,
    say,
    show_score,
    show_setting,
)
from rankboard.model import shapes
from rankboard.model.board.settings import LEAGUE, Settings
from rankboard.model.input.scores import show_number

_BAR_WIDTH = 40
TIME = "%Y-%m-%dT%H:%M:%SZ"


class Done(NamedTuple):
    """A command's reply: a value to print as JSON, and a sentence to print for people."""

    value: object
    sentence: str


def print_reply(it: object, settings: Settings, as_json: bool) -> None:
    if as_json:
        print_json(it.value if isinstance(it, Done) else it)
        return
    match it:
        case Done():
            say(it.sentence)
        case shapes.Entry():
            print_entries([it], settings)
        case shapes.Page():
            print_entries(it.entries, settings)
            lead = f"{it.count:,} in the range, of " if isinstance(it, shapes.RangePage) else ""
            say(f"{lead}{it.total:,} ranked in {it.period}{', final' * it.final}.")
        case shapes.Standing(entry=own):
            print_entries(it.around, settings)
            say(f"{own.player} is {own.rank:,} of {it.total:,}, ahead of {it.percentile:.1f}%.")
            it = own
        case shapes.Among():
            print_entries(it.entries, settings)
            if it.unranked:
                say(f"Unranked: {', '.join(it.unranked)}")
        case shapes.Matches():
            print_entries(it.entries, settings)
            print_more(it.next)
        case shapes.RankOf():
            say(f"Rank {it.rank:,}, ahead of {it.percentile:.1f}% of {it.total:,}.")
        case shapes.ScoreAt():
            say("Nobody is ranked." if it.score is None else show_score(it.score, settings))
        case shapes.Distribution():
            _print_histogram(it.buckets, settings)
        case shapes.Periods():
            print_table(
                ["period", "kind", "state", "starts", "ends"],
                (
                    [p.id, p.kind, "final" if p.final else "open", p.starts_at, p.ends_at]
                    for p in it.periods
                ),
            )
        case shapes.StageList():
            print_summaries("stage", [(stage, settings) for stage in it.stages])
            if it.hidden:
                say("Scores are hidden until the close.")
            print_more(it.next)
        case shapes.View():
            _print_view(it, settings)
        case shapes.League():
            _print_league(it, settings)
        case shapes.TeamPage():
            print_teams(it.teams, settings)
            say(f"{it.total:,} ranked in {it.period}{', final' * it.final}.")
        case shapes.TeamStanding():
            print_teams(it.around, settings)
            say(f"{it.team.team} is {it.team.rank:,} of {it.total:,}.")
        case shapes.Feed():
            rows = ([e.id, e.type, f"{e.at:{TIME}}", e.period, e.attempt] for e in it.events)
            print_table(["event", "type", "at", "period", "attempt"], rows)
            say(f"For later ones, add --cursor {it.next}")
        case shapes.Prize():
            state = ": claimed" if it.claimed else ": unclaimed" if it.prize else ""
            again = " before, under this key" * it.replayed
            say(f"{it.prize or 'No prize'} in {it.period}{state}{again}.")
        case shapes.WinnerPage():
            _print_winners(it, settings)
        case shapes.BanList():
            print_table(["player"], zip(it.players))
        case shapes.Attempt():
            _print_attempts([it], settings)
        case shapes.AttemptList():
            _print_attempts(it.attempts, settings)
            print_more(it.next)
        case shapes.Result():
            _print_results([it], settings)
        case {"results": list(results)}:
            _print_results(results, settings)
        case Settings():
            _print_fields("setting", it)
        case shapes.Member():
            _print_fields("field", it)
        case shapes.MemberList():
            _print_members(it, settings)
    print_age(it)


def print_more(cursor: str | None) -> None:
    if cursor:
        say(f"For more, add --cursor {cursor}")


def print_age(reply: Any, lead: str = "") -> None:
    """Print when a reply's ranks were counted, if they were counted earlier, as on Cosmos DB."""
    if getattr(reply, "as_of", None):
        low = getattr(reply, "min_rank", None)
        span = f" The rank was {low:,} to {reply.max_rank:,}." if low else ""
        say(f"{lead}As of {reply.as_of:{TIME}}.{span} Add --exact to count now.")


def _print_histogram(buckets: list[shapes.Bucket], settings: Settings) -> None:
    style, tallest = settings.scales()[0].format, max((b.count for b in buckets), default=1)
    print_table(
        [">low", ">high", ">count", ""],
        (
            [
                *(show_number(edge, style) for edge in (bucket.low, bucket.high)),
                bucket.count,
                "#" * -(-bucket.count * _BAR_WIDTH // tallest),
            ]
            for bucket in buckets
        ),
    )


def _print_view(it: shapes.View, settings: Settings) -> None:
    counts = {"ranked": it.total, "members": it.members, "attempts": it.attempts}
    known = ", ".join(f"{name}: {n:,}" for name, n in counts.items() if n is not None)
    say(f"{it.board} ({it.period}) is {it.status}. {known.capitalize()}.")
    if it.hidden:
        say("Scores are hidden until the close.")
    else:
        print_entries(it.top + [e for e in it.around if e.position >= len(it.top)], settings)
        if it.teams is not None:
            say("")
            print_teams(it.teams, settings)


def _print_league(it: shapes.League, settings: Settings) -> None:
    if it.cohort is None:
        say(f"Not seated in {it.period}. The tier that awaits is {it.tier}.")
        return
    print_entries(it.entries, settings)
    ending = "final" if it.final else f"until {it.ends_at:{TIME}}"
    say(f"Cohort {it.cohort} in {it.period}, {ending}.")


def _print_members(it: shapes.MemberList, settings: Settings) -> None:
    print_table(
        ["player", "name", *settings.segments, "banned"],
        (
            [
                m.player,
                m.name,
                *((m.segments or {}).get(name) for name in settings.segments),
                "everywhere" if m.banned_everywhere else "yes" if m.banned else "no",
            ]
            for m in it.members
        ),
    )
    print_more(it.next)


def _print_winners(it: shapes.WinnerPage, settings: Settings) -> None:
    kinds = {band.per for band in it.prizes}
    groups = [LEAGUE] * ("cohort" in kinds)
    groups += [settings.teams.by] if settings.teams and "team" in kinds else []
    print_table(
        [">rank", "player", ">score", *groups, "prize", "claimed"],
        (
            [
                w.rank,
                w.player,
                show_score(w.score, settings),
                *((w.segments or {}).get(name) for name in groups),
                w.prize,
                "yes" if w.claimed else "no",
            ]
            for w in it.entries
        ),
    )
    if it.count is None:
        say(f"Winners in {it.period}{', group by group' if any(b.per for b in it.prizes) else ''}.")
    else:
        say(f"{it.count:,} of {it.total:,} won in {it.period}.")
    print_more(it.next)


def _print_attempts(attempts: list[shapes.Attempt], settings: Settings) -> None:
    detailed = any(it.metadata for it in attempts)
    staged = bool(settings.stages)
    print_table(
        ["attempt", "player", *["stage"] * staged, ">score", "at", "state"]
        + ["metadata"] * detailed,
        (
            [
                it.id,
                it.player,
                *[it.stage] * staged,
                show_score(it.score, settings),
                f"{it.at:{TIME}}",
                f"{it.state}: {it.reason}" if it.reason else it.state,
                *[it.metadata and shapes.to_json(it.metadata).decode()] * detailed,
            ]
            for it in attempts
        ),
    )


def _print_results(results: list[shapes.Result], settings: Settings) -> None:
    staged = bool(settings.stages)
    held = [result for result in results if result.outcome == "pending"]
    rows = [
        [
            result.entry and result.entry.player,
            f"{placing.period} {placing.segment or ''}".strip(),
            *[placing.stage or "(total)"] * staged,
            placing.outcome,
            show_score(placing.score, settings),
            placing.rank,
            *[result.attempt] * settings.history,
        ]
        for result in results
        for placing in result.rankings
    ]
    unranked = [it.outcome for it in results if not it.rankings and it.outcome != "pending"]
    if unranked:
        say(", ".join(f"{outcome}: {n:,}" for outcome, n in Counter(unranked).items()))
    if rows or not (held or unranked):
        header = ["player", "ranking", *["stage"] * staged, "outcome", ">score", ">rank"]
        print_table(header + ["attempt"] * settings.history, rows)
    for entry in (it.entry for it in results if staged and it.entry and not it.total_entry):
        say(f"{entry.player} needs {settings.fewest_stages:,} stages for a total.")
    for result in held:
        say(f"Attempt {result.attempt} is held for review.")
    if len(results) == 1 and results[0].attempts_left is not None:
        say(f"Attempts left: {results[0].attempts_left:,}.")
    if any(result.replayed for result in results):
        say("This key was used before, so nothing was written again.")


def _print_fields(heading: str, shape: msgspec.Struct) -> None:
    print_table(
        [heading, "value"],
        (
            [name, show_setting(name, value)]
            for name, value in msgspec.structs.asdict(shape).items()
            if value not in (None, ())
        ),
    )
