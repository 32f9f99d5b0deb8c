"""The library's operations, written once as coroutines, with a thin blocking API on top.

`api` turns each method call into a request, whose base class is in `core.request`. The requests are
in packages named for their subjects, such as `admin`, `scores`, `rankings` and `players`.
`api.backend` answers a request from a store, through a session, and `api.remote` asks a server.
"""
