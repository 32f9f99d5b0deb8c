"""Write the kept stores again: pytest tests/compat/regenerate.py [-k KIND]

This is for a format that has not been released. Once one has, users have stores like these, and a
test that fails on them is to be mended in the product, never by running this. It runs under pytest
for the servers' sake, and only when it is named.
"""

import pytest

import rankboard
from tests.compat import history
from tests.compat.kinds import KEPT, write_lines
from tests.support.stores import STORES


@pytest.mark.parametrize("kept", KEPT.values(), ids=KEPT)
def test_regenerate(kept, request, tmp_path, clock):
    with STORES[kept.stores[0]](request, tmp_path) as store:
        with rankboard.connect(store.url, clock=clock) as boards:
            history.write(boards, clock, kept.stores[0])
            write_lines(kept.answers, history.answers(boards).items())
        kept.save(store, kept.file)
