"""Elo ratings, on one board per time control."""

import asyncio
import random
from typing import Literal, cast, get_args

import msgspec

import rankboard

TimeControl = Literal["bullet", "blitz", "rapid"]

TIME_CONTROLS: tuple[TimeControl, ...] = get_args(TimeControl)
FIRST_RATING = 1500
K_FACTOR = 32
WHITE_POINTS = {"1-0": 1.0, "1/2-1/2": 0.5, "0-1": 0.0}


class Game(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    time_control: TimeControl
    white: str
    black: str
    result: Literal["1-0", "1/2-1/2", "0-1"]

    def __post_init__(self) -> None:
        if self.white == self.black:
            raise ValueError("white and black must be different players")


class AlreadyRated(Exception):
    """A game with this id was rated within the last day."""


async def create_boards(boards: rankboard.AsyncBoards) -> None:
    for name in TIME_CONTROLS:
        await boards.create(name, keep="latest", ties="competition", title=name.title())


def white_gain(white: int, black: int, result: str) -> int:
    """The points that pass from Black to White."""
    expected = 1 / (1 + 10 ** ((black - white) / 400))
    return round(K_FACTOR * (WHITE_POINTS[result] - expected))


async def rate(boards: rankboard.AsyncBoards, game: Game) -> list[rankboard.Result]:
    """Move both ratings or neither, once, whatever other processes are doing."""
    board = await boards.get(game.time_control)
    while True:
        held = {entry.player: entry.score for entry in await board.among([game.white, game.black])}
        white, black = (cast(int, held.get(p, FIRST_RATING)) for p in (game.white, game.black))
        gain = white_gain(white, black, game.result)
        try:
            results = await board.submit_many(
                [
                    # A newcomer's `if_score` is None, which means "still unranked".
                    rankboard.Submission(game.white, white + gain, if_score=held.get(game.white)),
                    rankboard.Submission(game.black, black - gain, if_score=held.get(game.black)),
                ],
                idempotency_key=game.id,
            )
        except rankboard.ScoreConflict:
            # Another game of theirs got in first. The pause keeps rivals from colliding again.
            await asyncio.sleep(random.uniform(0, 0.02))
            continue
        except rankboard.IdempotencyConflict:
            raise AlreadyRated from None  # the same id, from ratings that have moved since
        if results[0].replayed:
            raise AlreadyRated
        return results
