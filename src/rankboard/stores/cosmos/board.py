"""One board at one revision: its reads and its writes."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from rankboard.model.errors import OutcomeUnknown, StoreUnavailable
from rankboard.model.ledger import Row, Swap
from rankboard.model.log import Record
from rankboard.model.players import HERE, Player
from rankboard.model.review import Queue
from rankboard.model.segments import OVERALL
from rankboard.stores.contract import (
    LOG_PAGE,
    Amended,
    Amendment,
    Applied,
    BoardChanged,
    Capabilities,
    Filed,
    Job,
    Ranking,
    Receipt,
    Write,
)
from rankboard.stores.cosmos import indexes, promises
from rankboard.stores.cosmos.catalog import require_tags
from rankboard.stores.cosmos.container import Collision
from rankboard.stores.cosmos.jobs import ERASURE, CosmosJobs
from rankboard.stores.cosmos.layout import BoardState, Card, PlayerDocument
from rankboard.stores.cosmos.ledger import Ledger
from rankboard.stores.cosmos.orders import Bucketed, Cached, Counted, fetch_players
from rankboard.stores.cosmos.transfer import CosmosTransfer
from rankboard.stores.cosmos.writes import Writer, find_parts, whole_receipt
from rankboard.stores.questions import Answer, Around, Lookup, Question, RankOf
from rankboard.stores.staging import amended


class CosmosBoard(CosmosTransfer):
    @cached_property
    def capabilities(self) -> Capabilities:
        return replace(promises.CAPABILITIES, log_lag=self._catalog.settle)

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        """Chooses, for each question, among the three ways to rank."""
        card, settings = await self._catalog.card(self._record), self._record.settings
        live = Counted(self._catalog, card.live, settings, ranking)
        await live.meet([player for question in questions for player in _players(question)])
        if not ranking.exact and (cache := card.cache) and cache.as_of is not None:
            # Even beside ranks that must be counted, since each would scan the whole board.
            live.tally = cache if cache.is_tallied else None
            computed: list[tuple[Cached, Question]] = []
            for question in questions:
                # Buckets hold no entries, so a board that ranks by them lists from the leaves.
                ranks = isinstance(question, Lookup | Around | RankOf)
                kind = Bucketed if ranks and settings.rank_by == "buckets" else Cached
                order = kind(self._catalog, card.live, settings, ranking)
                await order.start(self._ranks.tree(card), cache, live)
                computed.append((order, question))
            # A player whom the worker has yet to see is counted instead.
            if all([await order.knows(p) for order, asked in computed for p in _players(asked)]):
                return [await order.answer(question) for order, question in computed]
        return [await live.answer(question) for question in questions]

    async def periods(self) -> list[str]:
        return list((await self._state()).tags)

    async def members(self, players: Sequence[bytes]) -> list[Player]:
        board = await self._state()
        found = await fetch_players(self._container, board.incarnation, players)
        return [Player(it.joined, it.bans, it.profile) for it in found]

    async def names(self, after: bytes, before: bytes, limit: int) -> Filed:
        board = await self._state()
        index, low = indexes.own(board.incarnation, "name"), indexes.after(after.hex())
        found = await self._container.span(index, f"VALUE {index.path}", low, before.hex(), limit)
        return Filed(list(map(bytes.fromhex, found)), board.unfiled is None)

    async def bans(self, after: bytes, limit: int) -> list[bytes]:
        index, low = (await self._state()).index("ban"), indexes.after(after.hex())
        found = await self._container.span(index, f"VALUE {index.path}", low, indexes.LAST, limit)
        return list(map(bytes.fromhex, found))

    async def log(
        self, player: bytes, after: bytes, limit: int, *, backwards: bool = False
    ) -> list[Record]:
        blank = PlayerDocument.blank((await self._state()).incarnation, player)
        return await self._logs.read(await self._container.fetch(blank), after, limit, backwards)

    async def records(self, after: bytes, limit: int, queue: Queue | None = None) -> list[Record]:
        await self._state()
        return await self._logs.following(after, limit, queue)

    async def awaits_review(self, period: str) -> bool:
        await self._state()
        return await self._logs.count_pending(period, 1) > 0

    async def _ledger(self) -> Ledger:
        return Ledger(self._container, (await self._state()).incarnation)

    async def rows(self, after: bytes, before: bytes, limit: int) -> list[Row]:
        return await (await self._ledger()).rows(after, before, limit)

    async def values(self, keys: Sequence[bytes]) -> list[bytes]:
        return [it.value for it in await (await self._ledger()).documents(keys)]

    async def swap(self, swaps: Sequence[Swap]) -> bool:
        return await (await self._ledger()).swap(swaps)

    async def drop(self, keys: Sequence[bytes]) -> None:
        await (await self._ledger()).drop(keys)

    async def write(self, write: Write) -> list[Applied] | Receipt:
        return await Writer(self._catalog, self._record, write).write()

    async def receipt(self, key: bytes) -> Receipt | None:
        partition, now = (await self._state()).incarnation, self._catalog.clock()
        return whole_receipt(await find_parts(self._container, partition, key, now))

    async def amend(self, amendment: Amendment) -> Amended:
        catalog, container, who = self._catalog, self._container, amendment.player
        blank = PlayerDocument.blank(self._record.incarnation, who)
        async with container.turn(blank):
            changed, board, document = await container.insist(lambda: self._try(amendment))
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

    async def _try(self, amendment: Amendment) -> tuple[bool, BoardState, PlayerDocument]:
        """Whether it changed anything, and the board and the player as it left them."""
        catalog, container, board = self._catalog, self._container, await self._state()
        blank = PlayerDocument.blank(board.incarnation, amendment.player)
        document = await container.fetch(blank)
        require_tags(board, [document])
        before = document.unpack(board, amendment.periods)
        if reads_log := amendment.log_after is not None and document.log_ends:
            page = await self._logs.read(document, amendment.log_after, LOG_PAGE)
            before.log = {record.key: record for record in page}
        with catalog.stamping(board, catalog.clock(), [document]) as time:
            after = amended(amendment, before, time)
        if after != before:
            board = await catalog.tagging(self._record, board, after.entries)
            operations = document.take(board, before, after)
            document.stamp = time.last_stamp
            catalog.touch(board, amendment.player, document)
            await container.swap(document, operations)
        # With no write, no ETag vouches that the page and the entries belong together.
        elif reads_log and (await container.fetch(blank)).log_edits != document.log_edits:
            raise Collision("the log changed while it was being read")
        return after != before, board, document

    async def ban(self, player: bytes, kind: int, banned: bool, first: Sequence[str]) -> int:
        before = 0

        def mark(document: PlayerDocument) -> bool:
            nonlocal before
            before = document.bans
            setattr(document, "banned" if kind == HERE else "banned_everywhere", banned)
            return document.bans != before

        await self._catalog.edit_player(await self._state(), player, mark)
        return before

    async def erase(self, player: bytes) -> bool:
        def empty(document: PlayerDocument) -> bool:
            was = document.joined
            document.erase()
            return was

        catalog, jobs = self._catalog, CosmosJobs(self._catalog)
        card = await self._container.fetch(Card.blank(self._record.name))
        if not card.board or card.board.incarnation != self._record.incarnation:
            raise BoardChanged
        held, document = await catalog.edit_player(
            card.live, player, lambda it: not it.log_ends and empty(it)
        )
        job = Job(ERASURE, card.name, document.pk, document.id.encode())
        if document.log_ends:
            # The job comes first, so that a crash leaves no record behind. It deletes only what
            # the player's document has disowned, and so does no harm if that never happens.
            await jobs.lease(job, catalog.settle)
            held, document = await catalog.edit_player(card.live, player, empty)
        if document.erased:
            await jobs.lease(job, 0)
        await Ledger(self._container, document.pk).drop_claims(document)
        if card.cache:  # computed ranks hold the id too
            await self._ranks.catch_up(card.name)
        return held


def _players(question: Question) -> Sequence[bytes]:
    if isinstance(question, Around):
        return [question.player]
    return question.players if isinstance(question, Lookup) else ()
