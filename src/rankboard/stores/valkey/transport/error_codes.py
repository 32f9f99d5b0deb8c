"""The code that starts a server's error reply, such as `NOSCRIPT`."""

from redis import exceptions

# When redis-py has a class for a code, it takes the code out of the message.
_BY_CLASS: dict[type[exceptions.RedisError], str] = {
    exceptions.AskError: "ASK",
    exceptions.ClusterDownError: "CLUSTERDOWN",
    exceptions.MasterDownError: "MASTERDOWN",
    exceptions.MovedError: "MOVED",
    exceptions.NoPermissionError: "NOPERM",
    exceptions.NoScriptError: "NOSCRIPT",
    exceptions.OutOfMemoryError: "OOM",
    exceptions.ReadOnlyError: "READONLY",
    exceptions.TryAgainError: "TRYAGAIN",
}


def code_of(error: exceptions.ResponseError) -> str:
    return _BY_CLASS.get(type(error)) or str(error).partition(" ")[0]
