"""A worker loop's writes: taking a task, and each way that its attempt can end.

Every ending goes through `end_attempt`, which checks that the worker still holds its task. The
owner guard would not do: it lets anyone complete a task that was released a moment ago.
"""

from collections.abc import Callable, Collection, Sequence
from itertools import takewhile
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from .. import limits, notes
from ..attempts import FAILURES, Ending, Usage, summed
from ..board_state import BoardState, Decision
from ..errors import InvalidInput
from ..events import Event, MessageEvent, TaskEvent
from ..facts import TaskFacts
from ..gates import finished, is_finished, reopened
from ..log.attachments import ATTEMPTS, attachment
from ..patches import Patch, TaskInput, as_mapping
from ..readiness import ancestors
from ..records import OPTIONAL, History, Run, Task
from ..text import cut, duration, inert
from ..values import Value
from . import claims, decisions, outcomes, tasks
from .lines import Details, note_line
from .writing import put

# How often one task may leave its body to wait for subtasks or an answer.
MOST_WAITS = 100
# Begins the id of a question that came from `job.ask`.
_BODY_QUESTION = "job-"

# Records how an attempt ended, given the task as it now is and what the attempt used.
EndRule = Callable[[BoardState, str, Task, Usage | None], Decision[Task]]


class Claim(Struct, frozen=True):
    """A worker's hold on a task, and what its body is to be given."""

    task: Task
    number: int
    """Which of the task's claims it is, from 1."""
    failures: int
    last_error: str | None
    input: str | None
    results: dict[str, Value | None] | None
    """Of the tasks that it builds on. None if those may be too many to gather inside a commit."""
    answers: Sequence[str]


class Loss(Struct, frozen=True):
    """The write that ended a claim: the task as that left it, and whether its worker made it."""

    task: Task | None
    is_own: bool


class Ended(Struct, frozen=True):
    """What became of an attempt's task."""

    task: Task | None
    """None if someone other than its worker ended the claim."""
    own_result: Value | None = None
    """If the body finished the task itself: what it finished it with."""
    was_held: bool = False


def claim_next(board: BoardState, caller: str, want: claims.Want) -> Decision[Claim | None]:
    lines, task = claims.claim_next(board, caller, want)
    if task is None:
        return lines, None
    key = task.key
    before = board.rows[key]  # the claim's own line is not folded yet
    history = before.history
    failures, errors = history.failures, errors_of(history)
    if before.task.status == "in_progress":
        failures += 1
        errors.append(claims.why_lost(before.task))
    answers = _answers_to_bodies(board, key) if key in board.threads else []
    last_error = errors[-1] if errors else None
    results = _few_results(board, task)
    number, input = history.claims + 1, board.input_json(key)
    return lines, Claim(task, number, failures, last_error, input, results, answers)


def errors_of(history: History) -> list[str]:
    """Of the attempts that count towards parking a task, oldest first."""
    if not history.failures:
        return []
    failed = [run for run in history.runs if run.outcome in FAILURES]
    return [run.error or run.outcome for run in failed[-history.failures :]]


def result_of(board: TaskFacts, key: str) -> Value | None:
    note = board.result_note(key)
    return None if note is None else notes.value_of(note)


def holds(board: BoardState, claim: Claim) -> bool:
    row = board.rows.get(claim.task.key)
    if row is None or row.task.status != "in_progress" or row.task.owner != claim.task.owner:
        return False
    if row.session is None:  # tower-do's compaction drops the session and the earlier claims
        return row.history.claims <= claim.number
    return row.session == board.session.id and row.history.claims == claim.number


def loss_of(board: BoardState, claim: Claim) -> Loss | None:
    """None while the claim lasts."""
    if holds(board, claim):
        return None
    key, worker = claim.task.key, claim.task.owner
    row = board.rows.get(key)
    if row is None:
        return Loss(None, is_own=False)
    # The row does not say who wrote it. Failing the recent events, its owner's clock is a clue.
    loss = Loss(row.task, row.task.owner == worker and row.touched_at == row.task.updated_at)
    for event in reversed(board.fold.recent):
        if type(event) is TaskEvent and event.key == key and (task := event.task):
            if task.status != "in_progress" or task.owner != worker:
                loss = Loss(task, event.by == worker)
            elif event.session == board.session.id and event.at == claim.task.updated_at:
                break
    return loss


