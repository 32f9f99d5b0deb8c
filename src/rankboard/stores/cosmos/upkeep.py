"""The sweep, which does the heads' chores a few documents at a time, and the audit."""

import copy
from collections.abc import Awaitable, Callable
from functools import partial

from msgspec.structs import replace

from rankboard.stores.contract import Audit, BoardRecord
from rankboard.stores.cosmos.catalog import Catalog
from rankboard.stores.cosmos.container import Container, parse
from rankboard.stores.cosmos.layout import CATALOG, Chore, Head, Player
from rankboard.stores.cosmos.worker import MissingNode, Ranks

STEP_DOCUMENTS = 50
PAGE = 500


async def sweep(catalog: Catalog) -> bool:
    container, now = catalog.container, catalog.clock()
    heads = await catalog.select(2, "c.chore_due <= @now", "c.chore_due", now=now)
    if not heads:
        return False
    chore = min(heads[0].chores, key=lambda chore: chore.due)
    if await _step(container, chore):
        return True

    def strike(head: Head) -> bool:
        if chore in head.chores:
            head.chores.remove(chore)
            # A write that was under way may yet land there, so it gets a second look.
            if chore.kind in ("all", "period") and catalog.settle and not chore.again:
                head.chores.append(replace(chore, due=now + catalog.settle, again=True))
            return True
        return False

    await container.edit(Head.blank(heads[0].name), strike)
    head = await container.fetch(Head.blank(heads[0].name))
    if head.etag and not head.board and not head.chores:
        await container.delete(CATALOG, head.id, head.etag)
    return len(heads) > 1 or any(chore.due <= now for chore in head.chores)


async def _step(container: Container, chore: Chore) -> bool:
    """Do some of a chore, and say whether there may be more of it."""
    partition, which = chore.partition, chore.which
    delete = partial(container.delete, partition)
    if chore.kind == "replaced":
        if found := await container.read(partition, which):
            await container.link.each(delete, found["nodes"])
            await delete(which)
        return False

    def drop(player: Player) -> bool:
        return player.entries.pop(which, None) is not None

    where = {"all": "true", "run": "c.run = @which", "period": "ARRAY_CONTAINS(c.periods, @which)"}
    select = f"TOP {STEP_DOCUMENTS} VALUE c.id"
    ids = await container.query(partition, select, where[chore.kind], which=which)
    if chore.kind == "period":
        await container.link.each(lambda n: container.edit(Player(id=n, pk=partition), drop), ids)
    else:
        await container.link.each(delete, ids)
    return len(ids) == STEP_DOCUMENTS


async def walk(
    container: Container, partition: str, visit: Callable[[list[Player]], Awaitable[None]]
) -> None:
    """Every player's document, in order of id, so that none is missed for being changed."""
    after, where = "p", "c.id > @after AND c.id < 'q'"
    while found := await container.query(partition, f"TOP {PAGE} *", where, "c.id", after=after):
        await visit(parse(found, list[Player]))
        after = found[-1]["id"]


async def audit(catalog: Catalog, record: BoardRecord) -> Audit:
    head = await catalog.head(record)
    tags = set(head.live.tags.values())
    entries = wrong = 0

    async def visit(players: list[Player]) -> None:
        nonlocal entries, wrong
        entries += sum(len(tags & p.entries.keys()) for p in players if not p.banned)
        wrong += sum(map(_misindexed, players))

    await walk(catalog.container, record.incarnation, visit)
    problems = [f"{wrong:,} players are indexed differently from their entries"] if wrong else []
    if head.cache:
        tree = Ranks(catalog).tree(head)  # one that remembers no nodes
        try:
            start = 0
            while await tree.slice(start, start + 10_000):
                start += 10_000
        except MissingNode:
            problems.append("some computed ranks are missing")
    return Audit(entries, problems)


async def rebuild(catalog: Catalog, record: BoardRecord) -> None:
    async def visit(players: list[Player]) -> None:
        for player in filter(_misindexed, players):
            await catalog.container.edit(Player(id=player.id, pk=player.pk), _misindexed)

    def start_over(head: Head) -> None:
        catalog.drop_cache(head)
        catalog.fit_cache(head, record.settings)

    await catalog.edit(record, start_over)
    await walk(catalog.container, record.incarnation, visit)


def _misindexed(player: Player) -> bool:
    derived = copy.copy(player)
    derived.derive()
    return derived != player
