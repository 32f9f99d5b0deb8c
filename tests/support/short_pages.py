"""Pages of a log so short that a few attempts take a replay or a fold through several."""

from rankboard.boards import logs
from rankboard.stores.sqlite import writes
from rankboard.stores.valkey import amend


def shorten_pages(set_attribute=setattr):
    set_attribute(logs, "LOG_CHANGES", 3)
    for module in (logs, writes, amend):
        set_attribute(module, "LOG_PAGE", 5)
