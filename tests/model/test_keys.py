"""The plain order of sort keys is the ranking."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankboard import Column, Settings
from rankboard.model.rules import keep
from rankboard.model.rules.keys import Codec, pack_time, past, unpack_time
from rankboard.model.rules.ranks import Row
from rankboard.model.time.instants import FIRST_YEAR, FOREVER, LAST_YEAR, to_datetime, to_micros

LOWEST, HIGHEST = -(2**63), 2**63 - 1
EARLIEST, LATEST = (datetime(year, 1, 1, tzinfo=UTC) for year in (FIRST_YEAR, LAST_YEAR + 1))
units = st.sampled_from([LOWEST, -256, -1, 0, 1, 255, 256, HIGHEST]) | st.integers(LOWEST, HIGHEST)
scores = st.lists(units, min_size=5, max_size=5)
times = st.sampled_from([-1, 0, 1]) | st.integers(-FOREVER, FOREVER)
entries = st.lists(st.tuples(scores, times, st.text(min_size=1, max_size=3)), max_size=8)
orders = st.lists(st.sampled_from(["desc", "asc"]), min_size=1, max_size=5)


def codec_for(orders):
    return Codec(Settings(columns=tuple(Column(str(n), order) for n, order in enumerate(orders))))


def key_of(codec, score, at, player):
    return codec.encode(score[: len(codec.scales)]) + pack_time(at) + player.encode()


@given(orders, entries)
def test_keys_sort_by_score_then_time_then_id(orders, entries):
    def by_the_rules(entry):
        score, at, player = entry
        badness = [-n if order == "desc" else n for order, n in zip(orders, score, strict=False)]
        return badness, at, player.encode()

    codec = codec_for(orders)
    keys = [key_of(codec, *entry) for entry in sorted(entries, key=by_the_rules)]
    assert keys == sorted(keys)


@given(orders, scores, times, st.text(min_size=1))
def test_a_key_gives_back_its_parts(orders, score, at, player):
    codec = codec_for(orders)
    key = key_of(codec, score, at, player)
    assert (codec.decode(key), codec.player(key)) == (score[: len(orders)], player.encode())
    assert unpack_time(key[codec.size : codec.size + 8]) == at


@given(orders, entries, units, units)
def test_a_span_encloses_exactly_the_keys_whose_first_column_is_inside(orders, entries, low, high):
    codec = codec_for(orders)
    first, stop = codec.span(low, high)
    for entry in entries:
        assert (first <= key_of(codec, *entry) < stop) == (low <= entry[0][0] <= high)


def test_past_is_beyond_the_worst_key_that_a_score_can_have():
    codec = codec_for(["asc"] * 5)
    worst = key_of(codec, [0, *[HIGHEST] * 4], FOREVER, "\U0010ffff")
    following = key_of(codec, [1, *[LOWEST] * 4], -FOREVER, "a")
    assert worst < past(worst[:8]) < following
    assert worst < past(worst[:40]) < following


@given(orders, scores, scores)
def test_packed_sums_are_the_sums_of_their_columns(orders, left, right):
    codec, size = codec_for(orders), len(orders)
    held = keep.StoredEntry(codec.encode(left[:size]) + pack_time(0))

    def add():
        part = codec.encode(right[:size])
        return keep.apply("sum", held, part, 1, dated=False, metadata=None, zero=codec.zero)[1]

    totals = [a + b for a, b in zip(left[:size], right, strict=False)]
    if all(LOWEST <= total <= HIGHEST for total in totals):
        assert codec.decode(add().head) == totals
    else:
        with pytest.raises(OverflowError):
            add()


@given(orders, scores, st.none() | st.integers(to_micros(EARLIEST), to_micros(LATEST)))
def test_a_page_of_keys_decodes_to_the_microsecond(orders, score, at):
    codec = codec_for(orders)
    key = codec.encode(score[: len(orders)]) + (bytes(8) if at is None else pack_time(at)) + b"a"
    reached = None if at is None else to_datetime(at)
    assert codec.decode_all([Row(key, 0, 1)]) == ([score[: len(orders)]], [reached])
