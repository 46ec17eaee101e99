"""`towerdo report` and `stats`: what the work came to."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from heapq import nlargest
from pathlib import Path
from typing import get_args

import anyio
import click

from ..board import Board
from ..core.identity import TOWER
from ..core.records import State
from ..core.text import cut
from ..text.amounts import amount, time_spent, usage_text
from ..text.needs import settling_commands
from ..text.states import STATE_GLYPHS, STATE_STYLES, tally
from ..text.styled import Line, Styled, spaced
from ..text.words import plural
from ..views.needs import Need
from ..views.report import Report, ReportedTask
from ..views.stats import SETBACKS, Stats, StatsBy, Totals
from .caller import name_to_type
from .command import reporting
from .output import INDENT, columns, echo, echo_lines, hint, table, titled
from .periods import local_time, since_option

# So that the report stays at about a screen: the most rows under each heading.
MOST_NEEDS = MOST_DONE = MOST_WORKERS = 5
MOST_OTHERS = 3
MOST_USAGE_COLUMNS = 12
TEXT_CHARS = 160


def _print_report(report: Report) -> None:
    if not report.tasks:
        hint("No task is open, and none was closed in that time.")
        return
    sections = [
        _headline(report),
        _needs("Needs you", [need for need in report.needs if need.kind != "failure"]),
        _needs("Failed", [need for need in report.needs if need.kind == "failure"]),
        _tasks("Done", report, "done", MOST_DONE),
        _tasks("Running", report, "running", MOST_OTHERS),
        _tasks("Cancelled", report, "cancelled", MOST_OTHERS),
        _retried(report),
        _workers(report.workers),
    ]
    echo_lines(spaced(filter(None, sections)))


def _headline(report: Report) -> list[Line]:
    total, counts = report.total, dict(report.total.counts)
    done = Styled(f"{counts.pop('done', 0):,} of {plural(total.tasks, 'task')} done", "bold")
    period = "" if report.since is None else f" since {local_time(report.since)}"
    lines: list[Line] = [[done, period, f"; {tally(counts)}" if counts else ""]]
    if total.attempts:
        spent = f"{time_spent(total.running)} of work in {plural(total.attempts, 'attempt')}"
        usage = f"; {cut(usage_text(total.usage), TEXT_CHARS)}" if total.usage else ""
        lines.append([spent, usage])
    return lines


def _section(title: str, count: int, lines: Sequence[Line], most: int, rest: str) -> list[Line]:
    return titled(f"{title} ({count:,})", lines, count - most, rest)


def _needs(title: str, needs: list[Need]) -> list[Line]:
    def lines(need: Need) -> Iterator[Line]:
        state: State = "failed" if need.kind == "failure" else "needs_answer"
        mark = Styled(STATE_GLYPHS[state], STATE_STYLES[state])
        whose = "" if need.identity == TOWER else f" for {need.identity}"
        kind = "" if need.kind == "failure" else f"{need.kind}{whose}: "
        yield [INDENT, mark, " ", Styled(need.key, "bold"), f"  {kind}{_one_line(need.text)}"]
        commands = settling_commands(need, name_to_type(need.identity))
        yield [INDENT * 2, Styled("  or  ".join(commands), "cyan")]

    shown = [line for need in needs[:MOST_NEEDS] for line in lines(need)]
    return _section(title, len(needs), shown, MOST_NEEDS, "needs --as tower")


def _tasks(title: str, report: Report, state: State, most: int) -> list[Line]:
    def row(task: ReportedTask) -> Line:
        return [
            Styled(f"{STATE_GLYPHS[state]} {task.key}", STATE_STYLES[state]),
            Styled(task.worker or "", "cyan"),
            Styled(time_spent(task.running) if task.attempts else "", "dim"),
            _one_line(task.subject + (f": {task.summary}" if task.summary else "")),
        ]

    tasks = [task for task in report.tasks if task.state == state and not task.group]
    latest = nlargest(most, reversed(tasks), key=lambda task: task.updated_at)[::-1]
    rest = f"list --state {state}"
    return _section(title, len(tasks), columns(list(map(row, latest))), most, rest)


def _retried(report: Report) -> list[Line]:
    """Attempts that went wrong, at tasks that have moved on since."""
    setbacks = [
        (task, attempt)
        for task in report.tasks
        if task.state != "failed"
        for attempt in task.attempts
        if attempt.outcome in SETBACKS
    ]
    rows: list[Line] = [
        [
            Styled(f"↻ {task.key}", "yellow"),
            Styled(attempt.worker or "", "cyan"),
            _one_line(": ".join(filter(None, [attempt.outcome, attempt.error]))),
        ]
        for task, attempt in nlargest(MOST_OTHERS, setbacks, key=lambda pair: pair[1].started)[::-1]
    ]
    rest = "report --html report.html"
    return _section("Setbacks", len(setbacks), columns(rows), MOST_OTHERS, rest)


def _workers(workers: list[Totals]) -> list[Line]:
    busy = [worker for worker in workers if worker.attempts or "done" in worker.counts]
    rows: list[Line] = [
        [
            Styled(worker.name or "", "cyan"),
            f"{worker.counts.get('done', 0):,} done",
            plural(worker.failures, "failed attempt") if worker.failures else "",
            time_spent(worker.running),
            cut(usage_text(worker.usage), TEXT_CHARS),
        ]
        for worker in busy[:MOST_WORKERS]
    ]
    return _section("Workers", len(busy), columns(rows), MOST_WORKERS, "stats --by worker")


def _one_line(text: str) -> str:
    lines = (" ".join(line.split()) for line in text.splitlines())
    return cut(" · ".join(filter(None, lines)), TEXT_CHARS)


@click.command()
@since_option
@click.option(
    "--html",
    "page",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write a web page, with a timeline, the plan's graph and every task.",
)
@reporting(_print_report, read_only=True)
async def report(board: Board, since: datetime | timedelta | None, page: Path | None) -> Report:
    """Show what needs a person, what was done and by whom, what failed, and time and usage.

    \b
    Examples:
      towerdo report --since 8h
      towerdo report --html report.html
    """
    if str(page) == "-":
        raise click.BadParameter("name a file, such as report.html", param_hint="--html")
    found = await board.report(since=since)
    if page is not None:
        await anyio.to_thread.run_sync(_write_page, found, page)
    return found


def _write_page(report: Report, path: Path) -> None:
    from ..text.page import is_report_page, report_page

    try:
        # A slip in completing FILE must not overwrite the plan or the board.
        if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
            with path.open("rb") as file:
                if (start := file.read(1_000)) and not is_report_page(start):
                    raise click.ClickException(f"{path} is not a report; name an .html file")
        path.write_text(report_page(report), encoding="utf-8")
    except OSError as error:
        raise click.ClickException(
            f"{path} cannot be written ({error.strerror}); name another place"
        ) from None


def _print_stats(stats: Stats) -> None:
    if not stats.total.tasks:
        hint("No task is open, and none was closed in that time.")
        return
    measures = list(stats.total.usage)[:MOST_USAGE_COLUMNS]

    def row(name: Styled, totals: Totals) -> Line:
        done, failed, cancelled = (totals.counts.get(s, 0) for s in ("done", "failed", "cancelled"))
        counts = totals.tasks - done - failed - cancelled, done, failed, cancelled, totals.attempts
        times = map(time_spent, (totals.waiting, totals.running))
        usage = (amount(totals.usage.get(measure, 0)) for measure in measures)
        return [name, *map(amount, counts), *times, *usage]

    headings = "OPEN", "DONE", "FAILED", "CANCELLED", "ATTEMPTS", "WAITING", "RUNNING"
    rows = [row(Styled(totals.name or "(none)", "cyan"), totals) for totals in stats.rows]
    rows.append(row(Styled("(total)", "bold"), stats.total))
    table([stats.by.upper(), *headings, *map(str.upper, measures)], rows)
    if len(stats.total.usage) > len(measures):
        echo(f"These are the first {len(measures)} kinds of usage; --json has all.", err=True)


@click.command()
@click.option(
    "--by",
    type=click.Choice(get_args(StatsBy), case_sensitive=False),
    default="label",
    show_default=True,
    help="What each row is.",
)
@since_option
@reporting(_print_stats, read_only=True)
async def stats(board: Board, by: StatsBy, since: datetime | timedelta | None) -> Stats:
    """Show counts, waiting and running time and summed usage, by label, worker or group.

    Waiting is the time for which tasks were ready before a worker claimed them.

    \b
    Examples:
      towerdo stats
      towerdo stats --by worker --since 8h
    """
    return await board.stats(by, since=since)
