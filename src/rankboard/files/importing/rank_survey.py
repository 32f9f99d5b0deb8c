"""Infers a board's order and tie rule from the ranks in an export, which carries no settings."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from rankboard.files.importing.notations import EXACT
from rankboard.model.board.settings import Ties
from rankboard.model.input.scores import Order


class RankSurvey:
    def __init__(self, columns: int) -> None:
        self.orders: list[Order | None] = [None] * columns
        self.ties: Ties | None = None
        self._last: tuple[int, int, list[Decimal]] | None = None

    def add(self, ranks: Sequence[str], positions: Sequence[str], scores: list[list[str]]) -> None:
        if all(self.orders) and self.ties in ("ordinal", "dense"):
            return
        for rank, position, *score in zip(ranks, positions, *scores, strict=True):
            # A bad row is reported later, by the parser.
            with suppress(ValueError, ArithmeticError):
                numbers = [Decimal(cell.removeprefix(EXACT)) for cell in score]
                row = int(position), int(rank), numbers
                if self._last:
                    self._compare(*sorted((self._last, row)))
                self._last = row

    def _compare(
        self, better: tuple[int, int, list[Decimal]], worse: tuple[int, int, list[Decimal]]
    ) -> None:
        if better[2] == worse[2]:
            self.ties = self.ties or ("competition" if better[1] == worse[1] else "ordinal")
            return
        column = next(n for n, value in enumerate(better[2]) if value != worse[2][n])
        order: Order = "desc" if better[2][column] > worse[2][column] else "asc"
        self.orders[column] = self.orders[column] or order
        if self.ties == "competition" and worse[1] <= worse[0]:
            self.ties = "dense"
