"""Choosing, for each question, among the three ways to rank."""

from collections.abc import Sequence

from rankboard.model.keys import END
from rankboard.stores.contract import BoardRecord, Ranking
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.orders import Bucketed, Cached, Counted
from rankboard.stores.cosmos.worker import Ranks, prefix_of
from rankboard.stores.questions import Answer, Around, Count, Lookup, Question, RankOf


async def read(
    catalog: CosmosCatalog,
    worker: Ranks,
    record: BoardRecord,
    ranking: Ranking,
    asked: Sequence[Question],
) -> list[Answer]:
    card = await catalog.card(record)
    live = Counted(catalog, card.live, record.settings, ranking)
    players = [player for question in asked for player in _players(question)]
    await live.meet(players)
    orders: list[Counted] = [live] * len(asked)
    if not ranking.exact and (cache := card.cache) and cache.as_of is not None:
        computed: list[Cached] = []
        for question in asked:
            # Buckets hold no entries, so a board that ranks by them lists from the leaves.
            ranks = record.settings.rank_by == "buckets" and isinstance(
                question, Lookup | Around | RankOf
            )
            order = (Bucketed if ranks else Cached)(catalog, card.live, record.settings, ranking)
            order.documents = live.documents
            await order.start(worker.tree(card), prefix_of(live.name), cache.as_of, cache.moved)
            computed.append(order)
        # A player whom the worker has yet to see is counted instead.
        if all(
            [await o.knows(p) for o, q in zip(computed, asked, strict=True) for p in _players(q)]
        ):
            orders = list(computed)
    return [await answer(*pair) for pair in zip(orders, asked, strict=True)]


async def answer(order: Counted, question: Question) -> Answer:
    order.total = await order.count(END)
    if isinstance(question, Count):
        await order.prepare(question.bounds)
    found = await question.answer(order)
    found.as_of, found.ranges = order.as_of, order.ranges
    return found


def _players(question: Question) -> Sequence[bytes]:
    if isinstance(question, Around):
        return [question.player]
    return question.players if isinstance(question, Lookup) else ()
