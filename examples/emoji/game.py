"""The rules, and one game. It is all on two boards, so any process can serve any request.

The *table* is public: names and best scores. The *vault* is private: the secret, the key that signs
this game's tokens, and each player's guesses, from which a rival could work the secret out.
"""

import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import jwt

import rankboard

PALETTE = ("🍎", "🐸", "🌵", "🚀", "🎲", "🐙", "🌈", "🔥", "🍩", "🐝")
LENGTH = 6
PERFECT = 100 * LENGTH
KEPT_SECONDS = 3600  # after the close
HOUSE = "house"  # its entry in the vault holds the secret and the key


def score(secret: Sequence[str], guess: Sequence[str]) -> int:
    """Each emoji earns 100, less 20 for each step from its place in the secret; 0 if absent."""
    return sum(
        100 - 20 * abs(place - secret.index(emoji))
        for place, emoji in enumerate(guess)
        if emoji in secret
    )


class NoSuchGame(Exception):
    """It never began, or has been cleared away."""


class NoSeat(Exception):
    """The token is not one that this game gave out."""


@dataclass(frozen=True)
class Guess:
    emoji: list[str]
    score: int


@dataclass(frozen=True)
class Player:
    id: str
    name: str | None
    guesses: list[Guess]


class Game:
    """Made afresh for each request, by `start` or `load`."""

    def __init__(
        self, table: rankboard.AsyncBoard, vault: rankboard.AsyncBoard, secret: list[str], key: str
    ) -> None:
        self.id = table.name.removeprefix("emoji-")
        self.table = table
        self._vault = vault
        self._secret = secret
        self._key = key

    @classmethod
    async def start(cls, boards: rankboard.AsyncBoards, seconds: int, blind: bool) -> "Game":
        game_id, end = secrets.token_hex(6), datetime.now(UTC) + timedelta(seconds=seconds)
        secret, key = secrets.SystemRandom().sample(PALETTE, LENGTH), secrets.token_urlsafe()
        vault = await boards.create(
            f"vault-{game_id}", private=True, history=True, closes_at=end, delete_after=KEPT_SECONDS
        )
        await vault.submit(HOUSE, 0, metadata={"secret": secret, "key": key}, backfill=True)
        # Last, so that a kill leaves no half-made game: only a vault, which deletes itself.
        table = await boards.create(
            f"emoji-{game_id}", keep="best", blind=blind, closes_at=end, delete_after=KEPT_SECONDS
        )
        return cls(table, vault, secret, key)

    @classmethod
    async def load(cls, boards: rankboard.AsyncBoards, game_id: str) -> "Game":
        try:
            table = await boards.get(f"emoji-{game_id}")
            vault = await boards.get(f"vault-{game_id}")
        except (rankboard.BoardNotFound, rankboard.InvalidInput):
            raise NoSuchGame from None
        house, leaders = await vault.entry(HOUSE), await table.top(1)
        if not (house and house.metadata):
            raise NoSuchGame
        if leaders and leaders[0].score == PERFECT and not leaders.final:
            await table.close()  # the process that took the winning guess may have died first
        return cls(table, vault, **house.metadata)

    async def join(self, name: str, retry_key: str) -> tuple[str, str]:
        """Give a player's id and their token. The same `retry_key` gets the same seat."""
        player = self._digest("seat", retry_key)
        await self.table.join(player, name=name)
        return player, jwt.encode({"sub": player}, self._key)

    def seat_of(self, token: str) -> str:
        """A token needs no expiry and names no game, since its key goes with this one."""
        try:
            return str(jwt.decode(token, self._key, algorithms=["HS256"])["sub"])
        except jwt.InvalidTokenError:
            raise NoSeat from None

    async def player(self, player: str) -> Player:
        """With their latest 100 guesses, oldest first."""
        member, attempts = await self.table.member(player), await self._vault.history(player, 100)
        tried = [attempt.metadata["emoji"] for attempt in attempts if attempt.metadata]
        guesses = [self._scored(emoji) for emoji in reversed(tried)]
        return Player(player, member.name if member else None, guesses)

    async def guess(self, player: str, emoji: list[str], retry_key: str) -> Guess:
        """Each step is safe to repeat, so a retry finishes whatever a kill cut short."""
        guess, once = self._scored(emoji), self._digest("guess", player, retry_key, *emoji)
        # The table keeps their best, tells its viewers, and refuses a new guess after the close.
        await self.table.submit(player, guess.score, idempotency_key=once)
        # It has counted, so `backfill` records it even if time ran out just now.
        await self._vault.submit(
            player, guess.score, metadata={"emoji": emoji}, idempotency_key=once, backfill=True
        )
        if guess.score == PERFECT:
            # Should another 600 slip in before this, the tie goes to whoever was first.
            await self.table.close()
        return guess

    async def revealed(self) -> list[str] | None:
        """The secret, once the table is final: then no guess can land, from any process."""
        return self._secret if (await self.table.top(1)).final else None

    def _scored(self, emoji: list[str]) -> Guess:
        return Guess(emoji, score(self._secret, emoji))

    def _digest(self, *parts: str) -> str:
        """An id that every process derives alike, and that gives none of its parts away."""
        return hmac.digest(self._key.encode(), " ".join(parts).encode(), "sha256")[:8].hex()
