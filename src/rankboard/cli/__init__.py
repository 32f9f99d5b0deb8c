"""The `rankboard` command. Its subcommands mirror the library's methods."""

import os
import re
import sys
from itertools import product
from typing import NoReturn

import click

from rankboard import RankboardError, __version__
from rankboard.cli import (
    actions,
    applying,
    bans,
    boards,
    competitions,
    history,
    players,
    reads,
    seasons,
    serving,
    transfer,
)
from rankboard.cli.environment import with_variables
from rankboard.cli.output import printable

_HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}
# A password in a URL or in a connection string, each after the text that leads up to it.
_PASSWORDS = re.compile(r"(?<=:/)(/[^/:]*:)(.+)@"), re.compile(r"(?i)(password=|accountkey=)(.+)")


@click.group(context_settings=_HELP)
@click.version_option(__version__, prog_name="rankboard")
def root() -> None:
    """Exact leaderboards and competitions. Try `rankboard demo`.

    Each option is also a variable: RANKBOARD_<VERB>_<OPTION>, or for serve, RANKBOARD_<OPTION>.
    """


for _module in (
    serving,
    boards,
    applying,
    players,
    bans,
    history,
    actions,
    reads,
    competitions,
    seasons,
    transfer,
):
    for _value in vars(_module).values():
        if isinstance(_value, click.Command):
            root.add_command(with_variables(_value))


def main() -> NoReturn:
    """Run a command. A failure is one line on standard error: status 1, or 2 for a usage error."""
    try:
        # On Windows, Click would expand $, %, ~ and * in every argument, players' ids too.
        status = root.main(prog_name="rankboard", standalone_mode=False, windows_expand_args=False)
        sys.stdout.flush()
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        status = 0
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("interrupted", 130)
    except BrokenPipeError:
        # The reader closed the pipe. Redirect stdout, so that Python's flush at exit cannot fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 1
    except (RankboardError, OSError) as error:
        _fail(str(error), 1)
    sys.exit(status or 0)


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"error: {printable(' '.join(_masked(message).splitlines()))}", err=True)
    sys.exit(status)


def _masked(message: str) -> str:
    """Hide the passwords in any argument that a message quotes, even if it cuts them short."""
    for pattern, argument in product(_PASSWORDS, sys.argv[1:]):
        for lead, password in pattern.findall(argument):
            shown = rf"(?<={re.escape(lead)})({re.escape(password)}|\S+)"
            message = re.sub(shown, "***", message)
    return message
