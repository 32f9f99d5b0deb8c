"""Reading a board's ledger, changing it by compare-and-set, copying it and checking it."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar, cast

from rankboard.boards.session import TRIES
from rankboard.boards.state import State
from rankboard.model import ledger, limits
from rankboard.model.errors import StoreUnavailable
from rankboard.model.instants import DAY, FOREVER
from rankboard.model.ledger import Notice, Progress, Row, Seal, Swap, Value
from rankboard.model.transfer import Sink

T = TypeVar("T")
V = TypeVar("V", bound=Value)

_PAGE = 500


class Draft:
    """Rows to alter in memory. Those that then differ are stored together, or none is."""

    def __init__(self, state: State) -> None:
        self.state = state
        # Each row's stored bytes, what they packed to when read, and its value now.
        self._rows: dict[bytes, tuple[bytes, bytes, Value]] = {}

    async def get(self, key: bytes, kind: type[V]) -> V:
        if key not in self._rows:
            (stored,) = await self.state.board.values([key])
            value = kind.of(stored)
            self._rows[key] = stored, value.pack(), value
        return cast(V, self._rows[key][2])

    def progress(self) -> Awaitable[Progress]:
        return self.get(ledger.PROGRESS, Progress)

    def add(self, key: bytes, value: Value) -> None:
        self._rows[key] = b"", b"", value

    def swaps(self) -> list[Swap]:
        return [
            Swap(key, stored, new)
            for key, (stored, old, value) in self._rows.items()
            if (new := value.pack()) != old
        ]


async def revise(state: State, change: Callable[[Draft], Awaitable[T]]) -> T:
    """Store what `change` does to a draft, starting again whenever someone else gets in first."""
    for _ in range(TRIES):
        result = await change(draft := Draft(state))
        if not (swaps := draft.swaps()) or await state.board.swap(swaps):
            return result
        await state.pause()
    raise StoreUnavailable(f"others changed the board's events {TRIES} times in a row; try again")


def expiry(state: State) -> int:
    """Notices with stamps up to this have had their time."""
    return state.clock() - limits.EVENT_DAYS * DAY


async def notices(state: State, after: int, limit: int) -> list[Notice]:
    """Those with a later stamp, expired or not."""
    rows = await state.board.rows(ledger.notice_key(after), ledger.beyond(ledger.NOTICES), limit)
    return [Notice.of(value) for _, value in rows]


async def pages(state: State, prefix: bytes, before: bytes = b"") -> AsyncIterator[list[Row]]:
    after, before = prefix, before or ledger.beyond(prefix)
    while rows := await state.board.rows(after, before, _PAGE):
        yield rows
        after = rows[-1][0] if len(rows) == _PAGE else before
        await state.pause()


async def dump(state: State, sink: Sink) -> None:
    """The notices as of one moment. Claims and cut-offs may be later, and a claim has its seal."""
    progress = await Draft(state).progress()
    if progress != Progress():
        sink.ledger([(ledger.PROGRESS, progress.pack())])
    async for rows in pages(state, ledger.NOTICES, ledger.notice_key(progress.last + 1)):
        sink.ledger(rows)
    async for rows in pages(state, ledger.CLAIMS):
        sink.ledger(rows)
    async for rows in pages(state, ledger.SEALS):
        seals = {key: Seal.of(value) for key, value in rows}
        for seal in seals.values():
            if seal.notice > progress.last:  # so the copy will announce it, under the same id
                seal.announced, seal.notice = None, -FOREVER
        sink.ledger([(key, seal.pack()) for key, seal in seals.items()])


async def audit(state: State) -> list[str]:
    """Claims are read before the seals that they need, and notices before their progress."""
    unreadable, newest = 0, -FOREVER
    claimed, sealed = set[str](), set[str]()
    async for rows in pages(state, ledger.CLAIMS, ledger.beyond(ledger.SEALS)):
        for key, stored in rows:
            try:
                value = ledger.unpack((key, stored))
            except (ValueError, LookupError):
                unreadable += 1
                continue
            if isinstance(value, ledger.Claim):
                claimed.add(ledger.period_of(key))
            elif isinstance(value, Seal) and value.fixed is not None:
                sealed.add(ledger.period_of(key))
            elif isinstance(value, Notice):
                newest = value.stamp
    if unreadable:
        return [f"{unreadable:,} events, cut-offs or claims cannot be read"]
    kept = (it for it in sorted(claimed - sealed) if state.schedule.kept(state.schedule.parse(it)))
    problems = [f"{period} has claims but no cut-offs" for period in kept]
    if newest > (await Draft(state).progress()).last:
        problems.append("it has events that will never be delivered")
    return problems
