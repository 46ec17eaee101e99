"""One line of `towerdo watch`: the live rows, so that its size does not grow with history."""

from collections.abc import Sequence

from msgspec import Struct

from ..core.events import Event
from ..core.indexes.findings import Backlog
from ..core.indexes.mail import Mail
from ..core.records import Finding, Message, Status, Task
from ..core.scene import Scene
from ..core.view import View


class ViewLine(Struct, kw_only=True, tag="view"):
    cursor: str = ""
    revision: int
    skipped: int
    reset: bool = False
    counts: dict[Status, int]
    tasks: Sequence[Task]
    messages: Sequence[Message]
    findings: Sequence[Finding]
    events: Sequence[Event] = ()


def view_line(scene: Scene, *, everything: bool) -> ViewLine:
    view, fold = View(scene.fold), scene.fold
    return ViewLine(
        revision=view.revision,
        skipped=view.skipped,
        counts=dict(view.counts),
        tasks=list(view.tasks.values()) if everything else view.open_tasks,
        messages=(
            list(view.messages.values()) if everything else fold.index(Mail).retained(scene.now)
        ),
        findings=list(view.findings.values()) if everything else fold.index(Backlog).open(),
    )
