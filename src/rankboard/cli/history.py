"""Commands about attempts."""

from typing import Any

import click

from rankboard import Board
from rankboard.cli.options import paging_options, period_options
from rankboard.cli.replies import Done, on_board

_attempt = click.argument("attempt")
_reason = click.option("--reason", help="Why; the player sees it.")

history = on_board(click.argument("player"), paging_options)(Board.history)
pending = on_board(paging_options)(Board.pending)
void = on_board(_attempt, _reason)(Board.void)
accept = on_board(_attempt)(Board.accept)


@on_board(period_options, _reason)
def void_pending(board: Board, **options: Any) -> object:
    """Void every pending attempt that would go to a period."""
    count = board.void_pending(**options)
    return Done({"attempts": count}, f"Attempts voided: {count:,}.")
