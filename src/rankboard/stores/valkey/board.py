"""One of rankboard's own boards, as the contract's `StoredBoard`."""

import random
from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from rankboard.model import segments
from rankboard.model.errors import OutcomeUnknown, StoreUnavailable
from rankboard.model.instants import system_clock
from rankboard.model.teams import totals_of
from rankboard.model.transfer import Contents
from rankboard.stores.contract import (
    Amended,
    Amendment,
    Applied,
    BoardChanged,
    BoardRecord,
    Capabilities,
    Ranking,
    Receipt,
    Uncounted,
    Write,
)
from rankboard.stores.questions import Answer, Question
from rankboard.stores.valkey import (
    amend,
    audit,
    competing,
    ledger,
    logs,
    members,
    moderation,
    reads,
    transfer,
    writes,
)
from rankboard.stores.valkey.catalog import ValkeyCatalog, install, job_on
from rankboard.stores.valkey.layout import BoardKeys, is_of
from rankboard.stores.valkey.records import unpack_receipt
from rankboard.stores.valkey.scripts import BOARD, READ, TEAM_READ

# Enough to get between the scores of a player who never stops sending them.
_SWAP_TRIES = 300


class ValkeyBoard(BoardKeys):
    def __init__(self, catalog: ValkeyCatalog, record: BoardRecord) -> None:
        super().__init__(catalog.router, catalog.clock, record)
        self._catalog = catalog
        if record.settings.teams:
            # The same keys, with the shape of the teams' ranking.
            ranked = replace(record, settings=totals_of(record.settings).settings)
            self._of_teams = catalog.keys_of(ranked)

    # Each of these takes the board first, so it serves as a method.
    dump = transfer.dump
    audit = audit.audit
    log = logs.of_player
    records = logs.of_all
    awaits_review = logs.awaits_review
    rows = ledger.rows
    values = ledger.values
    swap = ledger.swap
    drop = ledger.drop
    names = members.names
    file_names = members.file_names
    members = members.members
    seated = competing.seated
    count_teams = competing.count_teams
    _try_amending = amend.attempt

    @cached_property
    def capabilities(self) -> Capabilities:
        return Capabilities(estimates_members=self.approximate)

    async def read(self, ranking: Ranking, *questions: Question) -> list[Answer]:
        board, script = (
            (self._of_teams, TEAM_READ) if ranking.scope == segments.TEAMS else (self, READ)
        )
        reply = await self.router.evaluate(script, *reads.call(board, ranking, questions), "read")
        if not reply:
            raise BoardChanged if reply is None else Uncounted
        return reads.answers(board, len(questions), reply)

    async def write(self, write: Write) -> list[Applied] | Receipt:
        needed: set[str] = set()
        while (reply := await writes.send(self, write, needed))[0] in (b"needs", b"erasing"):
            if reply[0] == b"needs":
                needed.update(period.decode() for period in reply[1:])
                continue
            try:
                await moderation.finish_erasure(self, write.changes[reply[1]].player)
            except OutcomeUnknown as unknown:
                raise StoreUnavailable(f"nothing was written, because {unknown}") from None
        if reply[0] == b"receipt":
            return unpack_receipt(reply[1])
        if reply[0] == b"applied" and reply[1]:
            now = (self.clock or system_clock)()
            await self._catalog.expect_expiry(self, now + writes.RECEIPT_LIFE)
        return writes.applied(self, write, reply)

    async def receipt(self, key: bytes) -> Receipt | None:
        (stored,) = await self.run(BOARD, "receipt", [self.receipts, self.expiries], [key])
        return unpack_receipt(stored) if stored else None

    async def amend(self, amendment: Amendment) -> Amended:
        for tries in range(_SWAP_TRIES):
            if done := await self._try_amending(amendment):
                return done
            await self.router.link.sleep(random.random() * min(0.0002 * tries, 0.01))
        raise StoreUnavailable(f"others changed the player {_SWAP_TRIES} times in a row; try again")

    async def ban(self, player: bytes, kind: int, banned: bool, first: Sequence[str]) -> int:
        async with self._catalog.leased(job_on(self, "ban", player)):
            return await moderation.ban(self, player, kind, banned, first)

    async def erase(self, player: bytes) -> bool:
        job = job_on(self, "erase", player)
        async with self._catalog.leased(job):
            return await moderation.erase(self.at_any_revision(), player, job.token)

    async def load(
        self, due: int | None, contents: Contents, replacing: tuple[BoardRecord, int] | None
    ) -> str:
        catalog, job = self._catalog, job_on(self)
        async with catalog.leased(job, transfer.LEASE):
            try:
                counters = await transfer.Draft(catalog, self, job).fill(contents)
                if replacing:
                    old = catalog.keys_of(replacing[0])
                    async with catalog.leased(job_on(old)):
                        guard, _ = await install(self, due, counters, (old.guard, replacing[1]))
                else:
                    guard, _ = await install(self, due, counters)
            except BoardChanged:  # the draft has been purged
                raise StoreUnavailable("the load stalled, and was given up; run it again") from None
            if not is_of(guard, self.incarnation):
                raise BoardChanged
        return self.incarnation
