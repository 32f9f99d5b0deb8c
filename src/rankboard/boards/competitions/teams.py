"""Reads of a period's teams. Team totals are built first if the entries predate `teams`."""

from contextlib import suppress
from typing import Annotated

from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.request import Ago, BoardRequest, Cursor, PeriodName, Route, Size
from rankboard.boards.core.session import Session
from rankboard.boards.core.state import State
from rankboard.boards.rankings.paging import PageNumber, Paging
from rankboard.boards.rankings.reader import RankingRead, Reading
from rankboard.model import limits
from rankboard.model.errors import BoardNotFound, NoTeams, StoreError, TeamNotFound, quoted
from rankboard.model.input import fields
from rankboard.model.rules.teams import totals_of
from rankboard.model.shapes import Team, TeamPage, TeamStanding
from rankboard.stores.questions import Answer, Around


@Route("GET", "teams", Access.SCORES, errors=(NoTeams,))
class ListTeams(BoardRequest[TeamPage], kw_only=True):
    """Read a page of teams, by number or by cursor."""

    page: PageNumber = None
    size: Size = 50
    cursor: Cursor = None
    period: PeriodName = None
    ago: Ago = 0

    def most_rows(self) -> int:
        return self.size

    async def on(self, state: State, caller: Caller) -> TeamPage:
        require_teams(state)
        paging = Paging[TeamPage](
            self.board, self.page, self.size, self.cursor, period=self.period, ago=self.ago
        )
        reading, found, following = await paging.read(state, caller, of_teams=True)
        return TeamPage(*reading.heading(), shown(state, found), following)


@Route("GET", "teams/{team}", Access.SCORES, errors=(NoTeams, TeamNotFound))
class GetTeam(BoardRequest[TeamStanding]):
    """Read a team's rank and neighbours."""

    team: Annotated[str | int, fields.TEAM]
    around: Annotated[int, fields.whole("How many neighbours on each side.", 0, limits.AROUND)] = 5
    period: PeriodName = None
    ago: Ago = 0

    def most_rows(self) -> int:
        return 2 * self.around

    async def on(self, state: State, caller: Caller) -> TeamStanding:
        require_teams(state)
        reading = Reading(RankingRead(self.board, period=self.period, ago=self.ago), state, caller)
        (near,) = await reading.of_teams().ask(Around(str(self.team).encode(), self.around))
        for own in (teams := shown(state, near)):
            if own.team == self.team:
                return TeamStanding(*reading.heading(), own, teams)
        raise unranked(self.team)


def unranked(team: str | int) -> TeamNotFound:
    return TeamNotFound(f"{quoted(team)} is not ranked here", "team")


def require_teams(state: State) -> None:
    if not state.settings.teams:
        raise NoTeams(f"board {state.record.name!r} has no teams; add them to its settings")


def shown(state: State, found: Answer) -> list[Team]:
    totals = totals_of(state.settings)
    return [
        Team(totals.name(row.key).decode(), row.rank, totals.score(row.key), int(row.metadata or 0))
        for row in found.rows
    ]


async def count_current(session: Session, board: str) -> None:
    """Build the current periods' team totals, so that ordinary reads never have to.

    This is called after a board is loaded or its settings change.
    """

    async def count(state: State) -> None:
        for period in (*state.schedule.current, *state.schedule.later_windows):
            await state.count_teams(period.id)

    if (state := session.cached(board)) and state.settings.teams:
        # Ignore failures, so that the load or change of settings does not appear to have failed.
        with suppress(BoardNotFound, StoreError):
            await session.run(board, None, count)
