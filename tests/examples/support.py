"""Running the examples, and playing the emoji game as anyone could."""

import sys
from pathlib import Path

from examples.emoji.game import PALETTE
from tests.support import stores
from tests.support.server import running

ROOT = Path(__file__).parents[2]
# One of each family: the tests here start servers, and the contract has the rest.
STORES = [kind for kind in stores.chosen() if kind in ("sqlite", "valkey")]


def command(name, store, *options):
    """What `examples/NAME/run` starts once it has installed."""
    return [sys.executable, "-m", f"examples.{name}.app", "--store", store, "--port", "0", *options]


def example(name, store, *options):
    return running(command(name, store, *options), cwd=ROOT, ready="/")


def dying_at_the_close(store):
    """The emoji game, in a process that is killed between a winning guess and the close."""
    program = (
        "import os, runpy, rankboard\n"
        "rankboard.AsyncBoard.close = lambda board: os._exit(9)\n"
        "runpy.run_module('examples.emoji.app', run_name='__main__')"
    )
    options = ["--store", store, "--port", "0"]
    return running([sys.executable, "-c", program, *options], cwd=ROOT, ready="/")


def start(server, **settings):
    return server.client().post("/games", json=settings).raise_for_status().json()


def leaderboard(server, game):
    return server.client().get(f"/games/{game['id']}/leaderboard").raise_for_status().json()


def standings(view):
    return [(entry["rank"], entry["name"], entry["score"]) for entry in view["top"]]


class Seat:
    """One player of an emoji game."""

    def __init__(self, server, game, name):
        self.path = f"/games/{game['id']}"
        joined = server.client().post(f"{self.path}/players", json={"name": name})
        self.id, self.token = joined.raise_for_status().json().values()
        self.client = server.client(self.token)

    def send(self, emoji, via=None, **extra):
        client = via.client(self.token) if via else self.client
        return client.post(f"{self.path}/guesses", json={"emoji": emoji, **extra})

    def guess(self, emoji, **extra):
        return self.send(emoji, **extra).raise_for_status().json()["score"]

    def deduce(self):
        """The secret, from scores alone. Each guess repeats an emoji, so none can win."""
        alone = {emoji: self.guess([emoji] * 6) for emoji in PALETTE}
        absent = next(emoji for emoji in PALETTE if not alone[emoji])
        present = [emoji for emoji in PALETTE if alone[emoji]]
        return sorted(present, key=lambda emoji: -self.guess([emoji, *[absent] * 5]))
