"""`towerdo import` and `export`."""

import sys
from pathlib import Path
from typing import Any, get_args

import click

from ..board import Board
from ..core.errors import InvalidInput
from ..plans.options import PLAN_BYTES, ExportFormat, Imported, PlanFormat, PlanOrder
from ..text.styled import Styled
from ..text.words import brief, plural
from .command import caveats_of, on_board, reporting
from .errors import Failure
from .output import echo, progress

STREAM = "-"
_UNRESOLVED_SHOWN = 20
_REMEDIES = {
    "plan_differs": "Add --update to overwrite the board's, or --prefix NAME for another plan.",
    "file_exists": "Add --force to replace a file, or leave FILE out.",
}


def _choice(names: Any) -> click.Choice[str]:
    return click.Choice(get_args(names), case_sensitive=False)


def _failure(error: InvalidInput) -> Exception:
    """Each of a plan's errors gets a line of its own."""
    if remedy := _REMEDIES.get(error.code):
        return Failure([*error.describe(remedy="").split("\n"), remedy])
    return Failure(str(error).split("\n")) if error.code == "bad_plan" else error


def _print_account(done: Imported) -> None:
    verb = Styled("Would import", "yellow") if done.dry_run else Styled("Imported", "green")
    counts = (
        f"{len(done.added):,} added, {len(done.updated):,} updated, {done.unchanged:,} unchanged"
    )
    echo(verb, f": {counts}")
    for name, keys in (("added", done.added), ("updated", done.updated)):
        if keys:
            echo(f"  {name}: {brief(keys)}")
    echo(f"Read as {done.format}. {plural(done.ready, 'task')} ready.")
    if done.assumed:
        echo("Assumed:")
        for line in done.assumed:
            echo(f"  {line}")
    if done.unresolved:
        echo(Styled("These look like dependencies, and hold nothing up:", "yellow"))
        for line in done.unresolved[:_UNRESOLVED_SHOWN]:
            echo(f"  {line}")
        if more := done.unresolved[_UNRESOLVED_SHOWN:]:
            echo(f"  and {len(more):,} more, which --json lists")
    if lines := done.skipped_lines:
        numbers = brief(list(map(str, lines)), 60)
        echo(f"Skipped {plural(len(lines), 'line')} outside the plan's tasks: {numbers}", err=True)


def _source(ctx: click.Context, _parameter: click.Parameter, file: str) -> Path | bytes:
    """Reads stdin before the event loop starts: Ctrl-C could not end a thread that waits for it."""
    if file != STREAM or ctx.resilient_parsing:
        return Path(file)
    return sys.stdin.buffer.read(PLAN_BYTES + 1)


@click.command("import")
@click.argument("source", metavar="FILE", type=click.Path(allow_dash=True), callback=_source)
@click.option("--update", is_flag=True, help="Also overwrite tasks that are on the board.")
@click.option("--dry-run", is_flag=True, help="Check the plan, and write nothing.")
@click.option("--prefix", default="", metavar="NAME", help="Begin each key with NAME-.")
@click.option(
    "--order",
    type=_choice(PlanOrder),
    default="auto",
    help="auto: phases in order. strict: line by line. none: written dependencies only.",
)
@click.option("-f", "--format", type=_choice(PlanFormat), help="Default: as the plan looks.")
@click.option("--tag", metavar="NAME", help="The task-master tag to import. Default: master.")
@click.option("--encoding", default="utf-8", metavar="NAME", help="Default: utf-8.")
@reporting(_print_account, read_only=lambda parameters: parameters["dry_run"], warns=False)
async def import_plan(board: Board, source: Path | bytes, **options: Any) -> Imported:
    """Add the tasks of a plan, all or none. FILE may be a folder, or - for stdin.

    A plan is a Markdown checklist, list or table, JSON, JSON Lines, CSV or TSV, or what spec-kit,
    Kiro, OpenSpec, task-master, beads, Backlog.md, ralph or `gh issue list --json` wrote. Tasks
    that the plan leaves out stay as they are, and no work is reopened.

    \b
    Examples:
      towerdo import plan.md --dry-run
      towerdo import specs/002-search/tasks.md --prefix search
      gh issue list --json number,title,body,labels,state | towerdo import - --update
    """
    try:
        return await board.import_plan(source, **options)
    except InvalidInput as error:
        raise _failure(error) from None


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, dir_okay=False), default=STREAM)
@click.option("-f", "--format", type=_choice(ExportFormat), help="Default: as FILE's name ends.")
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@click.option("--open", "only_open", is_flag=True, help="Leave closed tasks out.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@on_board(read_only=True)
async def export(
    board: Board, file: str, format: ExportFormat | None, as_json: bool, **options: bool
) -> None:
    """Write the tasks as a plan that `import` reads back, to FILE or else to stdout.

    The format is JSON unless FILE's name or --format says otherwise. Notes, mail, findings and
    history are no part of a plan; `towerdo copy` keeps those.

    \b
    Examples:
      towerdo export plan.md
      towerdo export --open --format jsonl | jq -r .subject
    """
    to = None if file == STREAM else file
    with progress(f"Reading {board.location}"):
        if not (await board.info()).exists:
            raise InvalidInput(f"there is no board at {board.location}", "check the path or URL")
        try:
            text = await board.export_plan(to, format="json" if as_json else format, **options)
        except InvalidInput as error:
            raise _failure(error) from None
    for caveat in await caveats_of(board, skipped=True):
        echo(caveat, err=True)
    data = text.encode()
    if len(data) > PLAN_BYTES:
        echo(
            f"Import reads up to {PLAN_BYTES >> 20} MiB; `towerdo copy` moves any board.", err=True
        )
    if to is None:
        click.echo(data, nl=False)
    else:
        echo(Styled("Exported", "green"), f" to {file}")
