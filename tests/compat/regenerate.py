"""Write the kept stores again: python -m tests.compat.regenerate [KIND ...]

This is for a format that has not been released. Once one has, users have stores like these, and a
test that fails on them is to be mended in the product, never by running this.
"""

import json
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import rankboard
from tests.compat import history
from tests.compat.kinds import ANSWERS, FOLDER, KEPT
from tests.support.clock import FrozenClock
from tests.support.stores import STORES


def regenerate(kept, request):
    with (
        tempfile.TemporaryDirectory() as folder,
        STORES[kept.stores[0]](request, Path(folder)) as store,
    ):
        with rankboard.connect(store.url, clock=(clock := FrozenClock())) as boards:
            if kept.stores[0] == "valkey":
                history.write_plain(boards)
            history.write(boards, clock)
            answers = history.answers(boards)
        kept.save(store, kept.file)
    return answers


def main():
    FOLDER.mkdir(exist_ok=True)
    with ExitStack() as servers:
        request = SimpleNamespace(config=SimpleNamespace(add_cleanup=servers.callback))
        first, *others = (regenerate(KEPT[kind], request) for kind in sys.argv[1:] or KEPT)
    assert all(answers == first for answers in others), "the stores disagree"
    if not sys.argv[1:]:  # one kind alone must give the answers that are on record
        lines = (json.dumps(pair, separators=(",", ":")) for pair in first.items())
        ANSWERS.write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
