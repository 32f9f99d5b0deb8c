"""The command that keeps Cosmos DB's computed ranks fresh."""

import asyncio
from contextlib import suppress

import click

import rankboard
from rankboard.boards.backend import REFRESH_SECONDS
from rankboard.boards.collection import local_backend
from rankboard.cli.connecting import require_store
from rankboard.cli.options import store_option
from rankboard.cli.output import say


@click.command()
@store_option
@click.option(
    "--every",
    type=click.FloatRange(0.1, 86_400),
    default=REFRESH_SECONDS,
    show_default=True,
    help="Seconds between refreshes.",
)
@click.option("--once", is_flag=True, help="Refresh once and stop, as from a timer.")
def worker(store: str, every: float, once: bool) -> None:
    """Keep cached and buckets ranks fresh on Cosmos DB, until Ctrl-C."""
    require_store(store, "worker")
    if not store.lower().startswith(("cosmos:", "cosmos+")):
        raise rankboard.Unsupported("only Cosmos DB needs a worker; this one is exact", "store")

    async def work() -> None:
        async with rankboard.connect_async(store) as boards:
            if once:
                say(f"Boards refreshed: {await boards.refresh():,}.")
            else:
                say(f"Refreshing ranks every {every:g} seconds.")
                await local_backend(boards, "worker").keep_ranks_fresh(every)

    with suppress(KeyboardInterrupt):
        asyncio.run(work())


COMMANDS = [worker]
