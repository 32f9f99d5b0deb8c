"""The asyncio `Link`. Calls made in one turn of the event loop are sent as one pipeline."""

import asyncio
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from ssl import SSLCertVerificationError
from typing import Any

from redis.asyncio.connection import Connection, SSLConnection
from redis.exceptions import ResponseError

from rankboard.stores.valkey.transport.link import FAULTS, PING, NotSent, ReplyLost, wait_command
from rankboard.stores.valkey.transport.url import Address, Target

# With several pipelines under way, the server works on one while Python reads another.
_CONNECTIONS = 4
# One timeout covers a whole pipeline, so limit the number of calls in each.
_CALLS_PER_PIPELINE = 256

_Call = tuple[Sequence[bytes], asyncio.Future[list[Any]]]

# Older versions of redis-py call this method `can_read_destructive`.
_can_read: Any = getattr(Connection, "can_read", None) or Connection.can_read_destructive


class _TLSConnection(SSLConnection):
    """A TLS connection that tries each name that the certificate may have, as in link.py."""

    def __init__(self, names: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._names = names

    async def _connect(self) -> Any:
        for name in self._names[:-1]:
            self._name = name
            with suppress(SSLCertVerificationError):
                return await super()._connect()  # type: ignore[no-untyped-call]
        self._name = self._names[-1]
        return await super()._connect()  # type: ignore[no-untyped-call]

    def _connection_arguments(self) -> Mapping[str, Any]:
        return {**super()._connection_arguments(), "server_hostname": self._name}


async def connect(target: Target, address: Address) -> Any:
    """Open a connection with no socket timeout, since that would cost a timer for every reply."""
    kind: Any = Connection
    if target.tls is not None:
        kind = partial(_TLSConnection, target.certificate_names(address[0]))
    connection = kind(socket_timeout=None, **target.connection_arguments(address))
    try:
        async with asyncio.timeout(target.timeout_seconds):
            await connection.send_packed_command(PING)
            with suppress(ResponseError):
                await connection.read_response()
    except BaseException:
        await connection.disconnect(nowait=True)
        raise
    return connection


class AsyncLink:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.generation = 0
        # Writes that wait for replicas get separate connections, so that they never delay reads.
        self._lanes: dict[tuple[Address, bool], _Lane] = {}

    async def exchange(self, address: Address, commands: list[bytes], writes: bool) -> list[Any]:
        wait = writes and self.target.replicas > 0
        lane = self._lanes.get((address, wait))
        if lane is None:
            lane = self._lanes[address, wait] = _Lane(self, address, wait)
        return await lane.queue(commands)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def close(self) -> None:
        while self._lanes:
            await self._lanes.popitem()[1].close()


class _Lane:
    """The calls that wait for one server, and the connections that carry them."""

    def __init__(self, link: AsyncLink, address: Address, wait: bool) -> None:
        self._link = link
        self._address = address
        self._wait = wait_command(link.target) if wait else b""
        self._loop = asyncio.get_running_loop()
        self._calls: deque[_Call] = deque()
        # Each connection is kept with the generation in which it was opened.
        self._idle: list[tuple[int, Any]] = []
        self._carriers: set[asyncio.Task[Any] | None] = set()

    def queue(self, commands: Sequence[bytes]) -> asyncio.Future[list[Any]]:
        if not self._calls and len(self._carriers) < _CONNECTIONS:
            self._carriers.add(self._loop.create_task(self._carry()))
        future: asyncio.Future[list[Any]] = self._loop.create_future()
        self._calls.append((commands, future))
        return future

    async def close(self) -> None:
        await asyncio.gather(*filter(None, self._carriers), return_exceptions=True)
        await self._drop_idle()

    async def _carry(self) -> None:
        try:
            while self._calls:
                count = min(len(self._calls), _CALLS_PER_PIPELINE)
                await self._send([self._calls.popleft() for _ in range(count)])
        finally:
            # A done callback would be too late: a call queued before it ran would never be sent.
            self._carriers.discard(asyncio.current_task())

    async def _send(self, calls: list[_Call]) -> None:
        connection, sent, generation = None, False, self._link.generation
        try:
            connection = await self._take_idle(generation)
            if connection is None:
                connection = await connect(self._link.target, self._address)
            elif await _can_read(connection):
                # A write on a connection that the server has closed would have an unknown outcome.
                # `_can_read` raises if the connection is closed, and a server sends data unasked
                # only when it is about to close one.
                raise ConnectionResetError("the server closed the connection")
            calls = [call for call in calls if not call[1].cancelled()]
            sent = True
            async with asyncio.timeout(self._link.target.timeout_seconds):
                await self._pipeline(connection, calls)
            self._idle.append((generation, connection))
        except BaseException as error:
            _fail(calls, ReplyLost if sent else NotSent, error)
            # Fail the queued calls too, since each would wait as long only to fail in the same way.
            _fail(self._calls, NotSent, error)
            self._calls.clear()
            if connection:
                self._idle.append((generation, connection))
            await self._drop_idle()
            if not isinstance(error, FAULTS):
                raise

    async def _pipeline(self, connection: Any, calls: list[_Call]) -> None:
        packed = [command for commands, _ in calls for command in commands]
        await connection.send_packed_command(b"".join([*packed, self._wait]), check_health=False)
        replies = []
        for _ in range(len(packed) + bool(self._wait)):
            try:
                replies.append(await connection.read_response())
            except ResponseError as refusal:
                replies.append(refusal)
        start, replicas = 0, replies[len(packed) :]
        for commands, future in calls:
            if not future.done():
                future.set_result(replies[start : start + len(commands)] + replicas)
            start += len(commands)

    async def _take_idle(self, generation: int) -> Any:
        while self._idle:
            opened_in, connection = self._idle.pop()
            if opened_in == generation:
                return connection
            await connection.disconnect(nowait=True)
        return None

    async def _drop_idle(self) -> None:
        while self._idle:
            await self._idle.pop()[1].disconnect(nowait=True)


def _fail(calls: Sequence[_Call], kind: type[Exception], cause: BaseException) -> None:
    for _, future in calls:
        if not future.done():
            failure = kind()
            failure.__cause__ = cause
            future.set_exception(failure)
