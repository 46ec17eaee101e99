"""Taking a task, and giving it back unfinished."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from heapq import merge

from msgspec import Struct
from msgspec.structs import replace

from .. import limits, notes
from ..attempts import Ending
from ..board_state import BoardState, Decision
from ..errors import InvalidInput, NotOwner
from ..events import Event
from ..fields import clean_identity
from ..gates import reopened
from ..identity import TOWER
from ..indexes.queues import ANY_TASK, Place, Queue, Selection, place
from ..records import Task, TaskRow
from ..session import NotOnRecord
from ..text import inert, quote, strings, trim
from . import tasks
from .lines import NO_DETAILS, Details, note_text, task_lines
from .ownership import require_own, require_own_or_stale
from .refusals import (
    not_ready,
    parked_refusal,
    require_no_blocker,
    require_no_runner,
    require_not_awaiting,
    require_open,
)
from .writing import put


class Want(Struct, frozen=True):
    """What a claimer takes, and how."""

    selection: Selection = ANY_TASK
    resumes: bool = False
    """It first takes up what an ended session had started under its identity."""
    is_worker: bool = False
    """It is a worker loop, so its claim ends with its session."""
    attempts: int = limits.ATTEMPTS
    """It parks a task that has failed this often, in place of taking it."""
    looks_for_lost: bool = True
    """Whether to ask who is live, to find the claims of sessions that have ended."""
    accepts: Callable[[Task], bool] | None = None
    """A last check of each candidate, for what an index cannot know."""


def selecting(labels: Collection[str], without: Collection[str] = ()) -> Selection:
    if labels == without == ():
        return ANY_TASK
    return Selection(_as_stored("labels", labels), _as_stored("without", without))


def _as_stored(name: str, labels: Collection[str]) -> frozenset[str]:
    return frozenset(filter(None, map(trim, strings(name, labels))))


def claim(board: BoardState, caller: str, key: str) -> Decision[Task]:
    row = board.row(key)
    task = row.task
    require_open(task, "claim")
    if task.status == "in_progress" and not board.is_stale(row, caller):
        under = f" under {quote(task.owner)}" if task.owner else ""
        raise NotOwner(
            f'task "{task.key}" is already in progress{under}',
            "claim another, or have it released first",
            code="in_progress",
            key=task.key,
            owner=task.owner,
        )
    require_own_or_stale(board, caller, row, "claim")
    require_not_awaiting(task, "claim it")
    if task.status == "blocked":
        raise parked_refusal(task)
    if board.state(task.key) not in ("ready", "running"):
        raise not_ready(board, task, "in_progress")
    require_no_blocker(board, task, task)
    if task.stage == "finished":
        cause = "its work is finished, and waits for a runner to merge it"
        raise InvalidInput(cause, "start a runner", code="awaits_runner").on_task(task.key)
    require_no_runner(board, caller)
    return take(board, caller, task, Want())


def claim_next(board: BoardState, caller: str, want: Want) -> Decision[Task | None]:
    """Claim the best task, parking on the way those that have failed too often."""
    if not want.is_worker:
        require_no_runner(board, caller)
    lines: list[Event] = []
    for row in candidates(board, caller, want):
        if (want.resumes or want.is_worker) and not board.session.finds_its_record():
            raise NotOnRecord(
                "this session's heartbeat cannot be recorded, so another could take the same "
                "task, and nothing was claimed",
                "check the board's health",
                code="no_heartbeat",
            )
        is_lost = row.task.status == "in_progress"
        if row.history.failures + is_lost < want.attempts or row.task.stage == "finished":
            claimed, task = take(board, caller, row.task, want)
            return [*lines, *claimed], task
        lines += _park_exhausted(board, caller, row)
    return lines, None


def next_for(board: BoardState, caller: str, want: Want) -> TaskRow | None:
    """The row that `claim_next` would take or park."""
    return next(candidates(board, caller, want), None)


def candidates(board: BoardState, caller: str, want: Want) -> Iterator[TaskRow]:
    """What `caller` could claim, best first. It never includes unstarted work of another's."""
    seen = set[str]()
    for queue in _queues(board, caller, want):
        for _, _, key in queue:
            row = board.rows[key]
            if key not in seen and (want.accepts is None or want.accepts(row.task)):
                seen.add(key)
                yield row


