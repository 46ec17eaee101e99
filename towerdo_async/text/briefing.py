"""What a model is told when it has claimed a task."""

from ..core.board_state import BoardState
from ..core.records import Task
from ..views.conflicts import colliding
from ..views.layers import first_of, held_by
from .detail import PARTIAL_ROW, task_sections
from .layout import fitted
from .rows import task_row
from .words import brief, word

COLLISIONS_SHOWN = 5


def briefing(board: BoardState, caller: str, key: str) -> str:
    task = board.row(key).task
    fields, *texts = task_sections(board, task)
    fields.lines.extend(_warnings(board, caller, task))
    return fitted(board, [fields, *texts], PARTIAL_ROW)


def _warnings(board: BoardState, caller: str, task: Task) -> list[str]:
    lines = []
    if others := [key for key in held_by(board, caller) if key != task.key]:
        lines.append(f"You also hold {brief(others)}; complete or release what you are leaving.")
    if task.reviewer:
        lines.append(f"Completing it sends it to {word(task.reviewer, 64)} for review.")
    peers = first_of(colliding(board, task), COLLISIONS_SHOWN + 1)
    for peer in sorted(peers)[:COLLISIONS_SHOWN]:
        row = task_row(board, board.rows[peer].task, width=80)
        lines.append(f"⚠ Scope collision with {row}")
    if len(peers) > COLLISIONS_SHOWN:
        lines.append("⚠ More scopes collide with it; tower_do_status lists them.")
    return lines
