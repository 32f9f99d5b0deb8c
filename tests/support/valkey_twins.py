"""For holding the Lua to the model, which SQLite runs itself."""

import rankboard
from rankboard.model.stepping import finish
from rankboard.stores import store_for


class Dump:
    """All that a store holds of board b, to the byte."""

    def __init__(self, url):
        self.held = {}
        store = store_for(url, None, blocking=True)
        finish(store.open())
        try:
            finish(store.board(finish(store.catalog.get("b"))).dump(self))
        finally:
            finish(store.close())

    def counters(self, *counts):
        self.held["counters"] = counts

    def bans(self, kinds):
        self.held |= {("ban", player): it for player, it in kinds.items()}

    def members(self, batch):
        self.held |= {("member", it.player): it for it in batch}

    def entries(self, period, batch):
        self.held |= {(period, it.player): it for it in batch}

    def rows(self, batch):
        self.held |= {("row", key): value for key, value in batch}


def answer(board, verb, arguments, options):
    try:
        return getattr(board, verb)(*arguments, **options)
    except rankboard.RankboardError as error:
        return type(error), str(error)
