"""Fetching players and rows, and keeping their documents for a write that follows."""

from collections.abc import Collection, Iterable, Sequence

from rankboard.model.errors import Unsupported
from rankboard.model.stored import rows
from rankboard.model.stored.rows import Row, Span
from rankboard.stores.cosmos import receipts
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Collision
from rankboard.stores.cosmos.layout import BoardState, LogDocument, PlayerDocument, RowDocument
from rankboard.stores.cosmos.spans import Spans, player_of
from rankboard.stores.messages import Fetched, Wanted


def split_record_key(key: bytes) -> tuple[bytes, bytes]:
    """Split the key of a log's row into the player's id and the attempt's key."""
    player, _, attempt = key.removeprefix(rows.LOG).rpartition(rows.SEPARATOR)
    return player, bytes.fromhex(attempt.decode())


class Fetcher:
    """Reads and caches a board's documents. A missing one is cached as a blank, with no ETag."""

    def __init__(self, catalog: CosmosCatalog, board: BoardState) -> None:
        self._catalog = catalog
        self._container = catalog.container
        self._partition = board.incarnation
        self._spans = Spans(catalog.container, board.incarnation)
        self.board = board
        self.players: dict[bytes, PlayerDocument] = {}
        # The row and log documents that have been read, by the key of their row.
        self.documents: dict[bytes, RowDocument | LogDocument] = {}

    async def fetch(self, wanted: Wanted) -> Fetched:
        """Fetch what is wanted, players first, so that their ETags also guard their logs."""
        await self.load_players(wanted.players)
        # Every infrequent write asks for a log's first and last records. Read those by key, after
        # the other spans, whose results often include them already.
        ends = {span: key for span in wanted.spans if (key := self._end_of_log(span))}
        spans = {span: await self.rows_in(span) for span in wanted.spans if span not in ends}
        values = await self._values([*wanted.keys, *ends.values()])
        for span, key in ends.items():
            spans[span] = [(key, values[key])] if key in values else await self.rows_in(span)
        players, tags = self.players, self.board.tags
        return Fetched(
            {who: players[who].unpack(self.board, it) for who, it in wanted.players.items()},
            {key: values[key] for key in wanted.keys if key in values},
            [spans[span] for span in wanted.spans],
            {
                who: [period for period, tag in tags.items() if tag in players[who].entries]
                for who in (wanted.players if wanted.lists_periods else ())
            },
        )

    async def load_players(self, players: Iterable[bytes]) -> None:
        new = [who for who in dict.fromkeys(players) if who not in self.players]
        blanks = [PlayerDocument.blank(self._partition, who) for who in new]
        found = await self._container.fetch_each(blanks)
        # An entry in a period that is newer than `board` would go unseen, and be overwritten.
        if not self.board.knows(found):
            raise Collision("the board has gained a period since it was read")
        self.players.update(zip(new, found, strict=True))

    async def load_documents(self, keys: Iterable[bytes]) -> None:
        """Read and cache the documents of these rows. Index rows and receipts have none."""
        new = [key for key in dict.fromkeys(keys) if key not in self.documents]
        found = await self._container.fetch_each(list(map(self._blank, new)))
        for key, document in zip(new, found, strict=True):
            # A log document's id does not include the player, so it may be another player's.
            is_other = document.etag and document.row[0] != key
            self.documents[key] = self._blank(key) if is_other else document

    async def rows_in(self, span: Span) -> list[Row]:
        if not span.limit:
            return []
        if rows.is_index(span.after):
            return await self._spans.index(span)
        if span.after.startswith(rows.RECEIPTS):
            raise Unsupported("on Cosmos DB, receipts are read by their keys")
        is_log = span.after.startswith(rows.LOG)
        documents: Sequence[RowDocument | LogDocument]
        documents = await self._log(span) if is_log else await self._spans.rows(span)
        found = []
        for document in documents:
            found.append(row := document.row)
            self.documents.setdefault(row[0], document)
        return found

    async def _log(self, span: Span) -> list[LogDocument]:
        """Read a span of a log, without records added since the player's document was read."""
        if not (player := self.players.get(who := player_of(span))):
            return await self._spans.log(span)
        if not player.log_ends:
            return []
        past_last = rows.record_key(who, player.log_ends[1] + b"\0")
        return await self._spans.log(span._replace(before=min(span.before, past_last)))

    def _end_of_log(self, span: Span) -> bytes | None:
        """If the span asks for only a log's first or last row, return its key from `log_ends`."""
        for who, player in self.players.items():
            if player.log_ends and span[:3] == rows.under(rows.log_of(who), 1)[:3]:
                return rows.record_key(who, player.log_ends[span.backwards])
        return None

    async def _values(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        await self.load_documents(filter(has_document, keys))
        found: dict[bytes, bytes] = {}
        for key in keys:
            if key.startswith(rows.RECEIPTS):
                digest, now = key[1:].decode(), self._catalog.clock()
                parts = await receipts.find(self._container, self._partition, digest, now)
                found.update(receipts.row_of(parts))
            elif rows.is_index(key):
                raise Unsupported("on Cosmos DB, an index is read by spans")
            elif self.documents[key].etag:
                found[key] = self.documents[key].row[1]
        return found

    def _blank(self, key: bytes) -> RowDocument | LogDocument:
        if key.startswith(rows.LOG):
            return LogDocument(id=LogDocument.id_of(split_record_key(key)[1]), pk=self._partition)
        return RowDocument.of(self._partition, key)


def has_document(key: bytes) -> bool:
    return not (rows.is_index(key) or key.startswith(rows.RECEIPTS))
