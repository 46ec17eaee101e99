"""One task, message, finding or event in a line, and a finding in full."""

import math

from ..core import limits
from ..core.board_state import BoardState
from ..core.events import Event, FindingEvent, MessageEvent
from ..core.finding_state import is_past_grace, state_of
from ..core.gates import lacks_approval
from ..core.records import Finding, Message, State, Status, Task
from ..core.text import iso_time
from ..views.events import is_bookkeeping
from ..views.reasons import why_stranded
from .states import STATE_GLYPHS
from .words import age, block, brief, first_line, plural, quoted, word

SHORT_WIDTH = 60
SUMMARY_CHARS = 240

_BY_STATUS: dict[Status, State] = {
    "pending": "ready",
    "in_progress": "running",
    "blocked": "failed",
    "completed": "done",
}
_BY_STAGE: dict[str | None, State] = {
    "answer": "needs_answer",
    "review": "needs_review",
    "cancelled": "cancelled",
}


def owner_tag(owner: str | None) -> str:
    return f" @{word(owner, limits.LABEL_CHARS)}" if owner else ""


def waiting_for(board: BoardState, task: Task) -> list[str]:
    if task.status == "completed":
        return []
    return list(dict.fromkeys([*board.blockers(task.key), *board.unresolved(task.key)]))


def state_of_line(task: Task) -> State:
    """As far as one line can tell, which is not whether a pending task has to wait."""
    return _BY_STAGE.get(task.stage) or _BY_STATUS[task.status]


def state_in_words(task: Task, state: State) -> str:
    """The state, with whom or what it waits for."""
    if state == "needs_approval":
        return f"needs approval by{owner_tag(task.approver)}"
    if state == "needs_review":
        return f"needs review by{owner_tag(task.reviewer)}"
    if state == "needs_answer":
        return f"needs an answer from{owner_tag(task.asked_of)}"
    if task.stage == "finished" and not lacks_approval(task):
        return "finished, and waits for a runner to merge it"
    if state == "scheduled" and task.not_before is not None:
        return f"scheduled, not before {iso_time(task.not_before)}"
    return state


def progress_in_words(board: BoardState, key: str) -> str:
    """Empty for a task with no subtasks."""
    total, done, cancelled = board.progress(key)
    if not total:
        return ""
    dropped = f", {cancelled:,} cancelled" if cancelled else ""
    return f"{done:,}/{total - cancelled:,} subtasks done{dropped}"


def task_row(
    board: BoardState,
    task: Task,
    reason: str | None = None,
    *,
    short: bool = False,
    width: int | None = None,
) -> str:
    """`short` leaves out scope and labels, and `width` bounds the subject and each list."""
    width = width or (SHORT_WIDTH if short else limits.SUBJECT_CHARS)
    state = board.state(task.key)
    lists = {
        "blocked by": waiting_for(board, task),
        "depends on": task.depends_on,
        "in": [task.parent] if task.parent else (),
        "scope": () if short else task.scope,
        "labels": () if short else task.labels,
    }
    remarks = [
        "" if (said := state_in_words(task, state)) in ("ready", "running") else said,
        why_stranded(board, task, state),
        progress_in_words(board, task.key),
        *(f"{name}: {brief(values, width)}" for name, values in lists.items() if values),
        "" if task.priority == limits.DEFAULT_PRIORITY else f"priority {task.priority}",
    ]
    return (
        f"{STATE_GLYPHS[state]} {task.key}"
        + (f" ({reason})" if reason else "")
        + f"{owner_tag(task.owner)} {quoted(task.subject, width)}"
        + "".join(f" [{remark}]" for remark in remarks if remark)
    )


def message_heading(message: Message, reader: str) -> str:
    mark = "read" if message.is_read_by(reader) else "new"
    about = f" on {word(message.task_key, limits.KEY_CHARS)}" if message.task_key else ""
    return (
        f"{word(message.id, 64)} ({mark}) "
        f"from {word(message.sender, 64)} to {word(message.to, 64)}{about}: "
        + quoted(message.subject, limits.MESSAGE_SUBJECT_CHARS)
    )


def message_row(message: Message, reader: str) -> str:
    return f"{message_heading(message, reader)} {first_line(message.body, 120)}"


def finding_heading(board: BoardState, finding: Finding) -> str:
    state = state_of(board, finding)
    when = age(board.now, finding.at)
    if state == "snoozed":
        days = math.ceil(((finding.snooze_until or 0) - board.now) / limits.DAY)
        when = f"{plural(days, 'day')} left"
    elif state == "actionable" and is_past_grace(board, finding):
        when += ", overdue"
    return (
        f"{word(finding.id, 64)} {finding.severity} {finding.kind} "
        f"({finding.status if state == 'closed' else state}, {when}){owner_tag(finding.owner)} "
        f"{quoted(finding.title, limits.FINDING_TITLE_CHARS)} from {word(finding.filed_by, 64)}"
        + (f" at {word(finding.location)}" if finding.location else "")
    )


def finding_row(board: BoardState, finding: Finding) -> str:
    summary = f": {first_line(finding.summary, SUMMARY_CHARS)}" if finding.summary else ""
    return finding_heading(board, finding) + summary


def finding_detail(board: BoardState, finding: Finding) -> list[str]:
    lines = [finding_heading(board, finding), f"Status: {finding.status}"]
    if finding.snooze_until is not None:
        lines.append(f"Snoozed until: {finding.snooze_until}")
    texts = {
        "Reason": finding.reason,
        "Suggested fix": finding.suggested_fix,
        "Summary": finding.summary,
    }
    for name, text in texts.items():
        if text:
            lines += [f"{name}:", *block(text)]
    return lines


def event_summary(event: Event) -> str:
    """What an event did, without its author or time."""
    if isinstance(event, MessageEvent):
        message = event.message
        if message.is_note:
            kind, key = word(message.subject, 20), word(message.task_key or "", limits.KEY_CHARS)
            body = "" if is_bookkeeping(event) else f" {first_line(message.body, 80)}"
            return f"✎ {kind} on {key}{body}"
        acked = event.by != message.sender and event.by in message.read_by
        verb = "read" if acked else f"to {word(message.to, 64)}"
        return f"✉ {verb} {quoted(message.subject, 80)}"
    if isinstance(event, FindingEvent):
        finding = event.finding
        return f"⚑ {finding.status} {word(finding.id, 64)} {quoted(finding.title, 80)}"
    if event.task is None or event.op == "remove":
        return f"- removed {word(event.key, limits.KEY_CHARS)}"
    task = event.task
    state = state_of_line(task)
    remark = f" [{state_in_words(task, state)}]" if task.stage in _BY_STAGE else ""
    return f"{STATE_GLYPHS[state]} {task.key} {quoted(task.subject, 80)}{remark}"
