"""One task, message or finding in full, for the commands and `top` alike."""

from collections.abc import Iterable, Iterator
from itertools import chain

import msgspec

from ..core import limits, notes
from ..core.attempts import Attempt
from ..core.records import Message
from ..core.text import cut, duration, iso_time
from ..views.efforts import time_taken
from ..views.findings import ListedFinding
from ..views.task_detail import TaskDetail
from .states import STATE_STYLES
from .styled import Line, Styled, labelled, paragraph, section
from .table_rows import SEVERITY_STYLES, finding_state, some, task_note
from .words import age, plural

KEYS_SHOWN = 20
ATTEMPTS_SHOWN = 10
# Of another task's result, or a void one. A task's own is shown whole.
EXCERPT_CHARS = 2_000


def task_page(task: TaskDetail, now: float, *, whole: bool = False) -> list[Line]:
    """`whole` also shows every dependent, attempt and result that `task` holds, uncut."""
    most = limits.SAFE_INTEGER if whole else EXCERPT_CHARS
    why = task_note(task, now)
    handover = task.handover if task.state not in ("done", "cancelled") else []
    shown_above = {note.id for note in handover}
    others = [n for n in task.notes if n.id not in shown_above and n.subject != notes.RESULT]
    result_note = next((note for note in task.notes if note.subject == notes.RESULT), None)
    return [
        [Styled(task.key, "bold"), ": ", task.subject],
        [
            Styled(task.state, STATE_STYLES[task.state]),
            *((", ", why) if why.text else ()),
            Styled(f" · priority {task.priority} · changed {age(now, task.updated_at)}", "dim"),
        ],
        *labelled(_facts(task, len(task.needed_by) if whole else KEYS_SHOWN)),
        *section("Description", task.description),
        *note_sections(handover, now),
        *section("Input", None if task.input is None else msgspec.json.encode(task.input).decode()),
        *_subtasks(task, now),
        *chain.from_iterable(
            section(f"Result of {key}", _excerpt(text, most, f"towerdo show {key}"))
            for key, text in task.dependency_results.items()
        ),
        *_attempts(task.attempts, now, len(task.attempts) if whole else ATTEMPTS_SHOWN),
        *note_sections(others, now, most),
        *section(_heading(result_note, now) if result_note else "Result", task.result),
    ]


def note_sections(
    shown: Iterable[Message], now: float, most_of_void: int = EXCERPT_CHARS
) -> Iterator[Line]:
    for note in shown:
        is_void = note.subject == notes.VOID_RESULT
        command = f"towerdo show {note.task_key} --all"
        body = _excerpt(note.body, most_of_void, command) if is_void else note.body
        yield from section(_heading(note, now), body)


def _heading(note: Message, now: float) -> str:
    return f"{note.subject.capitalize()} by {note.sender}, {age(now, note.at)}"


def _excerpt(text: str, most: int, command: str) -> str:
    if len(text) <= most:
        return text
    return f"{text[:most]}\n… and {plural(len(text) - most, 'more character')}: {command}"


def _facts(task: TaskDetail, most_keys: int) -> dict[str, str | None]:
    return {
        "Owner": task.owner and task.owner + (f" ({task.owner_state})" if task.owner_state else ""),
        "Parent": task.parent,
        "Held up by": task.held_by,
        "Depends on": ", ".join(task.depends_on),
        "Needed by": some(task.needed_by, most_keys),
        "Not before": None if task.not_before is None else iso_time(task.not_before),
        "Approver": task.approver,
        "Reviewer": task.reviewer,
        "Scope": ", ".join(task.scope),
        "Labels": ", ".join(task.labels),
        "Changed files": ", ".join(task.changed_files),
        "Branch": task.branch,
        "Commit": task.commit,
    }


def _subtasks(task: TaskDetail, now: float) -> Iterator[Line]:
    if not task.subtasks or task.progress is None:
        return
    yield from ([], [Styled("Subtasks", "bold")])
    key_width = max(len(subtask.key) for subtask in task.subtasks) + 2
    state_width = max(len(subtask.state) for subtask in task.subtasks) + 2
    for subtask in task.subtasks:
        state = Styled(subtask.state.ljust(state_width), STATE_STYLES[subtask.state])
        why = task_note(subtask, now)
        key = Styled(subtask.key.ljust(key_width), "bold")
        yield ["  ", key, state, subtask.subject, "  " if why.text else "", why]
    if left := task.progress.total - len(task.subtasks):
        yield [Styled(f"  and {left:,} more: towerdo list --all --parent {task.key}", "dim")]


def _attempts(attempts: list[Attempt], now: float, most: int) -> Iterator[Line]:
    if attempts:
        yield from ([], [Styled("Attempts", "bold")])
    if (skipped := max(len(attempts) - most, 0)) > 0:
        yield [Styled(f"  {skipped:,} earlier", "dim")]
    for number, attempt in enumerate(attempts[skipped:], skipped + 1):
        took = duration(time_taken(attempt, now))
        outcome = f"{attempt.outcome} after {took}" if attempt.outcome else f"running for {took}"
        usage = [f"{name} {amount:,.10g}" for name, amount in attempt.usage.items()]
        said = ", ".join([attempt.worker or "nobody", age(now, attempt.started), outcome, *usage])
        error = cut(" ".join(attempt.error.split()), 200) if attempt.error else ""
        yield [f"  {number}. {said}", Styled(error and f": {error}", "red")]


def message_page(message: Message, now: float, *, new: bool) -> list[Line]:
    subject = Styled(message.subject, "bold")
    about = f" · about {message.task_key}" if message.task_key else ""
    return [
        [Styled("new ", "yellow"), subject] if new else [subject],
        [Styled(f"{message.sender} to {message.to} · {age(now, message.at)}{about}", "dim")],
        *paragraph(message.body, "  "),
    ]


def finding_page(finding: ListedFinding, now: float) -> list[Line]:
    left = (finding.snooze_until or now) - now
    facts = {
        "Filed by": finding.filed_by,
        "Owner": finding.owner,
        "Location": finding.location,
        "Reason": finding.reason,
        "Snoozed for": f"{duration(left)} more" if finding.state == "snoozed" else None,
    }
    return [
        [Styled(finding.id, "bold"), ": ", finding.title],
        [
            Styled(finding.severity, SEVERITY_STYLES[finding.severity]),
            f" {finding.kind}, ",
            finding_state(finding),
            Styled(f" · changed {age(now, finding.at)}", "dim"),
        ],
        *labelled(facts),
        *section("Summary", finding.summary),
        *section("Suggested fix", finding.suggested_fix),
    ]
