"""How each kind of store is kept in a file, and how a copy of it is made to work on.

To add a kind: write its `save` and `load`, list it in `KEPT`, and run regenerate.py for it.
"""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_from_bytes, unquote_to_bytes

import rankboard
from rankboard import files
from tests.compat.history import NOW
from tests.support.clock import FrozenClock

FOLDER = Path(__file__).with_name("format1")


def write_lines(file, values):
    file.write_text("".join(json.dumps(value, separators=(",", ":")) + "\n" for value in values))


def read_lines(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def save_sqlite(store, file):
    shutil.copyfile(store.url, file)


def load_sqlite(file, store):
    shutil.copyfile(file, store.url)


def save_valkey(store, file):
    """As the commands that make it, percent-encoded, since servers' dump formats differ."""
    client, commands = store.servers.client, []
    for key in sorted(client.scan_iter()):
        assert client.ttl(key) == -1
        match client.type(key):
            case b"string":
                commands += [(b"SET", key, client.get(key))]
            case b"hash":
                commands += [(b"HSET", key, *pair) for pair in sorted(client.hgetall(key).items())]
            case b"set":
                commands += [(b"SADD", key, member) for member in sorted(client.smembers(key))]
            case b"zset":
                members = client.zrange(key, 0, -1, withscores=True, score_cast_func=bytes)
                commands += [(b"ZADD", key, score, member) for member, score in members]
            case other:
                raise NotImplementedError(other)
    lines = (" ".join(quote_from_bytes(part, '{}[]:,"') for part in each) for each in commands)
    file.write_text("".join(f"{line}\n" for line in lines))


def load_valkey(file, store):
    clients = {}
    for line in file.read_text().splitlines():
        verb, key, *rest = map(unquote_to_bytes, line.split(" "))
        if key not in clients:
            clients[key] = store.client(key.decode())
        clients[key].execute_command(verb.decode(), key, *rest)


def save_cosmos(store, file):
    """Each document, without what the service adds to it."""
    documents = sorted(store.container.read_all_items(), key=lambda d: (d["pk"], d["id"]))
    write_lines(file, ({k: v for k, v in d.items() if k[0] != "_"} for d in documents))


def load_cosmos(file, store):
    rankboard.connect(store.url).close()  # which makes the container
    for document in read_lines(file):
        store.container.upsert_item(document)


def save_backup(store, file):
    with rankboard.connect(store.url, clock=FrozenClock(NOW)) as boards:
        files.backup(boards, file)


def load_backup(file, store):
    with rankboard.connect(store.url, clock=FrozenClock(NOW)) as boards:
        files.restore(boards, file)


class Kept(NamedTuple):
    file: Path
    save: Callable
    load: Callable
    # The names in `tests.support.stores` that can take it. The first is the one that wrote it.
    stores: list[str]
    answers: Path = FOLDER / "answers.jsonl"


KEPT = {
    "sqlite": Kept(FOLDER / "boards.sqlite", save_sqlite, load_sqlite, ["sqlite"]),
    "valkey": Kept(FOLDER / "valkey.txt", save_valkey, load_valkey, ["valkey", "redis", "cluster"]),
    "backup": Kept(FOLDER / "boards.backup", save_backup, load_backup, ["sqlite", "valkey"]),
    # It has no dense ranks, so its answers are its own.
    "cosmos": Kept(
        FOLDER / "cosmos.jsonl",
        save_cosmos,
        load_cosmos,
        ["cosmos"],
        FOLDER / "cosmos-answers.jsonl",
    ),
}
