"""The library: written once as coroutines, with a thin blocking face.

verbs      `board`, `collection` and `blocking` turn each call into a request.
requests   `request` says what one is. They are in modules named for their subjects, such as
           `catalog`, `submit`, `reads`, `players` and `bans`.
backends   `backend` answers one from a store, through a `session`; `remote` asks a server.
"""
