"""Commands for running a service: its servers, its worker and its players' tokens."""

import asyncio
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import rankboard
from rankboard.boards.backend import REFRESH_SECONDS
from rankboard.boards.collection import local_backend
from rankboard.cli.connecting import require_store
from rankboard.cli.environment import empty_variables
from rankboard.cli.options import json_option, store_option, together
from rankboard.cli.output import report, say
from rankboard.model import limits

_address_options = together(
    click.option(
        "--host",
        default="127.0.0.1",
        help="The address to bind. Without a key it must be loopback.",
    ),
    click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 picks a free one."),
)


@click.command()
@store_option
@_address_options
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, help="Processes. Windows has only one."
)
@click.option(
    "--cors-origins",
    metavar="ORIGINS",
    help="The sites whose pages may call it, separated by commas. [default: *]",
)
@click.option(
    "--log-level",
    type=click.Choice(["debug", "info", "warning", "error"]),
    default="info",
    help="info has each admin action, and debug each request.",
)
@click.option("--rank-worker", is_flag=True, help="Also keep Cosmos DB's ranks fresh.")
def serve(store: str, rank_worker: bool, **options: Any) -> None:
    """Serve the boards over HTTP, with a dashboard.

    Keys come from RANKBOARD_ADMIN_KEY, RANKBOARD_WRITE_KEY and RANKBOARD_TOKEN_SECRET, or from
    the files that those name with _FILE added.
    """
    from rankboard.server import logs
    from rankboard.server.process import runner

    require_store(store, "serve")
    logs.configure(options["log_level"])
    for variable in empty_variables("store"):
        logs.log.warning("%s is set but empty, so the store is the default, %s", variable, store)
    jobs = [_keep_ranks_fresh] if rank_worker else []
    runner.serve(
        store, runner.Options(**options), lambda url: click.echo(f"Serving at {url}"), *jobs
    )


@click.command()
@click.option(
    "--store", metavar="URL", help="Where to keep the boards. [default: a temporary file]"
)
@_address_options
def demo(store: str | None, host: str, port: int) -> None:
    """Serve generated boards that simulated players keep moving."""
    from rankboard.cli import simulation
    from rankboard.server.process import runner

    with tempfile.TemporaryDirectory(prefix="rankboard-demo-") as folder:
        url = store or str(Path(folder) / "demo.db")
        require_store(url, "demo")
        simulation.populate(url)
        runner.serve(
            url,
            runner.Options(host, port, log_level="warning"),
            lambda address: click.echo(simulation.welcome(address, url)),
            simulation.play,
        )


@click.command()
@click.argument("player")
@click.option(
    "--lasts",
    metavar="SECONDS",
    type=click.IntRange(1, limits.DURATION_SECONDS),
    default=3600,
    help="How long until it expires.",
)
@click.option("--board", "boards", multiple=True, help="A private board that it may read.")
@json_option
def token(player: str, lasts: int, boards: list[str], as_json: bool) -> None:
    """Mint a player's token, signed with RANKBOARD_TOKEN_SECRET."""
    from rankboard.server.callers.auth import Keys

    minted = Keys().mint(player, lasts, boards)
    report(as_json, {"token": minted}, minted)


@click.command()
@store_option
@click.option(
    "--every",
    type=click.FloatRange(0.1, 86_400),
    default=REFRESH_SECONDS,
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
                await _keep_ranks_fresh(boards, every)

    with suppress(KeyboardInterrupt):
        asyncio.run(work())


async def _keep_ranks_fresh(boards: rankboard.AsyncBoards, every: float = REFRESH_SECONDS) -> None:
    await local_backend(boards, "worker").keep_ranks_fresh(every)
