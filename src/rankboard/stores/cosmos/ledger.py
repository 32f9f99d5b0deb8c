"""One board's ledger, with a document for each row."""

from collections.abc import Sequence
from functools import partial

from rankboard.model.ledger import Row, Swap
from rankboard.stores.cosmos import indexes
from rankboard.stores.cosmos.container import Collision, Container, parse
from rankboard.stores.cosmos.layout import Operation, PlayerDocument, RowDocument


class Ledger:
    def __init__(self, container: Container, partition: str) -> None:
        self._container = container
        self._partition = partition

    async def rows(self, after: bytes, before: bytes, limit: int) -> list[Row]:
        index, low = indexes.own(self._partition, "row"), indexes.after(after.hex())
        found = await self._container.span(index, "*", low, before.hex(), limit)
        return [(it.key, it.value) for it in parse(found, list[RowDocument])]

    async def documents(self, keys: Sequence[bytes]) -> list[RowDocument]:
        """With a blank for each that is missing."""
        return await self._container.fetch_each(
            [RowDocument.of(self._partition, it) for it in keys]
        )

    async def swap(self, swaps: Sequence[Swap]) -> bool:
        documents = await self.documents([it.key for it in swaps])
        for document, swap in zip(documents, swaps, strict=True):
            if document.value != swap.old:
                return False
            document.value = swap.new
        along: list[Operation] = [
            ("delete" if not it.value else "replace" if it.etag else "create", it)
            for it in documents[1:]
        ]
        try:
            await self._container.swap(documents[0], along)
        except Collision:
            return False
        return True

    async def drop(self, keys: Sequence[bytes]) -> None:
        await self._delete([RowDocument.of(self._partition, key).id for key in keys])

    async def drop_claims(self, player: PlayerDocument) -> None:
        where = f"{indexes.own(player.pk, 'claimant').path} = @who"
        await self._delete(
            await self._container.having(player.pk, "VALUE c.id", where, who=player.id)
        )

    async def _delete(self, ids: Sequence[str]) -> None:
        await self._container.link.each(partial(self._container.delete, self._partition), ids)
