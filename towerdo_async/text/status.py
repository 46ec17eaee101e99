"""Answers a request for status: one finding, else one task, else the dashboard."""

from typing import NamedTuple

from ..core.board_state import BoardState
from ..core.errors import InvalidInput
from ..core.rules.findings import lookup
from ..views.digest import INCOMPLETE, board_or_fallback
from .dashboard import Dashboard, Mode
from .detail import PARTIAL_ROW, Part, task_part, task_sections
from .layout import Section, fitted
from .rows import finding_detail


class StatusRequest(NamedTuple):
    mode: Mode = "layers"
    owner: str | None = None
    status: str | None = None
    limit: int | None = None
    task_key: str | None = None
    finding_id: str | None = None
    collapsed: bool = False
    part: Part | None = None
    offset: int = 0


def render_status(
    board: BoardState, caller: str, request: StatusRequest, fallback: object = None
) -> str:
    board, incomplete = board_or_fallback(board, fallback)
    head = INCOMPLETE if incomplete else f"At revision {board.fold.revision}:"
    if request.offset and not request.part:
        raise InvalidInput("counts within one part of a task", "name the part", field="offset")
    if request.part and request.task_key is None:
        raise InvalidInput("is missing, and a part belongs to a task", "give it", field="task_key")
    if request.finding_id is not None:
        sections = [Section(finding_detail(board, lookup(board, request.finding_id)))]
    elif request.task_key is None:
        dashboard = Dashboard(
            board, caller, request.mode, request.owner, request.status, request.limit
        )
        return dashboard.render(glance=request.collapsed, incomplete=incomplete)
    elif request.part:
        task = board.row(request.task_key).task
        return "\n".join([head, *task_part(board, task, request.part, request.offset)])
    else:
        sections = task_sections(board, board.row(request.task_key).task)
    return fitted(board, [Section([head]), *sections], PARTIAL_ROW)
