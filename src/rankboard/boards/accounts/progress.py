"""The row that says how far a merge has got on one board. Both of its players have one.

While it is there, the new player may still score. Any other write to either of them finishes the
merge first, and the board pays and announces nothing.
"""

from typing import Literal, NamedTuple

from rankboard.boards.core.commit import Draft
from rankboard.boards.core.state import State
from rankboard.model.stored import ledger, rows

Side = Literal["old", "new"]


class Dropped(NamedTuple):
    """A period keeps only the other player's scores, so this one's attempts must not count."""

    period: str
    side: Side
    until: int


class Merge(ledger.Value):
    old: bytes = b""
    new: bytes = b""
    # When it began, which tells it from any other merge of the same players.
    began: int = 0
    # Whether only the higher-ranked player's entries are kept in open periods too.
    keeps_higher: bool = False
    # The final periods that keep the lower-ranked player's entries, since those won more.
    favoured: dict[str, Side] = {}
    # By final period, the standing that the old player's entry takes with it, if it needs one.
    standings: dict[str, ledger.Standing] = {}
    # On a board that pays teams, the old player's segments and their timeline.
    old_segments: tuple[bytes, bytes] | None = None
    # The rest is kept up to date only in the old player's row.
    step: Literal["fold", "move", "replay"] = "move"
    # A period whose stages take several commits, the last one moved, and whose alone are kept.
    period: str = ""
    stage: int = 0
    winner: Side | None = None
    dropped: list[Dropped] = []
    # The key after which the new player's attempts have yet to be compared with `dropped`, if any.
    unmarked: bytes | None = None

    @property
    def own_keys(self) -> list[bytes]:
        return [rows.merge_key(self.old), rows.merge_key(self.new)]

    @property
    def keys(self) -> list[bytes]:
        """The rows that each of its commits must read."""
        return [*self.own_keys, rows.DUMPS]

    def keeps_one(self, state: State, period: str) -> bool:
        """Whether a period keeps the entries of only one of the players."""
        return self.keeps_higher or state.schedule.is_over(state.schedule.parse(period))

    def drop(self, period: str, loser: Side, draft: Draft) -> None:
        """Note that the attempts that one player has sent so far must not count in a period."""
        self.dropped = [*self.dropped, Dropped(period, loser, draft.time.stamp())]
        if loser == "new":
            self.unmarked = b""

    def is_current(self, draft: Draft) -> bool:
        """False if another process has taken this merge further since it was read."""
        return draft.values.get(rows.merge_key(self.old)) == self.pack()

    def store(self, draft: Draft) -> None:
        draft.values[rows.merge_key(self.old)] = self.pack()

    def end(self, draft: Draft) -> None:
        for key in self.own_keys:
            draft.values.pop(key, None)
        # These two rows are for a dump that runs meanwhile: see dumps.py.
        draft.values[rows.MERGED] = ended = rows.time_in_hex(draft.time.stamp())
        if rows.DUMPS in draft.values:
            draft.values[rows.MERGED + ended] = self.old + rows.SEPARATOR + self.new
