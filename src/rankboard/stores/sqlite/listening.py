"""Noticing commits, whichever process made them. One poll serves every watched board."""

import asyncio
from collections.abc import Callable

from rankboard.model.errors import StoreError
from rankboard.stores.sqlite import catalog
from rankboard.stores.sqlite.database import Database
from rankboard.stores.sqlite.snapshot import Snapshot

_POLL_SECONDS = 0.02


class Listeners:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._listeners: dict[str, list[Callable[[], None]]] = {}
        self._versions: dict[str, object] = {}
        self._commit: object = None
        self._poller: asyncio.Task[None] | None = None

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        listeners = self._listeners.setdefault(name, [])
        listeners.append(changed)
        # Forget the board's version, so that the next poll calls its listeners whatever it finds.
        self._versions.pop(name, None)
        self._commit = None
        self._poller = self._poller or asyncio.create_task(self._poll())
        try:
            await asyncio.Future()
        finally:
            listeners.remove(changed)
            if not listeners:
                del self._listeners[name]
                self._versions.pop(name, None)
            if not self._listeners:
                self._poller.cancel()
                self._poller = None

    async def _poll(self) -> None:
        while True:
            try:
                changed = self._db.read(self._changed_boards)
            except StoreError:
                changed, self._commit = [], None
            for name in changed:
                for callback in self._listeners[name]:
                    callback()
            await asyncio.sleep(_POLL_SECONDS)

    def _changed_boards(self, txn: Snapshot) -> list[str]:
        commit = txn, txn.version
        if commit == self._commit:
            return []
        stored = catalog.versions(txn, list(self._listeners))
        known, self._versions = self._versions, {name: stored.get(name) for name in self._listeners}
        self._commit = commit
        return [name for name, now in self._versions.items() if known.get(name, ()) != now]
