"""The `Link` protocol, which exchanges commands and replies with a server, and its blocking form.

A link never sends anything twice. When it fails, it says whether the commands may have run.
"""

import os
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from ssl import SSLCertVerificationError
from typing import Any, Protocol

import hiredis
from redis.connection import Connection, SSLConnection
from redis.exceptions import RedisError, ResponseError

from rankboard.stores.valkey.transport.url import Address, Target

Argument = bytes | str | int
Command = tuple[Argument, ...]

pack_command: Callable[[Command], bytes] = hiredis.pack_command  # type: ignore[assignment]
# Each new connection sends PING first, so that a server that is still loading fails before a write.
PING = pack_command((b"PING",))
# The errors that a connection can raise. A malformed host name raises UnicodeError.
FAULTS = (RedisError, OSError, UnicodeError)


class NotSent(Exception):
    """The commands did not reach the server. The cause is the driver's error."""


class ReplyLost(Exception):
    """The commands may have run. The cause is the driver's error."""


class Link(Protocol):
    # Incrementing the generation retires every open connection: none carries another command.
    generation: int

    async def exchange(self, address: Address, commands: list[bytes], writes: bool) -> list[Any]:
        """Send packed commands, and return a reply or a `ResponseError` for each.

        If `writes` is true and the target has `replicas`, one more reply follows: the number of
        replicas that confirmed the writes.
        """

    async def sleep(self, seconds: float) -> None: ...

    async def close(self) -> None: ...


def wait_command(target: Target) -> bytes:
    # WAIT gets half the timeout, so that a shortage of replicas gives a reply and not a timeout.
    return pack_command((b"WAIT", target.replicas, round(target.timeout_seconds * 500)))


class _TLSConnection(SSLConnection):
    """A TLS connection that tries each name that the server's certificate may have.

    redis-py by itself accepts only the name of the host that it connects to.
    """

    def __init__(self, names: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self._names = names

    def _connect(self) -> Any:
        for name in self._names[:-1]:
            self._name = name
            with suppress(SSLCertVerificationError):
                return super()._connect()  # type: ignore[no-untyped-call]
        self._name = self._names[-1]
        return super()._connect()  # type: ignore[no-untyped-call]

    def _wrap_socket_with_ssl(self, sock: socket.socket) -> Any:
        dialled, self.host = self.host, self._name
        try:
            return super()._wrap_socket_with_ssl(sock)  # type: ignore[no-untyped-call]
        finally:
            self.host = dialled


class BlockingLink:
    """A `Link` that blocks. Each concurrent call has a connection, which is then kept for reuse."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._wait = wait_command(target)
        self.generation = 0
        # Each connection is kept with the generation in which it was opened.
        self._idle: defaultdict[Address, list[tuple[int, Any]]] = defaultdict(list)
        self._process = os.getpid()

    async def exchange(self, address: Address, commands: list[bytes], writes: bool) -> list[Any]:
        generation = self.generation
        try:
            connection = self._take(address, generation, writes)
        except FAULTS as error:
            self._drop(address)
            raise NotSent from error
        if writes and self._target.replicas:
            commands = [*commands, self._wait]
        replies = []
        try:
            connection.send_packed_command([b"".join(commands)], check_health=False)
            for _ in commands:
                try:
                    replies.append(connection.read_response())
                except ResponseError as refusal:
                    replies.append(refusal)
        except FAULTS as error:
            connection.disconnect()
            self._drop(address)
            raise ReplyLost from error
        self._idle[address].append((generation, connection))
        return replies

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251 - this link never suspends

    async def close(self) -> None:
        for address in list(self._idle):
            self._drop(address)

    def _take(self, address: Address, generation: int, writes: bool) -> Any:
        if self._process != os.getpid():
            # After a fork, the inherited sockets still belong to the parent, so do not use them.
            self._idle, self._process = defaultdict(list), os.getpid()
        while True:
            try:
                opened_in, connection = self._idle[address].pop()
            except IndexError:
                return self._connect(address)
            if opened_in == generation:
                break
            connection.disconnect()
        # Check first: a write on a connection that the server closed would have an unknown outcome.
        if writes and connection.can_read():
            raise ConnectionResetError("the server closed the connection")
        return connection

    def _connect(self, address: Address) -> Any:
        target = self._target
        kind: Any = Connection
        if target.tls is not None:
            kind = partial(_TLSConnection, target.certificate_names(address[0]))
        arguments = target.connection_arguments(address)
        connection = kind(socket_timeout=target.timeout_seconds, **arguments)
        connection.send_packed_command([PING])
        with suppress(ResponseError):  # a server that cannot save refuses PING, yet serves reads
            connection.read_response()
        return connection

    def _drop(self, address: Address) -> None:
        for _, connection in self._idle.pop(address, ()):
            connection.disconnect()
