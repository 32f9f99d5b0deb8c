from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankboard import InvalidCursor
from rankboard.model.input import cursors


@given(st.lists(st.binary(max_size=300), min_size=1, max_size=3))
def test_a_cursor_is_safe_in_a_url_and_gives_back_its_parts(parts):
    cursor = cursors.encode("owner", *parts)
    assert quote(cursor, safe="") == cursor
    assert cursors.decode("owner", cursor, len(parts)) == parts


@pytest.mark.parametrize(("owner", "count"), [("other", 2), ("owner", 1), ("owner", 3)])
def test_a_cursor_from_another_list_is_refused(owner, count):
    with pytest.raises(InvalidCursor):
        cursors.decode(owner, cursors.encode("owner", b"a", b"b"), count)


def test_a_cursor_damaged_at_any_point_is_refused():
    cursor = cursors.encode("owner", b"2025-03-05", b"key")
    for at, held in enumerate(cursor):
        others = {"A", "_", "=", " ", "", held.swapcase(), held * 2} - {held}
        for damaged in (cursor[:at], *(cursor[:at] + other + cursor[at + 1 :] for other in others)):
            with pytest.raises(InvalidCursor):
                cursors.decode("owner", damaged, 2)


@given(st.text())
def test_arbitrary_text_is_refused(text):
    with pytest.raises(InvalidCursor):
        cursors.decode("owner", text, 1)
