"""Walking a board's players, to check what is derived from their entries and to mend it."""

import copy
from collections.abc import Awaitable, Callable

from rankboard.stores.contract import Audit, BoardRecord
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import Card, PlayerDocument
from rankboard.stores.cosmos.worker import MissingNode, Ranks

PAGE = 500


async def walk(
    container: Container, partition: str, visit: Callable[[list[PlayerDocument]], Awaitable[None]]
) -> None:
    """Every player's document, in order of id, so that none is missed for being changed."""
    after, where = "p", "c.id > @after AND c.id < 'q'"
    while found := await container.query(partition, f"TOP {PAGE} *", where, "c.id", after=after):
        await visit(parse(found, list[PlayerDocument]))
        after = found[-1]["id"]


async def audit(catalog: CosmosCatalog, record: BoardRecord) -> Audit:
    card = await catalog.card(record)
    tags = set(card.live.tags.values())
    entries = wrong = 0

    async def visit(players: list[PlayerDocument]) -> None:
        nonlocal entries, wrong
        entries += sum(len(tags & p.entries.keys()) for p in players if not p.banned)
        wrong += sum(map(_misindexed, players))

    await walk(catalog.container, record.incarnation, visit)
    problems = [f"{wrong:,} players are indexed differently from their entries"] if wrong else []
    if card.cache:
        tree = Ranks(catalog).tree(card)  # one that remembers no nodes
        try:
            start = 0
            while await tree.slice(start, start + 10_000):
                start += 10_000
        except MissingNode:
            problems.append("some computed ranks are missing")
    return Audit(entries, problems)


async def rebuild(catalog: CosmosCatalog, record: BoardRecord) -> None:
    async def visit(players: list[PlayerDocument]) -> None:
        for player in filter(_misindexed, players):
            await catalog.container.edit(PlayerDocument(id=player.id, pk=player.pk), _misindexed)

    def start_over(card: Card) -> None:
        catalog.drop_cache(card)
        catalog.fit_cache(card, record.settings)

    await catalog.edit(record, start_over)
    await walk(catalog.container, record.incarnation, visit)


def _misindexed(player: PlayerDocument) -> bool:
    derived = copy.copy(player)
    derived.derive()
    return derived != player
