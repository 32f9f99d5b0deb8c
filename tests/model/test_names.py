import sys

import pytest

from rankboard import InvalidInput
from rankboard.model.input.names import Blocklist, fold, key_of, vetted
from tests.support.checks import refused

BLOCKED = Blocklist(["# a comment", "", " Rude ", "=ass", "very bad", "🖕", "="])
FAMILY = "👩\u200d👩\u200d👧"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        (" Zoë \t B ", "zoe b"),
        ("Zoe\u0308", "zoe"),
        ("BJØRN Łukasz", "bjorn lukasz"),
        ("Straße", "strasse"),
        ("İpek", "ipek"),
        ("\uff3a\uff4f\U0001d404", "zoe"),
        ("O\u2019Neil", "o'neil"),
        ("a\0b\u200bc", "abc"),
        ("ΟΔΥΣΣΈΑΣ", "οδυσσεασ"),
    ],
)
def test_a_name_folds_to_what_people_type(name, typed):
    assert fold(name) == typed


def test_no_key_holds_a_zero_byte_or_grows_long():
    every = "".join(chr(n) for n in range(sys.maxunicode // 8) if not 0xD800 <= n < 0xE000)
    assert "\0" not in fold(every)
    assert len(key_of("\ufdfa" * 170)) == 64


@pytest.mark.parametrize(
    "name", ["A", "x" * 32, "Ana B", "Cassandra", "Mr Udell", "محمد", "हिन्दी", FAMILY, SCOTLAND]
)
def test_an_ordinary_name_is_only_trimmed(name):
    assert vetted(f" {name}\n", "name", BLOCKED) == name


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("", "1 to 32"),
        (" \u200d \u0301", "1 to 32"),
        ("x" * 33, "not 33"),
        ("a\nb", r"U\+000A"),
        ("a\u2028b", r"U\+2028"),
        ("a\u202eb", r"U\+202E"),
        ("a\u200bb", r"U\+200B"),
        ("\u3164", r"U\+3164"),
        ("a" + "\u0301" * 7, "marks"),
        *[(name, "not allowed") for name in ("xXRÜDEXx", "r.u.d.e", "ru\u200dde", "big_ASS")],
        *[(name, "not allowed") for name in ("Very Bad", "verybad1", "a🖕🏽")],
    ],
)
def test_a_name_that_is_unfit_to_show_is_refused(name, cause):
    with refused(InvalidInput, "name", cause):
        vetted(name, "name", BLOCKED)
