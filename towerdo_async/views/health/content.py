"""Checks of a board as a whole, which are the same in every store."""

from collections.abc import Iterator

from ...core.board_state import BoardState
from ...core.indexes.findings import Backlog
from .links import check_links
from .remedies import diagnose
from .report import Checkup, Diagnosis, DiskUse
from .tasks import check_tasks

LARGE_ARCHIVES = 100 << 20
LARGE_LOG = 10 << 20


def checkup_of(state: BoardState, archive_sizes: list[int]) -> Checkup:
    log = state.log()
    found = [
        diagnose("board", likely.reason, "use_board", "note", other=likely.location)
        for likely in log.siblings()
    ]
    if log.size is None:
        missing = diagnose("board", "there is no board here yet", "no_board", "note")
        return Checkup(log.location, None, None, [missing, *found])
    disk = DiskUse(log.size, len(archive_sizes), sum(archive_sizes))
    found += [*_snapshot(state), *check_links(state), *check_tasks(state)]
    found += [*_budgets(state), *_size(state, disk)]
    return Checkup(log.location, state.fold.revision, disk, found)


def _snapshot(state: BoardState) -> Iterator[Diagnosis]:
    if missing := state.fold.frame.snapshot_left:
        message = (
            f"the log lacks {missing:,} of the snapshot lines that its header announces, so rows "
            "may be lost and the next writes will not move the revision"
        )
        yield diagnose("snapshot", message, "short_snapshot")


def _budgets(state: BoardState) -> Iterator[Diagnosis]:
    findings = len(state.fold.index(Backlog))
    for rows, count, budget in (
        ("tasks", len(state.work.open), state.settings.max_open_tasks),
        ("findings", findings, state.settings.max_open_findings),
    ):
        if count >= budget:
            message = f"the budget of open {rows} is full: {count:,} of {budget:,}"
            yield diagnose("budget", message, "full_budget", "note", other=rows)


def _size(state: BoardState, disk: DiskUse) -> Iterator[Diagnosis]:
    fold = state.fold
    rows = len(fold.tasks.rows) + len(fold.messages.rows) + len(fold.findings.rows)
    if disk.log_bytes >= LARGE_LOG and fold.lines >= 2 * rows:
        message = f"the log has {fold.lines:,} lines, and needs only {rows:,}"
        yield diagnose("size", message, "compact", "note")
    if disk.archive_bytes >= LARGE_ARCHIVES:
        yield diagnose(
            "size", f"the archives take over {LARGE_ARCHIVES >> 20} MiB", "prune", "note"
        )
