"""Listing a final period's winners: those of the overall bands, then of each cohort and team."""

from collections.abc import AsyncIterator
from typing import NamedTuple

from msgspec.structs import astuple, replace

from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.request import (
    Ago,
    BoardRequest,
    Cursor,
    PeriodName,
    Route,
    Segment,
    Size,
)
from rankboard.boards.core.state import State
from rankboard.boards.rankings.reader import RankingRead, Reading
from rankboard.boards.seasons.cutoffs import ERRORS
from rankboard.boards.seasons.judge import Judge
from rankboard.model import limits
from rankboard.model.errors import InvalidCursor
from rankboard.model.input import cursors
from rankboard.model.rules import segments
from rankboard.model.rules.ranks import Row
from rankboard.model.rules.teams import totals_of
from rankboard.model.shapes import Winner, WinnerPage
from rankboard.model.stored import rows
from rankboard.model.stored.ledger import Claim
from rankboard.model.time.periods import Period
from rankboard.stores.questions import Window

# A page looks at no more groups than this, since it may have to fix each one's cut-offs.
_GROUPS_PER_PAGE = 100
# A cursor's `group` starts with one of these. Then comes a segment's scope, the number of cohorts
# that come before, or the team's own sort key.
_SEGMENT, _COHORT, _TEAM = b"s", b"c", b"t"


class _Place(NamedTuple):
    """Where a page starts: in which group, or none for the overall bands, and after which key."""

    group: bytes
    after: bytes


@Route("GET", "winners", Access.SCORES, errors=ERRORS)
class ListWinners(BoardRequest[WinnerPage], kw_only=True):
    """Read a page of a final period's winners, best first, and group by group."""

    period: PeriodName = None
    ago: Ago = 0
    size: Size = 50
    cursor: Cursor = None
    segment: Segment = None

    def most_rows(self) -> int:
        return self.size

    async def on(self, state: State, caller: Caller) -> WinnerPage:
        period, start = self._start(state)
        judge = await Judge.of(state, period)
        reading = Reading(RankingRead(self.board, period=period.id, exact=True), state, caller)
        is_one_list = start.group.startswith(_SEGMENT) or not judge.places
        found, following, looked, count = list[tuple[Row, str]](), None, 0, 0
        async for group, scope in _groups(state, judge, start.group):
            after, room = start.after if group == start.group else b"", self.size - len(found)
            if not room or (looked := looked + 1) > _GROUPS_PER_PAGE:
                following = _Place(group, after)
                break
            await judge.look_at(scope)
            stop = max(judge.last_cutoff(scope), judge.last_cutoff(b"") * is_one_list, b"\0")
            reading.ranking = replace(reading.ranking, scope=scope)
            (answer,) = await reading.ask(Window(room, 0, after, b"", judge.searched_to(stop)))
            keys = await judge.all_judged_as([row.key for row in answer.rows])
            for row, key in zip(answer.rows, keys, strict=True):
                prize = await judge.prize(key, row.segments)
                if key < stop and (is_one_list or not _is_listed_earlier(judge, scope, row, key)):
                    found.append((row, prize or ""))
                if judge.has_groups:
                    await state.pause()
            count = answer.counts[1]
            if answer.rows and answer.rows[-1].position + 1 < count:
                following = _Place(group, answer.rows[-1].key)
                break
        if not is_one_list:
            reading.ranking = replace(reading.ranking, scope=segments.OVERALL)
            await reading.ask(Window(0))
        winners = await _shown(state, caller, period, found)
        cursor = following and _cursor(state, period, following)
        bands = judge.bands or list(state.settings.prizes)
        is_counted = is_one_list and not judge.has_standings
        return WinnerPage(*reading.heading(), winners, cursor, count if is_counted else None, bands)

    def _start(self, state: State) -> tuple[Period, _Place]:
        """Return the period and place to start from. A cursor keeps its period across a reset."""
        own = b""
        if self.segment is not None:
            own = _SEGMENT + segments.parse_scope(state.settings, self.segment)
        if self.cursor is None:
            return state.schedule.find(self.period, self.ago), _Place(own, b"")
        named, after, *group = cursors.decode(state.record.incarnation, self.cursor, 2, 3)
        period = state.schedule.find(named.decode(errors="replace"))
        place = _Place(b"".join(group), after)
        is_other_segment = own not in (b"", place.group)
        if is_other_segment or not state.schedule.could_mean(self.period, self.ago, period):
            raise InvalidCursor("belongs to another period or segment; leave those out", "cursor")
        return period, place


def _cursor(state: State, period: Period, place: _Place) -> str:
    parts = period.id.encode(), place.after, *filter(None, [place.group])
    return cursors.encode(state.record.incarnation, *parts)


async def _groups(state: State, judge: Judge, first: bytes) -> AsyncIterator[tuple[bytes, bytes]]:
    """Yield each group from `first` on, with its scope. It may stop past the most for a page."""
    kind, rest, most = first[:1], first[1:], _GROUPS_PER_PAGE + 1
    is_cohort = kind == _COHORT and rest.isdigit() and len(rest) < 20
    if kind == _SEGMENT and rest and segments.is_scope(rest) and _is_text(rest[2:]):
        yield first, rest
        return
    totals = totals_of(state.settings) if "team" in judge.places.values() else None
    is_team = kind == _TEAM and totals and _is_text(totals.name(rest))
    if kind and not (is_team or (is_cohort and judge.places)):
        raise cursors.foreign()
    if not kind:
        yield b"", segments.OVERALL
    if not is_team:
        skipped = int(rest or 0)
        for n, scope in enumerate(await judge.paying_cohorts(skipped, most), skipped):
            yield b"%b%d" % (_COHORT, n), scope
    if totals:
        # The cursor's team is finished by name, since a ban may have moved it behind another.
        if begun := rest if is_team else b"":
            yield first, totals.scope(totals.name(begun))
        async for key in judge.winning_teams(begun):
            if totals.name(key) != totals.name(begun):
                yield _TEAM + key, totals.scope(totals.name(key))


def _is_text(value: bytes) -> bool:
    fits = 0 < len(value) <= limits.SEGMENT_VALUE_BYTES and b"\0" not in value
    return fits and value.decode(errors="ignore").encode() == value


def _is_listed_earlier(judge: Judge, scope: bytes, row: Row, key: bytes) -> bool:
    """True if a group's winner is among the overall winners; or if a team's, among a cohort's."""
    if scope == segments.OVERALL:
        return False
    cohorts = [it for it in judge.groups_in(row.segments) if it[0] == segments.COHORT != scope[0]]
    return any(key < judge.last_cutoff(it) for it in (segments.OVERALL, *cohorts))


async def _shown(
    state: State, caller: Caller, period: Period, found: list[tuple[Row, str]]
) -> list[Winner]:
    listed = [row for row, _ in found]
    keys = [rows.claim_key(period.id, state.codec.player(row.key)) for row in listed]
    claims = [Claim.of(stored).prize for stored in await state.values(keys)]
    entries = state.show(listed, caller.over_http)
    return [
        Winner(*astuple(entry), prize=claimed or prize, claimed=bool(claimed))
        for (_, prize), entry, claimed in zip(found, entries, claims, strict=True)
    ]