def _queues(board: BoardState, caller: str, want: Want) -> Iterator[Iterable[Place]]:
    work, selection = board.work, want.selection
    if caller in work.reviewed_by:
        selection = selection._replace(reviewer=caller)
    if want.resumes and want.looks_for_lost:
        running = work.in_state["running"]
        own = [running[key] for key in work.owned.get(caller, set()) & running.keys()]
        yield _in_order(board, selection, list(filter(board.was_left_behind, own)))
    yield work.queue(selection, caller)
    unowned = work.queue(selection, None)
    if stale := _stale_claims(board, caller, want):
        yield merge(_in_order(board, selection, stale), unowned)
    elif board.spread and unowned:
        yield [unowned[board.spread % _count_of_best_priority(unowned)]]
    yield unowned


def _count_of_best_priority(queue: Queue) -> int:
    return queue.bisect_left((queue[0][0] + 1, 0, ""))


def take(board: BoardState, caller: str, old: Task, want: Want) -> Decision[Task]:
    held = old.held or want.selection.is_runner
    task = replace(old, status="in_progress", owner=caller, updated_at=board.now, held=held)
    session = board.session.id if want.resumes or want.is_worker else None
    ending = Ending(error=why_lost(old)) if old.status == "in_progress" else None
    details = Details(ending=ending, is_claim=True, session=session, by_worker=want.is_worker)
    return task_lines(board, caller, task, details), task


def give_back(
    board: BoardState, caller: str, task: Task, details: Details = NO_DETAILS
) -> Decision[Task]:
    """Record `task` as pending again, and assigned as it was before its claim."""
    owner = task.owner if board.rows[task.key].history.was_assigned else None
    return put(board, caller, replace(task, status="pending", owner=owner), details)


def park(
    board: BoardState, caller: str, key: str, failures: int, error: str, ending: Ending | None
) -> Decision[Task]:
    """Fail a task that has had its attempts. It has no owner, so whoever mends it may retry it."""
    reason = f"failed after {failures} attempt{'s' * (failures != 1)}: {error}"
    task = replace(reopened(board.rows[key].task, "blocked"), owner=None)
    return put(board, caller, task, Details(notes=[(notes.FAILURE, reason)], ending=ending))


def unclaim(board: BoardState, caller: str, taken: Task | None) -> Decision[None]:
    """Hand back a claim whose caller went away before it heard of it."""
    if taken is None or board.find(taken.key) != taken:
        return [], None
    return give_back(board, caller, taken)[0], None


def release(board: BoardState, caller: str, key: str, reason: str | None = None) -> Decision[Task]:
    """From `tower`, on a task that is not running, it also lifts a runner's hold."""
    row = board.row(key)
    task = row.task
    require_open(task, "release")
    require_not_awaiting(task, "release it")
    require_own(board, caller, row)
    if task.status == "in_progress":
        task = replace(task, status="pending")
    elif task.held and caller == TOWER:
        task = replace(reopened(task, task.status), held=False)
    said = [] if reason is None else [(notes.NOTE, note_text(task.key, "reason", reason))]
    return put(board, caller, replace(task, owner=None), Details(notes=said))


def reassign(board: BoardState, caller: str, key: str, owner: str) -> Decision[Task]:
    task = board.row(key).task
    require_open(task, "reassign")
    change: dict[str, object] = {"key": key, "owner": clean_identity("owner", owner)}
    if task.status == "in_progress" and change["owner"] != task.owner:
        change["status"] = "pending"  # for its new owner to claim
    lines, (task,) = tasks.update(board, caller, [change])
    return lines, task


def _stale_claims(board: BoardState, caller: str, want: Want) -> list[TaskRow]:
    work = board.work
    rows = work.running_since(board.now - board.settings.takeover_after)
    if not (rows or (want.looks_for_lost and work.claimed_in)):
        return []
    rows = [row for row in rows if not row.by_worker]
    if want.looks_for_lost:
        for session, keys in work.claimed_in.items():
            if not board.is_session_live(session):
                rows += [work.open[key] for key in keys if work.state(key) == "running"]
    return [row for row in rows if board.is_stale(row, caller)]


def _in_order(board: BoardState, selection: Selection, rows: list[TaskRow]) -> Iterator[Place]:
    def is_free(key: str) -> bool:
        family = board.families.get(key)
        return not (board.is_blocked(key) or (family and family.awaited))

    return iter(sorted(place(r) for r in rows if selection.admits(r.task) and is_free(r.task.key)))


def why_lost(task: Task) -> str:
    return f"worker {inert(task.owner or '?')} stopped without finishing"


def _park_exhausted(board: BoardState, caller: str, row: TaskRow) -> Sequence[Event]:
    history, key = row.history, row.task.key
    if row.task.status == "in_progress":
        error = why_lost(row.task)
        return park(board, caller, key, history.failures + 1, error, Ending("lost", error))[0]
    errors = (run.error for run in reversed(history.runs) if run.error)
    return park(board, caller, key, history.failures, next(errors, "sent back"), None)[0]
