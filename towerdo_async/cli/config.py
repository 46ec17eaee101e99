"""`towerdo config`: the board's settings, and your own identity."""

from datetime import timedelta

import click
from msgspec.structs import asdict

from ..board import Board
from ..core.errors import InvalidInput
from ..core.records import Record
from ..core.settings import NAMES, Settings
from ..core.text import quote, well_formed
from ..system.config import save_identity
from ..text.styled import Styled
from .command import option_value, reporting
from .output import echo, table
from .times import exact_duration, parse_duration

SETTINGS = [name.replace("_", "-") for name in NAMES]


class SettingsInEffect(Record, frozen=True):
    """Each setting, or its default. Budgets are rows and windows are milliseconds."""

    max_open_tasks: int
    max_open_findings: int
    takeover_after: int
    live_window: int


class Configuration(Record, frozen=True):
    """Where the board is, who you are, and its settings."""

    board: str
    identity: str
    settings: SettingsInEffect


def _is_budget(name: str) -> bool:
    return name.startswith("max")


def _print_configuration(configuration: Configuration) -> None:
    values = {"board": configuration.board, "identity": configuration.identity}
    for name, number in zip(SETTINGS, asdict(configuration.settings).values(), strict=True):
        values[name] = str(number) if _is_budget(name) else exact_duration(number)
    asked = option_value("name")
    if asked and option_value("value") is None:
        echo(values[asked])
    else:
        names = [asked] if asked else values
        table(("", ""), ([Styled(name, "bold"), values[name]] for name in names))


def _parse(name: str, value: str) -> int | timedelta | None:
    if value.strip().lower() == "default":
        return None
    try:
        parsed = int(value) if _is_budget(name) else parse_duration(value)
        Settings().changed({name.replace("-", "_"): parsed})
    except (ValueError, InvalidInput):
        wanted = "a whole number from 1 to 1000000" if _is_budget(name) else "a duration such as 6h"
        raise click.UsageError(
            f"{name} cannot be {quote(value)}; give {wanted}, or default"
        ) from None
    return parsed


@click.command()
@click.argument(
    "name", metavar="[NAME]", type=click.Choice(["board", "identity", *SETTINGS]), required=False
)
@click.argument("value", required=False)
@reporting(
    _print_configuration,
    read_only=lambda parameters: parameters["value"] is None or parameters["name"] not in SETTINGS,
)
async def config(board: Board, name: str | None, value: str | None) -> Configuration:
    """Show the settings, show one, or change one.

    Changing a setting of the board needs --as tower, and the value "default" puts it back.
    Your identity is yours, on every board.

    \b
    Names:
      board              where the board is; choose another with --board
      identity           who your commands act as
      max-open-tasks     how many tasks may be open at once
      max-open-findings  how many findings may be open at once
      takeover-after     how long a claim outlasts an owner who is not live
      live-window        how long a heartbeat keeps a session live

    \b
    Examples:
      towerdo config
      towerdo config takeover-after 30m --as tower
      towerdo config identity reviewer
    """
    identity = board.identity
    if name is not None and value is not None:
        if name == "board":
            raise click.UsageError("the board is not a setting; set TOWERDO_BOARD, or give --board")
        if name == "identity":
            identity = save_identity(value)
        else:
            await board.configure(**{name.replace("-", "_"): _parse(name, value)})
    settings = await board.settings()
    in_effect = SettingsInEffect(**{name: getattr(settings, name) for name in NAMES})
    return Configuration(well_formed(board.location), identity, in_effect)
