"""The rules, and one game: what players must not see stays here, and the rest is on its board."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

import rankboard

PALETTE = ("🍎", "🐸", "🌵", "🚀", "🎲", "🐙", "🌈", "🔥", "🍩", "🐝")
LENGTH = 6
PERFECT = 100 * LENGTH
KEPT_SECONDS = 3600  # after the close


def score(secret: Sequence[str], guess: Sequence[str]) -> int:
    """Each emoji earns 100, less 20 for each step from its place in the secret; 0 if absent."""
    return sum(
        100 - 20 * abs(place - secret.index(emoji))
        for place, emoji in enumerate(guess)
        if emoji in secret
    )


def board_name(game_id: str) -> str:
    return f"emoji-{game_id}"


@dataclass(frozen=True)
class Guess:
    emoji: list[str]
    score: int


@dataclass(frozen=True)
class Player:
    id: str
    name: str
    guesses: list[Guess] = field(default_factory=list)


class Game:
    def __init__(self, game_id: str, board: rankboard.AsyncBoard) -> None:
        self.id = game_id
        self.board = board
        # By token. A player's id is on the board for all to see, so it proves nothing.
        self.players: dict[str, Player] = {}
        self._secret = secrets.SystemRandom().sample(PALETTE, LENGTH)

    @classmethod
    async def start(cls, boards: rankboard.AsyncBoards, seconds: int, blind: bool) -> "Game":
        game_id = secrets.token_hex(6)
        board = await boards.create(
            board_name(game_id),
            keep="best",
            blind=blind,
            closes_at=datetime.now(UTC) + timedelta(seconds=seconds),
            delete_after=KEPT_SECONDS,
        )
        return cls(game_id, board)

    async def join(self, name: str) -> str:
        """Count a new player, and give the token that they guess with."""
        token, player = secrets.token_urlsafe(), Player(secrets.token_hex(6), name)
        await self.board.join(player.id, name=name)
        self.players[token] = player
        return token

    async def guess(self, player: Player, emoji: list[str]) -> Guess:
        """The board keeps their best, tells its viewers, and refuses a guess after the close."""
        guess = Guess(emoji, score(self._secret, emoji))
        await self.board.submit(player.id, guess.score)
        player.guesses.append(guess)
        if guess.score == PERFECT:
            # Should another 600 slip in before this, the tie goes to whoever was first.
            await self.board.close()
        return guess
