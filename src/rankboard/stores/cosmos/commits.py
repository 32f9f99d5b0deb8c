"""Commits: fetch, let the library work out the changes, and store them, retrying on a conflict."""

from rankboard.model.stored import rows
from rankboard.stores.cosmos.batches import Batch
from rankboard.stores.cosmos.catalog import CosmosCatalog
from rankboard.stores.cosmos.container import Collision
from rankboard.stores.cosmos.fetching import Fetcher, has_document, split_record_key
from rankboard.stores.cosmos.jobs import CosmosJobs, queued_around
from rankboard.stores.cosmos.layout import BoardState, Card, PlayerDocument
from rankboard.stores.messages import BoardRecord, Changes, Commit, Fetched
from rankboard.stores.staging import require_on_time


class Committer:
    def __init__(self, catalog: CosmosCatalog, record: BoardRecord, commit: Commit) -> None:
        self._catalog = catalog
        self._container = catalog.container
        self._record = record
        self._commit = commit
        # A log record is guarded by the ETag of its player's document, so include those players.
        wanted = commit.wanted
        owners = [split_record_key(key)[0] for key in wanted.keys if key.startswith(rows.LOG)]
        self._players = list(dict.fromkeys([*wanted.players, *owners]))

    async def commit(self) -> None:
        first = PlayerDocument.blank(self._record.incarnation, next(iter(self._players), b""))
        async with self._container.turn(first):
            await self._container.insist(self._try)

    async def _try(self) -> None:
        catalog, commit = self._catalog, self._commit
        board = (await catalog.card(self._record)).live
        fetcher = Fetcher(catalog, board)
        await fetcher.load_players(self._players)
        found = await fetcher.fetch(commit.wanted)
        with catalog.stamping(board, catalog.clock(), fetcher.players.values()) as time:
            require_on_time(commit, time.now)
            changes = commit.change(found, time)

        # A job is stored with the card only if the card changes, and discarding periods that are
        # already gone does not change it.
        in_card = changes.record or not board.tags.keys().isdisjoint(changes.discarded)
        if changes.players or not all(map(rows.is_index, changes.rows)):
            await self._take_players(fetcher, found, changes, time.last_stamp)
            async with queued_around(catalog, None if in_card else changes.job):
                await Batch(catalog, fetcher).store(
                    self._players, changes.rows, self._read(changes)
                )
        else:
            await self._require_same_logs(fetcher)
            if changes.job and not in_card:
                await CosmosJobs(self._container).put(changes.job)
        if in_card:
            await self._change_card(board, changes)

    async def _take_players(
        self, fetcher: Fetcher, found: Fetched, changes: Changes, stamp: int
    ) -> None:
        periods = (period for player in changes.players.values() for period in player.entries)
        board = await self._catalog.tagging(self._record, fetcher.board, periods)
        for who, after in changes.players.items():
            document = fetcher.players[who]
            document.take(board, found.players[who], after)
            document.stamp = stamp
            self._catalog.touch(board, who, document)

    def _read(self, changes: Changes) -> list[bytes]:
        """Return the keys of the rows, except log records, that were read but not changed."""
        keys = filter(has_document, dict.fromkeys(self._commit.wanted.keys))
        return [key for key in keys if key not in changes.rows and not key.startswith(rows.LOG)]

    async def _require_same_logs(self, fetcher: Fetcher) -> None:
        """Raise `Collision` if a log that was read has been edited since its player was read.

        A commit that writes nothing has no ETag check to show that the records match the entries.
        """
        if any(key.startswith(rows.LOG) for key in fetcher.documents):
            before = list(fetcher.players.values())
            now = await self._container.fetch_each(before)
            if [it.log_edits for it in now] != [it.log_edits for it in before]:
                raise Collision("a log changed while it was being read")

    async def _change_card(self, board: BoardState, changes: Changes) -> None:
        catalog = self._catalog
        version = await catalog.version(board) if changes.record else 0

        def change(card: Card) -> None:
            catalog.discard(card, changes.discarded)
            if changes.record:
                catalog.revise(card, changes.record, version, self._commit.until)

        await catalog.edit(self._record, change, changes.job)
