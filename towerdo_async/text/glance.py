"""The two short forms of the board: the reminder for a model and the widget for a status line."""

from ..core.board_state import BoardState
from ..core.indexes.mail import Mail
from ..core.records import Task
from ..core.text import duration
from ..views.digest import INCOMPLETE, board_or_fallback
from ..views.layers import DECISIONS, Layers, Reason, classify, sizes
from ..views.presence import live_count
from .layout import size_of
from .rows import SHORT_WIDTH, owner_tag, task_row
from .states import STATE_GLYPHS, tally
from .words import listing, quoted, within_bytes, word

REMINDER_ROWS = 12
REMINDER_BYTES = 2_000
WIDGET_ROWS = 3


def reminder(board: BoardState, caller: str, fallback: object = None) -> str | None:
    """None when there is no open task and no unread mail."""
    board, incomplete = board_or_fallback(board, fallback)
    inbox = board.fold.index(Mail).inbox(caller, board.now)
    if not board.work.open and not inbox.unread:
        return None
    layers = classify(board, caller, inbox)
    revision, (mine, needs, other) = board.fold.revision, sizes(board, caller, layers)
    head = [
        f"Task board for {word(caller)}, revision {revision}: "
        f"{tally(board.state_counts()) or 'no tasks'}. Open: {mine:,} mine, "
        f"{needs:,} need my attention, {other:,} other; {inbox.unread:,} unread.",
    ]
    if incomplete:
        head.append(INCOMPLETE)
    foot = [
        *_key_lists(board, caller, layers, REMINDER_ROWS),
        "Before you finish, update your tasks and complete them with changedFiles. A full "
        f"replacement needs baseRevision {revision}. For others' work, send mail or file a "
        f"finding. A claim idle for {duration(board.settings.takeover_after)} with no live owner "
        "can be taken over. Do not write just to acknowledge this.",
    ]
    tasks = _closest(layers)[:REMINDER_ROWS]
    room = REMINDER_BYTES - size_of(head + foot)
    lines: list[str] = []
    for task in tasks:
        share = room // (len(tasks) - len(lines))
        lines.append(_row_within(board, task, layers.reasons.get(task.key), share))
        room -= size_of(lines[-1:])
    return "\n".join(head + lines + foot)


def _row_within(board: BoardState, task: Task, reason: Reason | None, size: int) -> str:
    """Narrows the subject before it cuts the row, which ends with what blocks the task."""
    for width in (SHORT_WIDTH, SHORT_WIDTH // 2, SHORT_WIDTH // 4):
        row = task_row(board, task, reason, short=True, width=width)
        if size_of([row]) <= size:
            break
    return within_bytes(row, size - 1)


def widget(board: BoardState, caller: str, files: tuple[int, int] | None) -> str:
    """`files` is how many the session has changed and how many are dirty."""
    inbox = board.fold.index(Mail).inbox(caller, board.now)
    layers = classify(board, caller, inbox)
    in_state = board.work.in_state
    progress = {
        "open": len(board.work.open),
        "waiting": len(in_state["waiting"]) + len(in_state["scheduled"]),
        "to decide": sum(len(in_state[state]) for state in DECISIONS),
        "failed": len(in_state["failed"]),
        "unread": inbox.unread,
    }
    segments = [", ".join(f"{count} {name}" for name, count in progress.items() if count)]
    if board.log().size is not None:
        segments.append(f"live {live_count(board)}")
    if files and any(files):
        segments.append(f"files: {files[0]} session, {files[1]} dirty")
    rows = [
        f"{STATE_GLYPHS[board.state(task.key)]} {task.key}{owner_tag(task.owner)} "
        + quoted(task.subject, SHORT_WIDTH)
        + (" (needs)" if task.key in layers.reasons else "")
        for task in _closest(layers)[:WIDGET_ROWS]
    ]
    head = " · ".join(filter(None, segments))
    return "\n".join(filter(None, [head, *rows, *_key_lists(board, caller, layers, WIDGET_ROWS)]))


def _closest(layers: Layers) -> list[Task]:
    """What the caller is working on, what awaits its word, then the rest that concerns it."""

    def rank(task: Task) -> int:
        reason = layers.reasons.get(task.key)
        return 0 if not reason and task.status == "in_progress" else 1 if reason == "decide" else 2

    return sorted(layers.mine + layers.needs, key=rank)


def _key_lists(board: BoardState, caller: str, layers: Layers, shown: int) -> list[str]:
    mine, needs, other = sizes(board, caller, layers)
    lists = {
        "Also mine or needed": (_closest(layers)[shown:], mine + needs - shown),
        "Other": (layers.other, other),
    }
    return [
        f"{name}: {listing((task.key for task in tasks), count)}"
        for name, (tasks, count) in lists.items()
        if tasks
    ]
