"""The documents of formats 1 and 2, and a way to read a store that cannot be upgraded.

In those formats, a card held its board's jobs and the time when the board was next due. A player's
document could mark a log as erased before its records were deleted, and was indexed as banned only
for the board's own ban. Format 1 indexed players under paths that all boards shared, and format 2
moved them to each board's own paths in the background.
"""

import re
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from rankboard.stores import upgrading
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.indexes import CATALOG
from rankboard.stores.cosmos.layout import BoardState, Cache, Card, PlayerDocument, Sweep, Versioned
from rankboard.stores.cosmos.link import Document, Link
from rankboard.stores.messages import Health, Job

_SWEEPS = "all", "period", "run", "replaced"
# Matches a board's own index path for a property that format 1 kept at the top level of the
# document, or directly under `sort`.
_OWN_PATH = re.compile(r"c\.sort\.b\w+\.(?:(id|version|attempts|member|ban)|(t\d+\w*|none))\b")


class OldCard(Versioned, kw_only=True):
    name: str
    board: dict[str, Any] | None = None
    due: int | None = None
    cache: dict[str, Any] | None = None
    # The library's jobs had the same shape as the sweeps, and were in the same list.
    chores: list[Sweep] = []
    listed: str | None = None
    chore_due: int | None = None

    @property
    def is_format_1(self) -> bool:
        return self.board is not None and self.board.get("revision") is not None

    @property
    def has_shared_paths(self) -> bool:
        return self.is_format_1 or bool(self.board and self.board.get("unfiled"))

    @property
    def lacks_tally(self) -> bool:
        """True if the board has computed ranks that have yet to count its members and attempts."""
        return self.cache is not None and (
            self.is_format_1 or not self.cache.get("is_tallied", True)
        )

    def carried(self, chore: Sweep) -> list[Job]:
        subject = chore.which.encode()
        return upgrading.carried(chore.kind, self.name, chore.partition, subject, chore.note)

    def upgraded(self) -> Card:
        card = Card(id=self.id, pk=self.pk, etag=self.etag, writes=self.writes, name=self.name)
        card.marks = self.marks
        if self.board:
            revision = self.board["revision" if self.is_format_1 else "settings_revision"]
            card.board = parse(self.board | {"revision": revision}, BoardState)
        if self.cache:
            cache = parse(self.cache, Cache)
            # Drop a format 1 token, so that the worker rereads the feed and counts the totals.
            card.cache = replace(cache, token=None) if self.is_format_1 else cache
        # Clear each sweep's note, so that no load that wrote old-format documents is resumed.
        card.sweeps = [replace(it, note=b"") for it in self.chores if it.kind in _SWEEPS]
        card.derive()
        return card


class OldPlayer(PlayerDocument, kw_only=True):
    # The last key of an erased log. The records up to that key may not have been deleted yet.
    erased: bytes = b""
    shared: bool = False
    member: bool = False
    ban: str | None = None

    def upgraded(self) -> PlayerDocument:
        player, group = parse(to_builtins(self), PlayerDocument), indexes.group_of(self.pk)
        # Put the old sort keys where `derive` looks, so that the player does not seem to have
        # moved.
        player.sort = {group: self.sort.get(group, self.sort)}
        player.derive()
        return player


def is_old_card(document: object) -> bool:
    return isinstance(document, dict) and document.get("pk") == CATALOG and "name" in document


class ReadOnlyContainer(Container):
    """Presents an old-format store as if upgraded, when Azure settings forbid writing to it.

    This lets the store be backed up or copied before those settings are changed.
    """

    def __init__(self, link: Link, health: Health) -> None:
        super().__init__(link)
        stays = "; then connect again, to upgrade the store"
        self._fixed_health = replace(health, problems=[it + stays for it in health.problems])
        # The partitions of the boards that are still indexed under format 1's shared paths.
        self._shared: set[str] = set()

    async def health(self, *, fresh: bool = False) -> Health:
        return self._fixed_health

    async def read(self, partition: str, name: str) -> Document | None:
        found: Document | None = self._shown(await super().read(partition, name))
        return found

    async def _query(self, partition: str, text: str, **values: object) -> list[Any]:
        # A dump always queries by the top-level id, in case an upgrade was killed part way through
        # a board.
        is_dump = indexes.own(partition, "id").path in text
        if is_dump or (partition in self._shared and _OWN_PATH.search(text)):
            text = _OWN_PATH.sub(lambda it: f"c.{it[1]}" if it[1] else f"c.sort.{it[2]}", text)
            text, values["pk"] = text.replace(" WHERE ", " WHERE c.pk = @pk AND "), partition
        if is_dump:  # every document has an id, and only players' ids start with `p`
            values |= {"low": max("p", str(values["low"])), "high": "q"}
        return list(map(self._shown, await super()._query(partition, text, **values)))

    def _shown(self, found: Any) -> Any:
        if is_old_card(found):
            old = parse(found, OldCard)
            card = old.upgraded()
            self._shared.update([card.live.incarnation] if old.has_shared_paths else [])
            return to_builtins(replace(card, cache=None) if old.lacks_tally else card)
        if isinstance(found, dict) and found.get("id", "").startswith("p"):
            return to_builtins(parse(found, OldPlayer).upgraded())
        return found
