"""Saying who has won what in a final period, by its cut-offs.

A team wins while its total beats its cut-off, so a ban can cost it the prize. A team that is about
to lose a member to a merge or an erasure is *secured* instead: it keeps what it has won by then.

Ids settle a *dead heat*, which is a tie in both score and time. A merge changes an entry's id, so
if a cut-off lies inside its dead heat, the entry is given a *standing* to be judged by instead.
"""

from collections.abc import AsyncIterator
from typing import Self

from rankboard.boards.core.state import State
from rankboard.boards.seasons import cutoffs
from rankboard.boards.seasons.ledger import Ledger, update_ledger
from rankboard.model.rules import prizes, segments
from rankboard.model.rules.keys import END, WORD, past
from rankboard.model.rules.teams import totals_of
from rankboard.model.stored import ledger, rows
from rankboard.model.stored.ledger import Claim, GroupResult, PeriodResult, Standing
from rankboard.model.time.periods import Period
from rankboard.stores.questions import Lookup, Window

_TEAMS_PER_PAGE = 200


class Judge:
    """Says who has won what in one final period."""

    def __init__(self, state: State, period: Period, result: PeriodResult) -> None:
        self._state, self.period, self._result = state, period, result
        self.bands = result.decided_under()
        self.has_groups = any(band.per for band in self.bands)
        # The first byte of the scopes of each kind of group that has a band.
        self.places: dict[int, str] = {}
        if cutoffs.has_cohorts(state, period, result):
            self.places[segments.COHORT] = "cohort"
        if any(band.per == "team" for band in self.bands):
            self.places[totals_of(state.settings).place] = "team"
        # By scope, the bound that a member's sort key must precede to win each band there.
        self._cutoffs = {segments.OVERALL: self._of_kind(None)}
        self.has_standings = result.has_standings
        self._head_size = state.settings.score_size + WORD

    @classmethod
    async def of(cls, state: State, period: Period) -> Self:
        """Fix the period's cut-offs if they are not fixed yet. Raises unless it is final."""
        return cls(state, period, await cutoffs.result_of(state, period))

    def groups_in(self, packed_segments: bytes) -> list[bytes]:
        """Return the scopes of an entry's groups that have a band."""
        return [it for it in segments.split(packed_segments) if it[0] in self.places]

    def knows(self, packed_segments: bytes) -> bool:
        return all(it in self._cutoffs for it in self.groups_in(packed_segments))

    async def look_at(self, packed_segments: bytes) -> None:
        for scope in self.groups_in(packed_segments):
            if scope not in self._cutoffs:
                read = self._of_cohort if scope[0] == segments.COHORT else self._of_team
                self._cutoffs[scope] = await read(scope)
                await self._state.pause()

    def known_prize(self, key: bytes, packed_segments: bytes) -> str | None:
        """Return the first band that an entry is in, once its groups have been looked at."""
        bands = zip(self.bands, *self._of_entry(packed_segments), strict=True)
        return next((band.name for band, *ends in bands if key < max(ends)), None)

    async def prize(self, key: bytes, packed_segments: bytes) -> str | None:
        await self.look_at(packed_segments)
        return self.known_prize(key, packed_segments)

    async def band_number(self, key: bytes, packed_segments: bytes) -> int:
        """Return how many bands come before an entry's, which is all of them if it has none."""
        return [*(it.name for it in self.bands), None].index(await self.prize(key, packed_segments))

    async def secure_team(self, packed_segments: bytes) -> None:
        """Let an entry's team keep any prize that it has now, whatever becomes of its total."""
        # Where a band has too many teams to name, nothing else keeps a loser out of it.
        named = self._result.teams
        could_rise = any(it.per == "team" and n not in named for n, it in enumerate(self.bands))

        async def secure(draft: Ledger) -> None:
            for scope in self.groups_in(packed_segments):
                if self.places[scope[0]] == "team":
                    own = await draft.get(rows.group_key(self.period.id, scope), GroupResult)
                    if not own.belongs_to(self._result):
                        key = await self._team_key(scope)
                        if any(won := self._won_by_team(scope, key)):
                            own.fixed, own.cutoffs, own.key = self._result.fixed, won, key
                        elif could_rise:
                            own.fixed, own.cutoffs, own.key = self._result.fixed, won, b""

        await update_ledger(self._state, secure)

    def judged_as(self, key: bytes, claim: Claim) -> bytes:
        """Return an entry's standing, unless it has been corrected since; or else its sort key."""
        own, head = claim.standing, key[: self._head_size]
        is_valid = own and own.fixed == self._result.fixed and own.key.startswith(head)
        return own.key if own and is_valid else key

    async def all_judged_as(self, keys: list[bytes]) -> list[bytes]:
        if not self.has_standings:
            return keys
        players = map(self._state.codec.player, keys)
        stored = await self._state.values([rows.claim_key(self.period.id, it) for it in players])
        return list(map(self.judged_as, keys, map(Claim.of, stored)))

    async def standing_for(self, key: bytes, packed_segments: bytes) -> Standing | None:
        """Return the standing that an entry needs if it is to change its id, and allow for it."""

        async def allow(draft: Ledger) -> None:
            (await draft.get(ledger.result_key(self.period.id), PeriodResult)).has_standings = True

        ends = (end for each in self._of_entry(packed_segments) for end in each)
        if not (found := prizes.standing(key[: self._head_size], key, ends)):
            return None
        await update_ledger(self._state, allow)
        return Standing(self._result.fixed, found)

    def searched_to(self, cutoff: bytes) -> bytes:
        """Return a bound on the sort keys of the entries that are judged to precede a cut-off."""
        is_in_dead_heat = self.has_standings and len(cutoff) > self._head_size
        return past(cutoff[: self._head_size]) if is_in_dead_heat else cutoff

    def last_cutoff(self, scope: bytes) -> bytes:
        """Return the bound for winning anything overall, or in a group that has been looked at."""
        return max(self._cutoffs.get(scope, ()), default=b"")

    async def winning_teams(self, after: bytes) -> AsyncIterator[bytes]:
        """Yield the sort keys of the teams that have won, best first.

        A secured team keeps its old key, so that a member's leaving cannot move it past a cursor.
        """
        name_of, stop = totals_of(self._state.settings).name, max(self._of_kind("team"))
        while after != END:
            page = Window(_TEAMS_PER_PAGE, 0, after, b"", stop)
            (found,) = await cutoffs.ask_teams(self._state, self.period, page)
            # These are read second, since a team is secured before its total changes.
            secured = await self._secured_teams()
            last = found.rows[-1].key if len(found.rows) == page.limit else END
            keys = {name_of(row.key): row.key for row in found.rows} | secured
            for key in sorted(it for it in keys.values() if after < it <= last):
                yield key
            after = last

    async def paying_cohorts(self, skipped: int, most: int) -> list[bytes]:
        return await cutoffs.paying_cohorts(self._state, self.period, self._result, skipped, most)

    def _of_kind(self, per: str | None) -> list[bytes]:
        pairs = zip(self.bands, self._result.cutoffs, strict=True)
        return [end if band.per == per else b"" for band, (_, end) in pairs]

    def _of_entry(self, packed_segments: bytes) -> list[list[bytes]]:
        return [self._cutoffs[it] for it in (segments.OVERALL, *self.groups_in(packed_segments))]

    async def _of_team(self, scope: bytes) -> list[bytes]:
        # The total is read first, since a team is secured before its total changes.
        key = await self._team_key(scope)
        own = await Ledger(self._state).get(rows.group_key(self.period.id, scope), GroupResult)
        return own.cutoffs if own.belongs_to(self._result) else self._won_by_team(scope, key)

    async def _team_key(self, scope: bytes) -> bytes:
        (found,) = await cutoffs.ask_teams(self._state, self.period, Lookup((scope[2:],)))
        return found.rows[0].key if found.rows else END

    def _won_by_team(self, scope: bytes, key: bytes) -> list[bytes]:
        # A total can rise when a member with a negative score leaves, which must make no winner.
        name, named = scope[2:], self._result.teams
        return [
            END if key < end and name in named.get(n, [name]) else b""
            for n, end in enumerate(self._of_kind("team"))
        ]

    async def _secured_teams(self) -> dict[bytes, bytes]:
        """Return the sort key of each secured team, by its name."""
        totals, found = totals_of(self._state.settings), dict[bytes, bytes]()
        prefix = rows.group_key(self.period.id, bytes([totals.place]))
        async for some in self._state.row_pages(rows.under(prefix, _TEAMS_PER_PAGE)):
            for _, value in some:
                if (own := GroupResult.of(value)).key and own.belongs_to(self._result):
                    found[totals.name(own.key)] = own.key
        return found

    async def _of_cohort(self, scope: bytes) -> list[bytes]:
        return await cutoffs.of_cohort(self._state, self.period, self._result, scope)