def end_attempt(
    board: BoardState, caller: str, claim: Claim, rule: EndRule, usage: Usage | None
) -> Decision[Ended]:
    """Apply `rule` if the claim lasts. It is safe to repeat this after a write in doubt."""
    key = claim.task.key
    if (loss := loss_of(board, claim)) is None:
        lines, task = rule(board, caller, board.rows[key].task, usage)
        return lines, Ended(task, was_held=True)
    if loss.task is None:
        return [], Ended(None)
    lines = _amend_attempt(board, caller, claim, loss, usage)
    if not loss.is_own:
        return lines, Ended(None)
    return lines, Ended(board.rows[key].task, result_of(board, key))


def complete(
    board: BoardState,
    caller: str,
    task: Task,
    usage: Usage | None,
    *,
    result: Value | None,
    files: Collection[str],
) -> Decision[Task]:
    family = board.families.get(task.key)
    if (family and family.awaited) or (task.blocked_by and board.blockers(task.key)):
        return wait(board, caller, task, usage)
    ending = Ending(usage=usage) if usage else None
    try:
        if task.held:  # a runner began it, and only a runner may close it
            return put(board, caller, finished(task), Details(result=result, ending=ending))
        return outcomes.complete(board, caller, task.key, files, result, ending)
    except InvalidInput as refusal:
        return give_up(board, caller, task, usage, reason=str(refusal))


def count_failure(
    board: BoardState,
    caller: str,
    task: Task,
    usage: Usage | None,
    *,
    outcome: Literal["error", "timeout"],
    error: str,
    attempts: int,
    delay: float,
) -> Decision[Task]:
    """Give the task back for another try after `delay` seconds, or park it after `attempts`."""
    ending = Ending(outcome, cut(error, limits.ERROR_CHARS), usage)
    failures = board.rows[task.key].history.failures + 1
    if failures >= attempts:
        return claims.park(board, caller, task.key, failures, error, ending)
    details = Details(notes=[(notes.ATTEMPT, error)], ending=ending)
    return claims.give_back(board, caller, _put_off(board, reopened(task), delay), details)


def give_up(
    board: BoardState, caller: str, task: Task, usage: Usage | None, *, reason: str
) -> Decision[Task]:
    """Fail the task at once. It has no owner, so whoever mends the cause may retry it."""
    ending = Ending("failed", cut(reason, limits.ERROR_CHARS), usage)
    details = Details(notes=[(notes.FAILURE, reason)], ending=ending)
    return put(board, caller, replace(reopened(task, "blocked"), owner=None), details)


def retry_after(
    board: BoardState, caller: str, task: Task, usage: Usage | None, *, seconds: float
) -> Decision[Task]:
    ending = Ending("waiting", f"asked to run again in {duration(seconds * limits.SECOND)}", usage)
    return claims.give_back(board, caller, _put_off(board, task, seconds), Details(ending=ending))


def wait(
    board: BoardState,
    caller: str,
    task: Task,
    usage: Usage | None,
    *,
    question: str | None = None,
    to: str = "",
) -> Decision[Task]:
    """Leave the task to wait for its subtasks, or for the answer to `question`."""
    runs = reversed(board.rows[task.key].history.runs)
    since_retry = takewhile(lambda run: run.outcome not in ("failed", "done"), runs)
    # A wait for a time says so in its error, and is not limited.
    if sum(run.outcome == "waiting" and not run.error for run in since_retry) + 1 >= MOST_WAITS:
        reason = f"its body has left to wait for subtasks or answers {MOST_WAITS} times"
        return give_up(board, caller, task, usage, reason=reason)
    ending = Ending("waiting", usage=usage)
    if question is not None:
        lines, task = decisions.ask(board, caller, task.key, question, to, ending)
        return list(map(_marked_if_a_question, lines)), task
    return claims.give_back(board, caller, task, Details(ending=ending))


def release(board: BoardState, caller: str, task: Task, usage: Usage | None) -> Decision[Task]:
    details = Details(ending=Ending(usage=usage) if usage else None)
    return claims.give_back(board, caller, task, details)


