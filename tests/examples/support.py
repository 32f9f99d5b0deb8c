"""Running the examples, and playing the emoji game as anyone could."""

import sys
from pathlib import Path

from examples.emoji.game import PALETTE
from tests.support.server import running

ROOT = Path(__file__).parents[2]


def command(name, store, *options):
    """What `examples/NAME/run` starts once it has installed."""
    return [sys.executable, "-m", f"examples.{name}.app", "--store", store, "--port", "0", *options]


def example(name, store, *options):
    return running(command(name, store, *options), cwd=ROOT, ready="/")


class Seat:
    """One player of an emoji game."""

    def __init__(self, server, game, name):
        self.path = f"/games/{game['id']}"
        joined = server.client().post(f"{self.path}/players", json={"name": name})
        self.id, self.token = joined.raise_for_status().json().values()
        self.client = server.client(self.token)

    def send(self, emoji, **extra):
        return self.client.post(f"{self.path}/guesses", json={"emoji": emoji, **extra})

    def guess(self, emoji):
        return self.send(emoji).raise_for_status().json()["score"]

    def deduce(self):
        """The secret, from scores alone. Each guess repeats an emoji, so none can win."""
        alone = {emoji: self.guess([emoji] * 6) for emoji in PALETTE}
        absent = next(emoji for emoji in PALETTE if not alone[emoji])
        present = [emoji for emoji in PALETTE if alone[emoji]]
        return sorted(present, key=lambda emoji: -self.guess([emoji, *[absent] * 5]))
