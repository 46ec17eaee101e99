"""`towerdo copy`: move a board between files and databases."""

import click

from ..core.upkeep import Copied
from ..text.styled import Styled
from ..text.words import plural
from .command import opened, prints
from .event_loop import run
from .output import echo, print_json, progress
from .shared_options import board_options, json_option


@click.command()
@click.argument("places", nargs=-1, required=True, metavar="[SOURCE] DESTINATION")
@json_option
@prints(Copied)
@board_options
def copy(
    places: tuple[str, ...], as_json: bool, location: str | None, identity: str | None
) -> None:
    """Copy a board, with its history, revision and settings, all or nothing.

    Each place is a file or a postgresql:// URL, and SOURCE defaults to the current board. The
    destination must hold no board. The source is left as it is, so stop its writers first.

    \b
    Examples:
      towerdo copy backup.jsonl
      towerdo copy board.jsonl 'postgresql://db.example.com/work?board=app'
    """
    if len(places) > 2 or not all(map(str.strip, places)):
        raise click.UsageError("give a destination, or a source and a destination")
    copied = run(_copy(places[0] if len(places) == 2 else location, places[-1], identity))
    if as_json:
        print_json(copied)
    else:
        held = f"{plural(copied.tasks, 'task')} and {plural(copied.archives, 'archive')}"
        where = f" {held} at revision {copied.revision} to {copied.destination}"
        echo(Styled("Copied", "green"), where)
    if copied.source_moved:
        echo(f"{copied.source} took writes meanwhile, and the copy lacks them.", err=True)


async def _copy(origin: str | None, target: str, identity: str | None) -> Copied:
    async with opened(origin, identity, read_only=True) as source:
        with progress(f"Copying {source.location}") as set_share:
            set_share(0)
            return await source.copy_to(target, progress=set_share)
