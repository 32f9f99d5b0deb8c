"""Hearing of changes to boards, by sharded pub/sub on one connection for each server.

Pub/sub may lose messages, so each listener also goes round a loop: find the board's server,
subscribe, and only then call back. That one loop is the start, the recovery and the backstop.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rankboard.model.errors import StoreError
from rankboard.stores.valkey.async_link import connect
from rankboard.stores.valkey.catalog import ValkeyCatalog
from rankboard.stores.valkey.layout import root_key
from rankboard.stores.valkey.link import FAULTS, NotSent, pack_command
from rankboard.stores.valkey.url import Address, Target

BACKSTOP_SECONDS = 5.0
# The pace without a subscription, and for a plain sorted set, whose other writers publish nothing.
POLL_SECONDS = 0.4


class _Listener:
    def __init__(self, channel: bytes, changed: Callable[[], None]) -> None:
        self.channel = channel
        self.changed = changed
        self.subscriber: _Subscriber | None = None
        # Set when the server confirms the subscription, and when it is lost.
        self.stirred = asyncio.Event()
        self.subscribed = False


class _Subscriber:
    """One connection. It ends at its first fault, or when its last listener leaves."""

    def __init__(self, target: Target, address: Address) -> None:
        self._listeners: dict[bytes, set[_Listener]] = {}
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self.ended = False
        self.task = asyncio.create_task(self._run(target, address))

    def add(self, listener: _Listener) -> None:
        self._listeners.setdefault(listener.channel, set()).add(listener)
        # Even if it is subscribed already: the confirmation shows that the connection is alive.
        self._outbox.put_nowait(pack_command((b"SSUBSCRIBE", listener.channel)))

    def remove(self, listener: _Listener) -> None:
        others = self._listeners[listener.channel]
        others.remove(listener)
        if not others:
            del self._listeners[listener.channel]
            self._outbox.put_nowait(pack_command((b"SUNSUBSCRIBE", listener.channel)))
        if not self._listeners:
            self.end()

    def end(self) -> None:
        if not self.ended:
            self.ended = True
            self.task.cancel()
            for channel in self._listeners:
                self._stir(channel, subscribed=False)

    async def _run(self, target: Target, address: Address) -> None:
        connection = None
        try:
            connection = await connect(target, address)
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._send(connection))
                await self._receive(connection)
        except* FAULTS:
            pass
        finally:
            self.end()
            if connection:
                await connection.disconnect(nowait=True)

    async def _send(self, connection: Any) -> None:
        while True:
            await connection.send_packed_command(await self._outbox.get(), check_health=False)

    async def _receive(self, connection: Any) -> None:
        while True:
            kind, channel, _ = await connection.read_response(disconnect_on_error=False)
            if kind == b"smessage":
                for listener in tuple(self._listeners.get(channel, ())):
                    listener.changed()
            else:
                # A server unsubscribes us by itself when the channel's slot moves.
                self._stir(channel, subscribed=kind == b"ssubscribe")

    def _stir(self, channel: bytes, *, subscribed: bool) -> None:
        for listener in self._listeners.get(channel, ()):
            if not (subscribed and listener.subscribed):
                listener.subscribed = subscribed
                listener.stirred.set()


class Changes:
    def __init__(self, catalog: ValkeyCatalog) -> None:
        self._catalog = catalog
        # By server and the link's generation, so that listeners move when commands do.
        self._subscribers: dict[tuple[Address, int], _Subscriber] = {}

    async def close(self) -> None:
        subscribers = list(self._subscribers.values())
        for subscriber in subscribers:
            subscriber.end()
        for subscriber in subscribers:
            await asyncio.gather(subscriber.task, return_exceptions=True)

    async def listen(self, name: str, changed: Callable[[], None]) -> None:
        listener = _Listener(root_key(self._catalog.router.target.prefix, name), changed)
        try:
            while True:
                pace = POLL_SECONDS
                with suppress(StoreError, NotSent):
                    # This read also brings the router up to date on where the board lives.
                    record = await self._catalog.get(name)
                    await self._subscribe(listener)
                    if not (record and record.settings.sorted_set):
                        pace = BACKSTOP_SECONDS
                changed()
                if listener.subscribed:
                    await _stirring(listener, pace)
                else:
                    await asyncio.sleep(POLL_SECONDS)
        finally:
            if listener.subscriber:
                listener.subscriber.remove(listener)

    async def _subscribe(self, listener: _Listener) -> None:
        router = self._catalog.router
        target, address = router.target, await router.owner(router.slot(listener.channel))
        key = address, router.link.generation
        subscriber = self._subscribers.get(key)
        if subscriber is None or subscriber.ended:
            self._subscribers = {k: s for k, s in self._subscribers.items() if not s.task.done()}
            subscriber = self._subscribers[key] = _Subscriber(target, address)
        if listener.subscriber and listener.subscriber is not subscriber:
            listener.subscriber.remove(listener)
        listener.subscriber, listener.subscribed = subscriber, False
        subscriber.add(listener)
        await _stirring(listener, target.timeout_seconds)
        if not listener.stirred.is_set():
            subscriber.end()


async def _stirring(listener: _Listener, seconds: float) -> None:
    listener.stirred.clear()
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await listener.stirred.wait()
