"""Questions as read.lua takes them, and its replies as answers."""

from collections.abc import Sequence
from itertools import count
from typing import Any

from msgspec.structs import astuple

from rankboard.model import ranks
from rankboard.model.keys import WORD
from rankboard.model.ranks import Row
from rankboard.model.settings import Settings
from rankboard.stores.questions import Answer, Question
from rankboard.stores.valkey.layout import Argument
from rankboard.stores.valkey.records import unpack_entry, unpack_player


def pack(questions: Sequence[Question]) -> list[Argument]:
    packed: list[Argument] = []
    for question in questions:
        fields = astuple(question)  # type: ignore[arg-type]
        if fields and isinstance(fields[0], list | tuple):
            fields = tuple(fields[0])
        packed += type(question).__name__, len(fields), *fields
    return packed


def answers(settings: Settings, reply: list[Any]) -> list[Answer]:
    found = []
    for counts, keys, *runs in reply[1:]:
        rows: list[Row] = []
        for run in runs:
            rows += _rows(settings, *run)
        found.append(Answer(reply[0], rows, counts and list(map(int, counts)), keys))
    return found


def _rows(
    settings: Settings, position: int, rank: int, keys: list[bytes], *details: Any
) -> list[Row]:
    numbers = ranks.number(settings, keys, position, rank)
    if not details:
        return list(map(Row, keys, count(position), numbers))
    head_size, rows = settings.score_size + WORD, []
    for key, place, number, record, entry in zip(keys, count(position), numbers, *details):
        # Only a damaged index has a key without an entry, and `check` is what reports that.
        held, name = unpack_entry(entry or key[:head_size], head_size), unpack_player(record).name
        rows.append(Row(key, place, number, name, held.metadata, held.segments))
    return rows
