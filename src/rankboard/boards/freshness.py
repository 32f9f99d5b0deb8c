"""Keeping ranks that are computed ahead up to date. Only Cosmos DB has any."""

import asyncio
import logging
import random
import time
from typing import TYPE_CHECKING

from rankboard.boards import upkeep
from rankboard.boards.session import Session
from rankboard.model.errors import RankboardError
from rankboard.model.instants import SECOND
from rankboard.stores.contract import Precomputing

if TYPE_CHECKING:
    from rankboard.boards.collection import AsyncBoards

EVERY_SECONDS = 30


async def refresh(session: Session, unless_since: int | None) -> int:
    if not isinstance(session.store, Precomputing):
        return 0
    try:
        return await session.store.refresh(unless_since)
    finally:
        await upkeep.tidy_fully(session)


async def keep_ranks_fresh(boards: "AsyncBoards", every_seconds: float = EVERY_SECONDS) -> None:
    """Until cancelled. Several may run at once: each skips what another has just done."""
    session = boards._session
    while isinstance(session.store, Precomputing):
        started = time.monotonic()
        try:
            await refresh(session, session.clock() - round(every_seconds * SECOND / 2))
        except Exception as error:
            log, traced = logging.getLogger("rankboard"), not isinstance(error, RankboardError)
            log.warning("ranks were not refreshed: %s", error, exc_info=traced)
        # Unevenly, so that workers which started together drift apart.
        await asyncio.sleep(started + every_seconds * random.uniform(0.8, 1) - time.monotonic())