def release_forgotten(
    board: BoardState, caller: str, keys_held: Callable[[], set[str]]
) -> Decision[None]:
    """Give back one of this session's claims that none of its workers knows of."""
    for key in board.work.claimed_in.get(board.session.id, set()) - keys_held():
        return release(board, caller, board.rows[key].task, None)[0], None
    return [], None


def spawn(
    board: BoardState, caller: str, claim: Claim, rows: Sequence[TaskInput]
) -> Decision[dict[str, Value | None] | None]:
    """Add the subtasks that are missing. Gives their results, or None if the body must leave."""
    if not holds(board, claim):
        return [], None
    parent, edits = claim.task.key, tasks.edits_for(board, caller, rows)
    subtasks = []
    for row in map(as_mapping, rows):
        patch = Patch({**row, "parent": parent})
        task = board.find(patch.key) or edits.patch(patch)
        if task.parent != parent:
            raise InvalidInput(
                f'task "{task.key}" exists, and is not a subtask of "{parent}"',
                "give the subtask a key of its own, such as one that begins with its parent's",
                code="task_exists",
                key=task.key,
            )
        subtasks.append(task)
    lines = edits.write()[0] if edits.wanted else []
    if any(task.status != "completed" and OPTIONAL not in task.labels for task in subtasks):
        return lines, None
    done = (task.key for task in subtasks if task.status == "completed" and task.stage is None)
    return lines, {key: result_of(board, key) if key in board.rows else None for key in done}


def _marked_if_a_question(line: Event) -> Event:
    if type(line) is not MessageEvent or line.message.subject != notes.QUESTION:
        return line
    return replace(line, message=replace(line.message, id=_BODY_QUESTION + line.message.id))


def _answers_to_bodies(board: BoardState, key: str) -> list[str]:
    """The answer to anyone else's question must not pass for the answer to a body's."""
    answers, is_ours = [], False
    for note in board.notes(key):
        if note.subject == notes.QUESTION:
            is_ours = note.id.startswith(_BODY_QUESTION)
        elif note.subject == notes.ANSWER and is_ours:
            answers.append(note.body)
    return answers


def _few_results(board: BoardState, task: Task) -> dict[str, Value | None] | None:
    if task.key in board.families:
        return None
    if not (task.depends_on or task.parent):
        return {}
    keys = [key for member in (task, *ancestors(task, board.find)) for key in member.depends_on]
    if any((found := board.find(key)) is None or found.group for key in keys):
        return None
    return {key: result_of(board, key) for key in keys}


def _put_off(board: BoardState, task: Task, seconds: float) -> Task:
    if not seconds:
        return task
    start = min(board.now + seconds * limits.SECOND, limits.LATEST_TIME)
    return replace(task, not_before=round(start))


def _amend_attempt(
    board: BoardState, caller: str, claim: Claim, loss: Loss, usage: Usage | None
) -> list[Event]:
    """Add what only its worker knows to an attempt that another write has ended."""
    key = claim.task.key
    history = board.rows[key].history
    later = history.claims - (history.started is not None) - claim.number
    if not 0 <= later < len(history.runs):
        return []
    runs, lines, failures = list(history.runs), list[Event](), history.failures
    run: Run = runs[-1 - later]
    if run.worker != caller:
        return []
    if usage and not run.usage:
        run = replace(run, usage=summed(usage))
    if loss.is_own and run.outcome == "released" and _is_given_back_as_it_was(board, claim, loss):
        # Counted, or workers would take the task and give it back for ever.
        error = f"worker {inert(caller)} gave the task back"
        run, failures = replace(run, outcome="error", error=error), failures + 1
        lines.append(note_line(board, caller, key, notes.ATTEMPT, error))
    if run == runs[-1 - later]:
        return []
    runs[-1 - later] = run
    amended = replace(history, runs=tuple(runs), failures=failures)
    return [*lines, attachment(key, ATTEMPTS, amended, caller, board.now)]


def _is_given_back_as_it_was(board: BoardState, claim: Claim, loss: Loss) -> bool:
    left, claimed = loss.task, claim.task
    return (
        left is not None
        and not is_finished(left)
        and board.state(claimed.key) in ("ready", "running")
        and (left.status, left.depends_on) == ("pending", claimed.depends_on)
        and left.owner in (None, claimed.owner)
    )
