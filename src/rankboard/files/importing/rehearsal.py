"""Finds the rows that a board would refuse because of what it holds, before any is submitted.

Rows are sorted on disk as `player | 0 | ordinal | score, time and stage`, so that each player is
read from the board once, and their rows are tried in file order.
"""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, groupby, repeat

from msgspec import msgpack
from msgspec.structs import replace

from rankboard.boards.admin.importing import CheckSupport, ReadPlayers
from rankboard.boards.api.blocking import Boards, ask
from rankboard.boards.scores.writing import most_items
from rankboard.files.importing.report import Log
from rankboard.files.importing.rows import Parser
from rankboard.files.scratch import BATCH, Sorter
from rankboard.files.spool import Progress
from rankboard.model.batching import batched
from rankboard.model.input.scores import HIGHEST
from rankboard.model.rules import admission, submitting
from rankboard.model.rules.keys import WORD
from rankboard.model.rules.players import Player, Refusal, Score, Time

_decode = msgpack.Decoder(tuple[bytes, int | None, int]).decode


class Rehearsal:
    """Tries a file's rows on copies of a board's players, and tells the parser which fail."""

    def __init__(self, boards: Boards, name: str, parser: Parser, *, exists: bool) -> None:
        self._boards, self._name, self._parser, self._exists = boards, name, parser, exists
        self._book = book = parser.book
        self._rules = replace(book.rules, history=False)
        self._current = book.schedule.reached_by(None, backfill=False)
        self._time = Time(book.schedule.now, book.schedule.now)
        self._members = 0
        # The largest score that a plain sorted set holds exactly.
        self._most = ask(boards, CheckSupport(name, book.settings)).most_units

    def run(self, progress: Progress, *, is_counted: bool) -> None:
        """`is_counted` says that the board's sums may hold some of the rows already."""
        settings, rules, refuse = self._book.settings, self._rules, self._parser.refuse
        adds = self._exists and not is_counted and (settings.keep == "sum" or settings.stages)
        adds = adds and self._may_overflow(progress)
        admits = self._exists and (settings.members_only or settings.max_members)
        if not (adds or admits or self._most):
            return
        # Each row of a player who is no member yet, as the ordinal of their first and then its own.
        newcomers, who, first = Sorter(self._parser.selection.scratch), b"", b""
        for ordinal, score, player in self._by_player(progress, bool(adds or self._most)):
            try:
                if score.player != who:
                    who, first = score.player, b"" if player.joined else ordinal
                if admits and first:
                    admission.require_admitted(player, rules, 0)
                    newcomers.add([first + ordinal])
                if self._most and not self._is_exact(player, score):
                    refuse(int.from_bytes(ordinal), "inexact")
                elif adds or self._most:
                    submitting.submit(player, score, rules, self._time)
            except Refusal as refusal:
                refuse(int.from_bytes(ordinal), refusal.reason)
        in_turn = groupby(chain.from_iterable(newcomers.batches()), lambda it: it[:WORD])
        for members, (_, own) in enumerate(in_turn, self._members):
            try:
                admission.require_admitted(Player(), rules, members)
            except Refusal as refusal:
                for row in own:
                    refuse(int.from_bytes(row[WORD:]), refusal.reason)

    def _may_overflow(self, progress: Progress) -> bool:
        """Whether any sum comes near 64 bits. This costs far less than to try each row."""
        selection, codec = self._parser.selection, self._book.codec
        sorter, added, largest, done = Sorter(selection.scratch), 0, 0, 0
        ids = lru_cache(BATCH)(lambda *when: msgpack.encode(_ids(self._placed(b"", b"", *when))))
        for rows in self._parser.batches(Log(selection, skip_bad_rows=True)):
            added += sum(map(abs, chain(*rows.units)))
            times, stages = rows.at or repeat(None), rows.stages or repeat(0)
            places = zip(rows.players, times, stages, strict=False)
            sorter.add([who + b"\0" + ids(at, stage) for who, at, stage in set(places)])
        distinct = (record for record, _ in groupby(chain.from_iterable(sorter.batches())))
        for records in batched(distinct, most_items(self._book)):
            parts = (record.partition(b"\0") for record in records)
            players = self._read((who, msgpack.decode(periods)) for who, _, periods in parts)
            heads = [it.head for player in players.values() for it in player.entries.values()]
            held = (codec.units(head, n) for head in heads for n in range(len(codec.scales)))
            largest = max([largest, *map(abs, held)])
            progress("Adding up", done := done + len(records), selection.rows)
        # A total can gain or lose what each of its stages holds.
        return largest * (1 + self._rules.stage_count) + added > HIGHEST

    def _is_exact(self, player: Player, score: Score) -> bool:
        units = self._book.codec.units
        summed = player.entries.values() if self._rules.keep == "sum" else ()
        total = units(score.packed) + sum(units(it.head) for it in summed)
        return max(abs(units(score.packed)), abs(total)) <= self._most

    def _by_player(
        self, progress: Progress, with_entries: bool
    ) -> Iterator[tuple[bytes, Score, Player]]:
        """Yield each row's ordinal, its score, and its player as their earlier rows left them."""
        sorter, rows = Sorter(self._parser.selection.scratch), self._parser.selection.rows
        for batch in batched(self._parser.changes(), BATCH):
            sorter.add([_record(ordinal, score) for ordinal, score, is_good in batch if is_good])
            progress("Matching", batch[-1][0] + 1, 2 * rows)
        done, carried = rows, dict[bytes, Player]()
        for records in batched(chain.from_iterable(sorter.batches()), most_items(self._book)):
            scores = list(map(self._score, records))
            players = self._read((it.player, _ids(it) if with_entries else ()) for _, it in scores)
            for who in carried.keys() & players.keys():
                players[who].entries |= carried[who].entries
            yield from ((ordinal, score, players[score.player]) for ordinal, score in scores)
            carried = players
            progress("Matching", done := done + len(records), 2 * rows)

    def _score(self, record: bytes) -> tuple[bytes, Score]:
        who, _, rest = record.partition(b"\0")
        return rest[:WORD], self._placed(who, *_decode(rest[WORD:]))

    def _placed(self, who: bytes, packed: bytes, at: int | None, stage: int) -> Score:
        periods, windows = self._current if at is None else self._parser.periods(at)
        score = Score(who, packed, periods, at, windows=windows, stage=stage)
        return replace(score, periods=score.going_to(periods)) if stage else score

    def _read(self, places: Iterable[tuple[bytes, Iterable[str]]]) -> dict[bytes, Player]:
        wanted: dict[bytes, set[str]] = {}
        for who, periods in places:
            wanted.setdefault(who, set()).update(periods)
        if not self._exists:
            return {who: Player() for who in wanted}
        found = ask(self._boards, ReadPlayers(self._name, wanted))
        self._members = found.members
        # The parser has refused the banned. One who is being erased comes back as a newcomer.
        return {who: Player() if it.banned else it.copy() for who, it in found.players.items()}


def _ids(score: Score) -> list[str]:
    return [period.id for period in score.reached]


def _record(ordinal: int, score: Score) -> bytes:
    rest = msgpack.encode((score.packed, score.at, score.stage))
    return b"%b\0%b%b" % (score.player, ordinal.to_bytes(WORD), rest)
