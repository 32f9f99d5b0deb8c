"""Commands about attempts. Each is the library's verb as it stands."""

import click

from rankboard import Board
from rankboard.cli.options import paging_options
from rankboard.cli.replies import on_board

_attempt = click.argument("attempt")

history = on_board(click.argument("player"), paging_options)(Board.history)
pending = on_board(paging_options)(Board.pending)
void = on_board(_attempt, click.option("--reason", help="Why; the player sees it."))(Board.void)
accept = on_board(_attempt)(Board.accept)
