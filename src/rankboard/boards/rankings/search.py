"""Finding players by name."""

from typing import Annotated

from msgspec.structs import replace

from rankboard.boards.core.access import Access, Caller
from rankboard.boards.core.request import Cursor, Route
from rankboard.boards.core.state import State
from rankboard.boards.rankings.reader import RankingRead, Reading
from rankboard.model import limits
from rankboard.model.errors import InvalidInput
from rankboard.model.input import cursors, fields, names, text
from rankboard.model.shapes import Entry, Matches
from rankboard.model.stored import rows
from rankboard.stores.questions import Lookup

# A search first reads about a page of names from the index, since most are usually ranked. If too
# few are, each later read takes this many names.
_NAMES_PER_LOOK = 200


def wanted(value: object, field: str) -> str:
    if not (given := text.utf8(value, field, limits.NAME_BYTES)):
        raise InvalidInput("must not be empty", field)
    return given


_TEXT = fields.words("The start of a name, or a whole id.", limits.NAME_BYTES)
_TEXT = replace(_TEXT, schema=_TEXT.schema | {"minLength": 1}, read=wanted)


@Route("GET", "search", Access.SCORES)
class Search(RankingRead[Matches]):
    """Find entries by the start of their name. Case, accents and outer spaces do not matter."""

    q: Annotated[str, _TEXT]
    size: Annotated[int, fields.whole("How many on a page.", 1, limits.SEARCH_SIZE)] = 20
    cursor: Cursor = None

    async def on(self, state: State, caller: Caller) -> Matches:
        reading, owner = Reading(self, state, caller), state.record.incarnation + self.q
        start, ids, prefix = names.fold(self.q), {self.q, self.q.strip()}, names.key_of(self.q)
        after, first = prefix, list[Entry]()
        if self.cursor is None:
            (answer,) = await reading.ask(Lookup([it.encode() for it in sorted(ids)]))
            first = reading.entries(answer)[: self.size]
        else:
            after = max(after, cursors.decode(owner, self.cursor, 1)[0].replace(b"\0", b""))
            await reading.ask(Lookup(()))

        # Matches are keyed by their name index key, so that a name sorts before longer names that
        # start with it.
        found: dict[bytes, Entry] = {}
        room, last, looked = self.size - len(first), after, 0
        # The index holds only the start of a long name. For a longer query, each candidate's entry
        # must be read to tell whether it matches, so scan only about a page of names.
        most = limits.SEARCH_NAMES if prefix == start.encode() else room + 1
        is_more = bool(prefix)
        while is_more and len(found) <= room and looked < most:
            step = min(_NAMES_PER_LOOK, most - looked) if looked else room + 1
            span = rows.Span(rows.NAMES + last, rows.NAMES + prefix + b"\xff", step)
            filed = [key.removeprefix(rows.NAMES) for key, _ in await state.rows(span)]
            places = {it.partition(rows.SEPARATOR)[2]: it for it in filed}
            if places:
                (answer,) = await reading.ask(Lookup(list(places)))
                for it in sorted(
                    reading.entries(answer), key=lambda it: places[it.player.encode()]
                ):
                    if len(found) > room:
                        break
                    # Check the name itself, because an index key holds only the start of a long
                    # name, and the name may have changed since the index was read.
                    if it.player not in ids and names.fold(it.name or "").startswith(start):
                        found[places[it.player.encode()]] = it
                last = filed[-1]
            is_more, looked = len(filed) == step, looked + step
            await state.pause()

        shown = sorted(found)[:room]
        if len(found) > room:
            is_more, last = True, shown[-1] if shown else after
        # Among names that differ only in case or accents, an exact match of the query comes first,
        # and the others follow in order of rank.
        shown.sort(
            key=lambda at: (
                at.partition(rows.SEPARATOR)[0],
                found[at].name not in ids,
                found[at].position,
            )
        )
        entries = first + [found[at] for at in shown]
        following = cursors.encode(owner, last) if is_more else None
        return Matches(*reading.heading(), entries, following, True, as_of=reading.as_of)
