"""`--board`, `--as` and `--json`, which nearly every command takes."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Callback = TypeVar("Callback", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def board_options(callback: Callback) -> Callback:
    """Adds the parameters `location` and `identity`."""
    location = click.option(
        "--board",
        "location",
        envvar="TOWERDO_BOARD",
        metavar="PATH|URL",
        help="The board. Default: $TOWERDO_BOARD, else this project's.",
    )
    identity = click.option(
        "--as",
        "identity",
        envvar="TOWERDO_IDENTITY",
        metavar="IDENTITY",
        help="Who is acting. Default: $TOWERDO_IDENTITY, else you.",
    )
    return location(identity(callback))


def was_typed(parameter: str) -> bool:
    """Whether it is on the command line, and not from a variable or a default."""
    source = click.get_current_context().get_parameter_source(parameter)
    return source is click.core.ParameterSource.COMMANDLINE
