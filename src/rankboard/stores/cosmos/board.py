"""One board at one revision: its reads and its writes."""

from collections.abc import Sequence

from rankboard.model.errors import OutcomeUnknown, StoreUnavailable
from rankboard.model.segments import OVERALL
from rankboard.stores.contract import Amended, Amendment, Applied, Ranking, Receipt, Write
from rankboard.stores.cosmos import promises
from rankboard.stores.cosmos.layout import PlayerDocument
from rankboard.stores.cosmos.orders import Bucketed, Cached, Counted
from rankboard.stores.cosmos.transfer import CosmosTransfer
from rankboard.stores.cosmos.writes import Writer, find_parts, whole_receipt
from rankboard.stores.questions import Answer, Around, Lookup, Question, RankOf
from rankboard.stores.staging import amended


class CosmosBoard(CosmosTransfer):
    capabilities = promises.CAPABILITIES

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        """Chooses, for each question, among the three ways to rank."""
        card, settings = await self._catalog.card(self._record), self._record.settings
        live = Counted(self._catalog, card.live, settings, ranking)
        await live.meet([player for question in questions for player in _players(question)])
        if not ranking.exact and (cache := card.cache) and cache.as_of is not None:
            computed: list[tuple[Cached, Question]] = []
            for question in questions:
                # Buckets hold no entries, so a board that ranks by them lists from the leaves.
                ranks = isinstance(question, Lookup | Around | RankOf)
                kind = Bucketed if ranks and settings.rank_by == "buckets" else Cached
                order = kind(self._catalog, card.live, settings, ranking)
                await order.start(self._ranks.tree(card), cache, live.documents)
                computed.append((order, question))
            # A player whom the worker has yet to see is counted instead.
            if all([await order.knows(p) for order, asked in computed for p in _players(asked)]):
                return [await order.answer(question) for order, question in computed]
        return [await live.answer(question) for question in questions]

    async def periods(self) -> list[str]:
        return list((await self._state()).tags)

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        partition = (await self._state()).incarnation
        select, where = f"TOP {limit} VALUE c.ban", "c.ban > @after"
        found = await self._container.query(partition, select, where, "c.ban", after=after.hex())
        return [bytes.fromhex(player) for player in found]

    async def write(self, write: Write) -> list[Applied] | Receipt:
        return await Writer(self._catalog, self._record, write).write()

    async def receipt(self, key: bytes) -> Receipt | None:
        partition, now = (await self._state()).incarnation, self._catalog.clock()
        return whole_receipt(await find_parts(self._container, partition, key, now))

    async def amend(self, amendment: Amendment) -> Amended:
        catalog, board, who = self._catalog, await self._state(), amendment.player

        def apply(document: PlayerDocument) -> bool:
            before = document.unpack(board, amendment.periods)
            with catalog.stamping(board, catalog.clock(), [document]) as time:
                after = amended(amendment, before, time)
            if after != before:
                document.take(board, before, after)
                document.stamp = time.last_stamp
            return after != before

        changed, document = await catalog.edit_player(board, who, apply)
        if amendment.shown is None:
            return Amended(changed, None)
        order = Counted(catalog, board, self._record.settings, Ranking(amendment.shown, OVERALL))
        order.documents[who] = document
        try:
            return Amended(changed, next(iter((await Lookup([who]).answer(order)).rows), None))
        except StoreUnavailable as error:
            raise OutcomeUnknown(
                f"the change was made, but its rank is unknown: {error}"
            ) from error

    async def ban(self, player: bytes, banned: bool, first: Sequence[str]) -> bool:
        def mark(document: PlayerDocument) -> bool:
            was, document.banned = document.banned, banned
            return was != banned

        changed, _ = await self._catalog.edit_player(await self._state(), player, mark)
        return changed


def _players(question: Question) -> Sequence[bytes]:
    if isinstance(question, Around):
        return [question.player]
    return question.players if isinstance(question, Lookup) else ()
