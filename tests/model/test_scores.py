import decimal
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankboard import InvalidScore
from rankboard.model.input.scores import Scale, parse_number, show_number
from rankboard.model.rules.ranks import bucket_edges

LOWEST, HIGHEST = -(2**63), 2**63 - 1
any_units = st.integers(LOWEST, HIGHEST)


def scale(decimals=0, format="number"):
    return Scale("desc", decimals, format, None, None)


@pytest.mark.parametrize(
    ("given_as", "decimals", "units"),
    [
        ("0.05", 1, 0),
        ("0.15", 1, 2),
        ("0.25", 1, 2),
        ("-0.15", 1, -2),
        ("0.25" + "0" * 60 + "1", 1, 3),
        (0.1 + 0.2, 9, 300_000_000),
        (1.005, 3, 1005),
        (1e18, 0, 10**18),
        (1e-7, 9, 100),
        (" +12. ", 0, 12),
        (".5", 1, 5),
        ("-0", 0, 0),
        ("1e-9999", 9, 0),
        ("9223372036.854775807", 9, HIGHEST),
        ("-9223372036.8547758085", 9, LOWEST),
    ],
)
def test_a_number_is_read_exactly_and_rounds_half_to_even(given_as, decimals, units):
    assert scale(decimals).units(given_as, "score") == units


@pytest.mark.parametrize("given_as", ["9223372036.8547758075", 9223372037, "-9223372036.854775809"])
def test_the_range_is_judged_after_scaling_and_rounding(given_as):
    with pytest.raises(InvalidScore, match=r"to 9223372036\.854775807"):
        scale(9).units(given_as, "score")


@given(st.integers(-(10**21), 10**21), st.integers(1, 9))
def test_rounding_agrees_with_exact_fractions(digits, decimals):
    expected = round(Fraction(digits, 10**12) * 10**decimals)
    assert scale(decimals).units(f"{digits}e-12", "score") == expected


@given(any_units, st.integers(0, 9), st.sampled_from(["number", "time"]))
def test_what_is_shown_reads_back_whatever_the_callers_decimal_context(units, decimals, format):
    column = scale(decimals, format)
    with decimal.localcontext(prec=2, rounding=decimal.ROUND_UP, traps=[decimal.Inexact]):
        number = column.number(units)
        assert Fraction(number) == Fraction(units, 10**decimals)
        assert column.units(number, "score") == units
        assert column.units(show_number(number, format), "score") == units


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("1:02:03.45", "3723.45"), ("0:07", "7"), ("-0:00.5", "-0.5"), ("100:00:00", "360000")],
)
def test_clock_times(text, seconds):
    assert parse_number(text, "score", "time") == Decimal(seconds)
    assert show_number(Decimal(seconds), "time") == text


@pytest.mark.parametrize("text", ["1:60", "1:2", "1:60:00", "1:2:03", ":30", "1:", "1:00:00:00"])
def test_what_is_no_clock_time_is_refused(text):
    with pytest.raises(InvalidScore, match=r"such as 1:02:03\.45"):
        parse_number(text, "score", "time")


@given(any_units, any_units | st.integers(0, 50), st.integers(1, 40))
def test_buckets_cover_a_range_once_and_evenly(one, other, wanted):
    for low, high in (sorted((one, other)), sorted((0, other))):
        edges = bucket_edges(low, high, wanted)
        assert [first for first, _ in edges] == [low, *(last + 1 for _, last in edges[:-1])]
        assert (edges[-1][1], len(edges)) == (high, min(wanted, high - low + 1))
        widths = [last - first + 1 for first, last in edges]
        assert 1 <= min(widths) >= max(widths) - 1
