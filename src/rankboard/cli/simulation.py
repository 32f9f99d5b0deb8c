"""The demo's boards, and the made-up players who keep them moving."""

import asyncio
import logging
import random
import shlex
import sys
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import rankboard
from rankboard.model.settings import AllSettings

_ADJECTIVES = ["Amber", "Brisk", "Cosmic", "Dapper", "Frosty", "Hasty", "Iron", "Lunar", "Neon"]
_NOUNS = ["Badger", "Comet", "Falcon", "Gecko", "Heron", "Lynx", "Mango", "Otter", "Walrus"]
_COUNTRIES = ["BR", "DE", "FR", "IN", "JP", "KE", "NO", "US"]
_FIRST_ID = 5000
_MOVES_PER_SECOND = 4


class Game(NamedTuple):
    settings: AllSettings
    players: int
    first_score: Callable[[random.Random], Any]
    # From the score that a player holds, the one that they send next.
    next_score: Callable[[random.Random, Any], Any]


GAMES = {
    "blitz": Game(
        {"title": "Blitz ratings", "keep": "latest", "segments": ["country"]},
        5000,
        lambda dice: round(dice.gauss(1500, 280)),
        lambda dice, held: held + dice.randint(-24, 24),
    ),
    "arcade": Game(
        {"title": "Arcade points", "keep": "sum", "periods": ["weekly", "daily", "all-time"]},
        1500,
        lambda dice: round(dice.gammavariate(3, 90)) * 10,
        lambda dice, _: dice.randint(1, 30) * 10,
    ),
    "speedrun": Game(
        {
            "title": "Speedrun, any%",
            "order": "asc",
            "ties": "competition",
            "decimals": 2,
            "format": "time",
        },
        800,
        lambda dice: 900 + dice.gammavariate(4, 60),
        lambda dice, held: max(600, float(held) - dice.uniform(0, 3)),
    ),
}


def populate(store: str) -> None:
    dice, now = random.Random(1), datetime.now(UTC)
    with rankboard.connect(store) as boards:
        for name, game in GAMES.items():
            board = boards.create(name, **game.settings)
            if board.view(0).attempts:
                continue
            items = [
                rankboard.Submission(
                    _FIRST_ID + number,
                    game.first_score(dice),
                    at=now - timedelta(days=9 * dice.random() ** 4),
                    name=f"{dice.choice(_ADJECTIVES)}{dice.choice(_NOUNS)}{dice.randint(1, 99)}",
                    segments={name: dice.choice(_COUNTRIES) for name in board.settings.segments},
                )
                for number in range(game.players)
            ]
            for start in range(0, len(items), 500):
                board.submit_many(items[start : start + 500], backfill=True)


async def play(boards: rankboard.AsyncBoards) -> None:
    dice = random.Random()
    while True:
        await asyncio.sleep(1 / _MOVES_PER_SECOND)
        for name, game in GAMES.items():
            try:
                await _move(await boards.get(name), game, dice)
            except rankboard.RankboardError as error:
                # A visitor may well have banned the player or deleted the board.
                logging.getLogger("rankboard").debug("a simulated move failed: %s", error)


async def _move(board: rankboard.AsyncBoard, game: Game, dice: random.Random) -> None:
    # Mostly near the top, where people are looking.
    leaders = await board.top(25)
    if len(leaders) == 25 and dice.random() < 0.4:
        entry = dice.choice(leaders.entries)
        await board.submit(entry.player, game.next_score(dice, entry.score))
        return
    player = _FIRST_ID + dice.randrange(game.players)
    held = await board.entry(player)
    await board.submit(
        player, game.next_score(dice, held.score) if held else game.first_score(dice)
    )


def welcome(url: str, store: str) -> str:
    command = shlex.quote(sys.argv[0]) if sys.argv[0].endswith("rankboard") else "rankboard"
    return f"""
The dashboard is at {url}

From another terminal, try:

  curl '{url}/leaderboards/blitz?page=3'
  curl '{url}/leaderboards/blitz/players/5512'
  curl '{url}/leaderboards/blitz/scores' -d '{{"player": "you", "score": 2900}}'
  curl -N '{url}/leaderboards/blitz/events?top=3'
  {command} top speedrun --store {"URL" if "://" in store else shlex.quote(store)}

Ctrl-C stops it."""
