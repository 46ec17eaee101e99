"""`towerdo finding`: things noticed outside the task at hand."""

from datetime import timedelta
from functools import partial

import click

from ..board import Board
from ..core import limits
from ..core.records import FINDING_KINDS, SEVERITIES, Finding, FindingKind, Severity
from ..core.text import duration
from ..text.pages import finding_page
from ..text.styled import Styled
from ..text.table_rows import FINDING_COLUMNS, finding_row
from ..views.findings import FindingJson, ListedFinding
from ..views.widen import widen
from .command import reporting
from .output import echo, echo_lines, hint, table, wall_clock
from .parameters import authors, finding_ids, limit_option, text_or_stdin
from .times import parse_duration

LONGEST_SNOOZE = duration(limits.LONGEST_SNOOZE)

ids_argument = click.argument("ids", nargs=-1, required=True, shell_complete=finding_ids)
reason_option = click.option("-r", "--reason", required=True, help="Why, in one line.")


@click.group()
def finding() -> None:
    """File, list and settle findings: things noticed along the way.

    \b
    Examples:
      towerdo finding add "The lexer drops tabs" --location src/lexer.py:40
      towerdo finding list
    """


def _print_findings(findings: list[ListedFinding]) -> None:
    now = wall_clock()
    table(FINDING_COLUMNS, (finding_row(listed, now) for listed in findings))
    if not findings:
        hint("No finding matches. Closed ones are listed with --all.")


def _print_finding(listed: ListedFinding) -> None:
    echo_lines(finding_page(listed, wall_clock()))


def _announce(verb: str, changed: Finding) -> None:
    echo(Styled(verb, "green"), " ", Styled(changed.id, "bold"), ": ", changed.title)


def _print_moved(findings: list[FindingJson]) -> None:
    verbs = {"open": "Reopened", "done": "Closed"}
    for moved in findings:
        _announce(verbs.get(moved.status, moved.status.capitalize()), moved)


def _shaped(findings: list[Finding]) -> list[FindingJson]:
    return [widen(moved, FindingJson) for moved in findings]


@finding.command("list")
@click.argument("words", nargs=-1)
@click.option("-a", "--all", "closed", is_flag=True, help="Closed findings too.")
@click.option("-k", "--kind", type=click.Choice(FINDING_KINDS), help="Only this kind.")
@click.option("-s", "--severity", type=click.Choice(SEVERITIES), help="Only this severity.")
@limit_option
@reporting(_print_findings, read_only=True)
async def list_findings(
    board: Board,
    words: tuple[str, ...],
    closed: bool,
    kind: FindingKind | None,
    severity: Severity | None,
    limit: int | None,
) -> list[ListedFinding]:
    """List findings that hold all of WORDS, the most pressing first.

    \b
    Example:
      towerdo finding list lexer --severity high
    """
    return await board.findings(words, kind=kind, severity=severity, closed=closed, limit=limit)


@finding.command()
@click.argument("id", shell_complete=finding_ids)
@reporting(_print_finding, read_only=True)
async def show(board: Board, id: str) -> ListedFinding:
    """Show a finding in full.

    \b
    Example:
      towerdo finding show f-3fa1c2d4-9b0
    """
    return await board.finding(id)


@finding.command()
@click.argument("title")
@click.argument("summary", required=False, callback=text_or_stdin)
@click.option(
    "-k",
    "--kind",
    type=click.Choice(FINDING_KINDS),
    default="bug",
    show_default=True,
    help="What it is.",
)
@click.option(
    "-s",
    "--severity",
    type=click.Choice(SEVERITIES),
    default="medium",
    show_default=True,
    help="How much it matters.",
)
@click.option("--location", "place", metavar="FILE:LINE", help="Where it is.")
@click.option("--fix", "suggested_fix", help="What you would do about it.")
@reporting(partial(_announce, "Filed"), read_only=False)
async def add(
    board: Board,
    title: str,
    summary: str | None,
    kind: FindingKind,
    severity: Severity,
    place: str | None,
    suggested_fix: str | None,
) -> FindingJson:
    """File a finding.

    SUMMARY is the title again if you leave it out, and "-" reads stdin.

    \b
    Example:
      towerdo finding add "Tokens are logged" "See the debug handler" -k vuln -s high
    """
    summary = title if summary is None else summary
    filed = await board.file_finding(
        kind, title, summary, severity=severity, location=place, suggested_fix=suggested_fix
    )
    return widen(filed, FindingJson)


@finding.command()
@ids_argument
@click.option(
    "-o", "--owner", metavar="IDENTITY", shell_complete=authors, help='Assign it, as "tower".'
)
@reporting(_print_moved, read_only=False)
async def accept(board: Board, ids: tuple[str, ...], owner: str | None) -> list[FindingJson]:
    """Take findings on.

    \b
    Example:
      towerdo finding accept f-3fa1c2d4-9b0 --owner coder-1 --as tower
    """
    return _shaped(await board.update_findings(ids, "accepted", owner=owner))


@finding.command()
@ids_argument
@reason_option
@click.option(
    "--for",
    "span",
    type=parse_duration,
    default=LONGEST_SNOOZE,
    metavar="DURATION",
    help=f"How long. The default and the most is {LONGEST_SNOOZE}.",
)
@reporting(_print_moved, read_only=False)
async def snooze(
    board: Board, ids: tuple[str, ...], reason: str, span: timedelta
) -> list[FindingJson]:
    """Set findings aside for a while.

    \b
    Example:
      towerdo finding snooze f-3fa1c2d4-9b0 --for 7d --reason "After the release"
    """
    milliseconds = span // timedelta(milliseconds=1)
    if not 0 < milliseconds <= limits.LONGEST_SNOOZE:
        raise click.UsageError(f"--for must be more than 0s and at most {LONGEST_SNOOZE}")
    until = await board.now() + milliseconds
    return _shaped(await board.update_findings(ids, "snoozed", reason=reason, snooze_until=until))


@finding.command()
@ids_argument
@reason_option
@reporting(_print_moved, read_only=False)
async def done(board: Board, ids: tuple[str, ...], reason: str) -> list[FindingJson]:
    """Close findings that were dealt with.

    \b
    Example:
      towerdo finding done f-3fa1c2d4-9b0 --reason "Fixed with the new lexer"
    """
    return _shaped(await board.update_findings(ids, "done", reason=reason))


@finding.command()
@ids_argument
@reason_option
@reporting(_print_moved, read_only=False)
async def reject(board: Board, ids: tuple[str, ...], reason: str) -> list[FindingJson]:
    """Close findings that will not be acted on.

    \b
    Example:
      towerdo finding reject f-3fa1c2d4-9b0 --reason "Works as intended"
    """
    return _shaped(await board.update_findings(ids, "rejected", reason=reason))


@finding.command()
@ids_argument
@reporting(_print_moved, read_only=False)
async def reopen(board: Board, ids: tuple[str, ...]) -> list[FindingJson]:
    """Make findings open again, with no owner.

    \b
    Example:
      towerdo finding reopen f-3fa1c2d4-9b0
    """
    return _shaped(await board.update_findings(ids, "open"))
