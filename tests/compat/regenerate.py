"""Write the current format's samples again: pytest tests/compat/regenerate.py [-k KIND]

This is for a format that has not been released. Once one has, add it to `RELEASED`: users have
stores like these, and a test that fails on them is to be mended in the product. It runs under
pytest for the servers' sake, and only when it is named.
"""

import pytest

import rankboard
from rankboard.model.stored.formats import FORMAT
from tests.compat import history
from tests.compat.kinds import KEPT, RELEASED, folder, write_lines
from tests.support.stores import STORES


def folder_to_write(number):
    if number in RELEASED:
        raise ValueError(f"format {number} has been released, so its samples must not change")
    return folder(f"format{number}")


@pytest.mark.parametrize("kept", KEPT.values(), ids=KEPT)
def test_regenerate(kept, request, tmp_path, clock):
    target = folder_to_write(FORMAT)
    target.mkdir(exist_ok=True)
    with STORES[kept.stores[0]](request, tmp_path) as store:
        with rankboard.connect(store.url, clock=clock) as boards:
            history.write(boards, clock, kept.stores[0])
            write_lines(target / kept.answers, history.answers(boards).items())
        kept.save(store, target / kept.file)
