"""Every option as an environment variable."""

import os

import click
from click.core import ParameterSource


class _Lines(click.types.StringParamType):
    # Click would split a repeated option's variable at spaces, which cron lines and headers have.
    envvar_list_splitter = "\n"


def with_variables(command: click.Command) -> click.Command:
    """Each name includes the verb, so that one meant for `top` cannot narrow a `remove`."""
    for option in command.params:
        if isinstance(option, click.Option):
            flag = option.opts[0].lstrip("-")
            names = [_variable(f"{command.name}-{flag}")]
            # The demo's made-up players must not end up in a real store.
            if command.name == "serve" or (flag == "store" and command.name != "demo"):
                names.append(_variable(flag))
            option.envvar = names
            if option.multiple and option.type is click.STRING:
                option.type = _Lines()
    return command


def empty_variables(name: str) -> list[str]:
    """An option's variables that are set but empty, if that left it with its default."""
    context = click.get_current_context()
    if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
        return []
    (option,) = (each for each in context.command.params if each.name == name)
    return [variable for variable in option.envvar or () if os.environ.get(variable) == ""]


def _variable(name: str) -> str:
    return "RANKBOARD_" + name.upper().replace("-", "_")
