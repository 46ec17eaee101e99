"""The report of a run: what needs a person, and what became of each task."""

from ..core.attempts import Attempt
from ..core.board_state import BoardState
from ..core.identity import TOWER
from ..core.records import Record, State
from ..core.text import cut
from .efforts import Effort, efforts_since, time_taken
from .needs import Need, needs
from .reasons import reason_for
from .stats import Totals, stats_of

SUMMARY_CHARS = 400


class ReportedTask(Record, frozen=True, omit_defaults=False):
    """What became of one task."""

    key: str
    subject: str
    state: State
    """If its holder is known to be gone, the state that it will have once released."""
    worker: str | None
    """Its owner, or else whoever ran it last."""
    summary: str | None
    """The first 400 characters of its result, its question, or why it cannot go on."""
    updated_at: float
    running: float
    """Milliseconds that `attempts` took."""
    attempts: tuple[Attempt, ...]
    """Those in the report's period."""
    depends_on: tuple[str, ...]
    parent: str | None
    group: bool
    approver: str | None
    reviewer: str | None
    branch: str | None


class Report(Record, frozen=True, omit_defaults=False):
    """What happened on a board, and what needs a person now."""

    location: str
    since: float | None
    now: float
    needs: list[Need]
    """Everyone's, however old, oldest first."""
    total: Totals
    workers: list[Totals]
    tasks: list[ReportedTask]
    """Those that are open or were changed in the period, in the order added."""


def report(board: BoardState, location: str, since: float | None) -> Report:
    efforts = efforts_since(board, since)
    stats = stats_of(board, efforts, "worker", since)
    return Report(
        location=location,
        since=since,
        now=board.now,
        needs=needs(board, TOWER),
        total=stats.total,
        workers=[row for row in stats.rows if row.name is not None],
        tasks=[_reported(board, effort) for effort in efforts],
    )


def _reported(board: BoardState, effort: Effort) -> ReportedTask:
    task = effort.task
    summary = reason_for(board, task, effort.state)
    if summary is None and task.key in board.threads and (note := board.result_note(task.key)):
        summary = note.body
    return ReportedTask(
        key=task.key,
        subject=task.subject,
        state=effort.state,
        worker=effort.worker,
        summary=summary and cut(summary, SUMMARY_CHARS),
        updated_at=task.updated_at,
        running=sum([time_taken(attempt, board.now) for attempt in effort.attempts]),
        attempts=effort.attempts,
        depends_on=task.depends_on,
        parent=task.parent,
        group=task.group,
        approver=task.approver,
        reviewer=task.reviewer,
        branch=task.branch,
    )
