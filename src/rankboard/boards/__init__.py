"""The library: written once as coroutines, with a thin blocking face.

verbs      `board`, `collection` and `blocking` turn each call into a request.
requests   `request` says what one is. They are in `catalog`, `submit`, `reads`, `paging`,
           `overview`, `players`, `history`, `upkeep`, `bulk` and `merging`.
backends   `backend` answers one from a store, through a `session`; `remote` asks a server.
"""
