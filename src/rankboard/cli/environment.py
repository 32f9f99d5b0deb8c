"""Lets every command-line option be set by an environment variable."""

import os

import click
from click.core import ParameterSource

from rankboard.model.errors import InvalidInput


class _Lines(click.types.StringParamType):
    # Click would split a repeated option's variable at spaces, which cron lines and headers have.
    envvar_list_splitter = "\n"


def with_variables(command: click.Command) -> click.Command:
    """Give each of a command's options an environment variable.

    The variable's name includes the command's, so that one meant for `top` cannot affect `remove`.
    """
    for option in command.params:
        if isinstance(option, click.Option):
            flag = option.opts[0].lstrip("-")
            names = [_variable(f"{command.name}-{flag}")]
            # `demo` ignores RANKBOARD_STORE, so its made-up players stay out of a real store.
            if command.name == "serve" or (flag == "store" and command.name != "demo"):
                names.append(_variable(flag))
            option.envvar = names
            if option.multiple and option.type is click.STRING:
                option.type = _Lines()
    return command


def refuse_empty_variable(context: click.Context, option: click.Parameter, value: str) -> str:
    """An option callback that refuses an environment variable that is set but empty.

    Click would treat the variable as unset and use the default. But an empty value usually comes
    from a reference to another variable that was never set.
    """
    if context.get_parameter_source(option.name or "") is ParameterSource.DEFAULT:
        for variable in option.envvar or ():
            if variable in os.environ:
                raise InvalidInput(
                    f"is set but empty; give it a value, or unset it to use {value}", variable
                )
    return value


def _variable(name: str) -> str:
    return "RANKBOARD_" + name.upper().replace("-", "_")
