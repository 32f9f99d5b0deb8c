"""Commands that run a server."""

import tempfile
from pathlib import Path

import click

from rankboard.cli.options import store_option, together

_address_options = together(
    click.option(
        "--host",
        default="127.0.0.1",
        show_default=True,
        help="The address to bind. Without a key it must be loopback.",
    ),
    click.option(
        "--port",
        type=click.IntRange(0, 65535),
        default=8000,
        show_default=True,
        help="0 picks a free one.",
    ),
)


@click.command()
@store_option
@_address_options
@click.option(
    "--workers", type=click.IntRange(1, 256), default=1, show_default=True, help="Processes."
)
def serve(store: str, host: str, port: int, workers: int) -> None:
    """Serve the boards over HTTP, with a dashboard.

    Keys come from RANKBOARD_ADMIN_KEY, RANKBOARD_WRITE_KEY and RANKBOARD_TOKEN_SECRET.
    """
    from rankboard.server import runner

    runner.serve(store, host, port, workers, lambda url: click.echo(f"Serving at {url}"))


@click.command()
@click.option(
    "--store", metavar="URL", help="Where to keep the boards. [default: a temporary file]"
)
@_address_options
def demo(store: str | None, host: str, port: int) -> None:
    """Serve generated boards that simulated players keep moving."""
    from rankboard.cli import simulation
    from rankboard.server import runner

    with tempfile.TemporaryDirectory(prefix="rankboard-demo-") as folder:
        url = store or str(Path(folder) / "demo.db")
        simulation.populate(url)
        runner.serve(
            url,
            host,
            port,
            1,
            lambda address: click.echo(simulation.welcome(address, url)),
            alongside=simulation.play,
        )


COMMANDS = [serve, demo]
