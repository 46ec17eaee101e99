"""Answers a request for status: one finding, else one task, else the dashboard."""

from typing import NamedTuple

from ..core.records import Status
from ..core.rules.findings import lookup
from ..core.scene import Scene
from .dashboard import Dashboard, Mode
from .digest import INCOMPLETE, or_remembered
from .layout import Section, fitted
from .rows import PARTIAL_ROW, finding_detail, task_detail


class StatusRequest(NamedTuple):
    mode: Mode = "layers"
    owner: str | None = None
    status: Status | None = None
    limit: int | None = None
    task_key: str | None = None
    finding_id: str | None = None
    collapsed: bool = False


def render_status(
    scene: Scene, caller: str, request: StatusRequest, fallback: object = None
) -> str:
    scene.fold.take_time(fallback is not None)
    scene, incomplete = or_remembered(scene, fallback)
    if request.finding_id is not None:
        sections = [Section(finding_detail(scene, lookup(scene, request.finding_id)))]
    elif request.task_key is not None:
        sections = task_detail(scene, scene.row(request.task_key).task)
    else:
        board = Dashboard(scene, caller, request.mode, request.owner, request.status, request.limit)
        return board.render(glance=request.collapsed, incomplete=incomplete)
    head = INCOMPLETE if incomplete else f"At revision {scene.fold.revision}:"
    return fitted(scene, [Section([head]), *sections], PARTIAL_ROW)
