"""`towerdo status`: the board on one screen."""

from collections.abc import Iterable

import click

from ..board import Board
from ..core.identity import TOWER
from ..core.records import State
from ..core.text import cut
from ..text.needs import need_kind, need_reason
from ..text.styled import Line, Styled, spaced
from ..text.table_rows import STATE_TITLES, finding_row, person_row, tally_line, task_row
from ..text.words import age, plural
from ..views.needs import Need
from ..views.overview import Overview
from ..views.tasks import OPEN_STATES, REASON_CHARS
from .caller import is_person
from .command import option_value, reporting
from .output import columns, echo_lines, titled

SECTION_ROWS = 10

_ORDER = [state for state in STATE_TITLES if state in OPEN_STATES]


def _print_overview(overview: Overview) -> None:
    now, totals = overview.now, overview.totals
    title = f"{overview.board} · revision {overview.revision} · as {overview.identity}"
    needs = (_need_row(need, now) for need in overview.needs)
    people = (person_row(person, now) for person in overview.people)
    findings = (finding_row(finding, now) for finding in overview.findings)
    sections = [
        [[Styled(title, "dim")], tally_line(overview.states)],
        _section("Needs you: towerdo needs", needs, totals["needs"], "needs --all"),
        *(_tasks_section(overview, state) for state in _ORDER),
        _section("Who", people, totals["people"], "who"),
        _section("Findings", findings, totals["findings"], "finding list"),
        _notices(overview),
    ]
    echo_lines(spaced(filter(None, sections)))


def _need_row(need: Need, now: float) -> Line:
    reason = cut(" ".join(need_reason(need).split()), REASON_CHARS)
    when = Styled(age(now, need.since), "dim")
    return [need_kind(need), Styled(need.key, "bold"), need.subject, when, reason]


def _tasks_section(overview: Overview, state: State) -> list[Line]:
    """A task that is among the needs is not listed again."""
    tasks = [task for task in overview.tasks if task.state == state]
    among_needs = {need.key for need in overview.needs if need.kind != "abandoned"}
    rows = [task_row(task, overview.now) for task in tasks if task.key not in among_needs]
    # The section's title gives the state, and `list` has room for the labels.
    brief = ([key, owner, subject, when, note] for key, _, _, owner, subject, _, when, note in rows)
    total = overview.states[state] - len(tasks) + len(rows)
    return _section(STATE_TITLES[state], brief, total, f"list --state {state}")


def _section(title: str, shown: Iterable[Line], total: int, command: str) -> list[Line]:
    rows = list(shown)
    return titled(title, columns(rows), total - len(rows), command)


def _notices(overview: Overview) -> list[Line]:
    is_full = sum(overview.states[state] for state in OPEN_STATES) >= overview.max_open_tasks
    for_tower = overview.unread_by_tower if is_person() and overview.identity != TOWER else 0
    notices = [
        (not any(overview.states.values()), "No tasks yet", 'add "SUBJECT"'),
        (overview.unread, plural(overview.unread, "unread message"), "inbox"),
        (for_tower, f"{plural(for_tower, 'unread message')} for tower", "inbox"),
        (overview.collisions, plural(overview.collisions, "collision"), "conflicts --collisions"),
        (overview.skipped, plural(overview.skipped, "unreadable line"), "doctor"),
        (is_full, "No room for more open tasks", "config max-open-tasks NUMBER --as tower"),
    ]
    lines: list[Line] = [
        [Styled(notice, "yellow"), Styled(f": towerdo {command}", "dim")]
        for applies, notice, command in notices
        if applies
    ]
    return [*lines, [Styled(overview.board_hint, "yellow")]] if overview.board_hint else lines


@click.command()
@reporting(_print_overview, read_only=True, warns=False)
async def status(board: Board) -> Overview:
    """Show what needs you, the open work, and who is around.

    \b
    Examples:
      towerdo status
      towerdo status --json | jq .states
    """
    limit = None if option_value("as_json") else SECTION_ROWS
    return await board.overview(limit=limit, supervising=is_person())
