"""`towerdo gc`: compact the log, and prune its archives when asked."""

from datetime import timedelta

import click

from ..board import Board
from ..core.records import Record
from ..core.upkeep import Archive, Compaction
from ..text.styled import Styled
from ..text.words import plural
from .command import reporting
from .output import byte_size, echo
from .times import parse_duration


class GcResult(Record, frozen=True):
    """What `gc` did."""

    compaction: Compaction | None
    """Null with `--no-compact` or `--dry-run`."""
    pruned: list[Archive]
    """The archives that were deleted, or would be."""
    dry_run: bool


def _print_result(result: GcResult) -> None:
    if compaction := result.compaction:
        sizes = f"{byte_size(compaction.bytes_before)} to {byte_size(compaction.bytes_after)}"
        echo(Styled("Compacted", "green"), f" {sizes}; the old log is {compaction.archived}")
    if result.pruned or not compaction:
        freed = byte_size(sum(archive.size for archive in result.pruned))
        verb = Styled("Would delete", "yellow") if result.dry_run else Styled("Deleted", "green")
        echo(verb, f" {plural(len(result.pruned), 'archive')}, {freed}")
        for archive in result.pruned:
            echo(f"  {archive.name}")


@click.command()
@click.option(
    "--drop-skipped", is_flag=True, help="Go ahead even though some lines are unreadable."
)
@click.option(
    "--prune",
    type=parse_duration,
    metavar="AGE",
    help="Also delete earlier archives older than this, such as 30d, for good.",
)
@click.option("--no-compact", is_flag=True, help="Only prune.")
@click.option("--dry-run", is_flag=True, help="Only list what --prune would delete.")
@reporting(_print_result, read_only=lambda parameters: parameters["dry_run"])
async def gc(
    board: Board, drop_skipped: bool, prune: timedelta | None, no_compact: bool, dry_run: bool
) -> GcResult:
    """Compact the log to one line a row, and archive the old one. Needs --as tower.

    Agents may keep working meanwhile. The archives hold the history that `log` and `restore`
    read, and nothing but --prune deletes them. It spares the archive that the same run makes.

    \b
    Examples:
      towerdo gc --as tower
      towerdo gc --prune 30d --dry-run
      towerdo gc --prune 30d --as tower
    """
    if prune is None and (no_compact or dry_run):
        raise click.UsageError("--no-compact and --dry-run go with --prune; add it")
    compaction = None if no_compact or dry_run else await board.compact(drop_skipped=drop_skipped)
    if prune is None:
        return GcResult(compaction, [], dry_run)
    pruned = await board.prune(prune, keep=1 if compaction else 0, dry_run=dry_run)
    return GcResult(compaction, pruned, dry_run)
