"""One ranking's indexes, and the tie rules that are counted from them."""

from collections.abc import Sequence

from rankboard.model import segments
from rankboard.model.keys import past
from rankboard.model.settings import Settings
from rankboard.stores.sqlite.blocks import Blocks
from rankboard.stores.sqlite.tree import Builder, Tree

# Before a scope, it names the index of that ranking's distinct scores. No scope starts with it.
DISTINCT = b"\xff"


class Index:
    def __init__(self, settings: Settings, keys: Tree, distinct: Tree | None) -> None:
        self.keys = keys
        self._distinct = distinct
        self._ties = settings.ties
        self._size = settings.score_size

    def rank(self, key: bytes, position: int | None = None) -> int:
        if self._ties != "ordinal":
            return (self._distinct or self.keys).count(key[: self._size]) + 1
        return (self.keys.count(key) if position is None else position) + 1

    def insert(self, key: bytes) -> None:
        beside = self.keys.insert(key)
        if self._distinct and not self._is_shared(key[: self._size], beside, 1):
            self._distinct.insert(key[: self._size])

    def remove(self, key: bytes) -> None:
        beside = self.keys.remove(key)
        if self._distinct and not self._is_shared(key[: self._size], beside, 0):
            self._distinct.remove(key[: self._size])

    def _is_shared(self, score: bytes, beside: list[bytes], own: int) -> bool:
        """Whether another key has the score. Its neighbours tell, unless one is in another leaf."""
        if beside and (beside[0].startswith(score) or beside[-1].startswith(score)):
            return True
        return len(beside) < 2 and self.keys.count(past(score)) - self.keys.count(score) > own


class IndexBuilder:
    """Writes all of a period's indexes, from keys that come in order of scope and key."""

    def __init__(self, settings: Settings, period: int) -> None:
        self._settings = settings
        self._period = period
        self._start(segments.OVERALL)

    def _start(self, scope: bytes) -> None:
        self._scope = scope
        self._score = b""
        self._keys = Builder(self._period, scope)
        self._distinct = Builder(self._period, DISTINCT + scope)

    def add(self, blocks: Blocks, scope: bytes, keys: Sequence[bytes]) -> None:
        if scope != self._scope:
            self.finish(blocks)
            self._start(scope)
        self._keys.add(blocks, keys)
        if self._settings.ties == "dense":
            size = self._settings.score_size
            scores = [s for s in dict.fromkeys(key[:size] for key in keys) if s != self._score]
            self._distinct.add(blocks, scores)
            self._score = scores[-1] if scores else self._score

    def finish(self, blocks: Blocks) -> None:
        self._keys.finish(blocks)
        self._distinct.finish(blocks)
