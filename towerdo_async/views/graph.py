"""Tasks as a graph of dependencies and subtasks. Linear, and safe on cycles and missing tasks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter

from ..core.board_state import BoardState
from ..core.gates import lacks_approval, lacks_review
from ..core.indexes.dependents import Dependents
from ..core.readiness import reachable, subtasks
from ..core.records import Record, State, Status, Task, TaskRow
from ..core.rules.cycles import END, START, Moment
from .chains import Chains
from .tasks import SubtaskCounts


class GraphTask(Record, frozen=True, omit_defaults=False):
    """A task in a graph."""

    key: str
    shown_status: Status | None = None
    """Null for a dependency that is not on the board. Prefer `state`."""
    subject: str = ""
    owner: str | None = None
    depends_on: tuple[str, ...] = ()
    """Those of its dependencies that are in the graph."""
    after: str | None = None
    """The one of them with the longest chain of unfinished work behind it."""
    state: State | None = None
    parent: str | None = None
    group: bool = False
    progress: SubtaskCounts | None = None
    """Null unless it is a group or has subtasks."""
    approver: str | None = None
    """Whose approval it has yet to get."""
    reviewer: str | None = None
    """Whose review it has yet to pass."""


class Graph(Record, frozen=True, omit_defaults=False):
    """What waits for what."""

    tasks: list[GraphTask]
    """In the order added."""
    critical_path: list[str]
    """The longest chain of unfinished tasks, first to last. It goes through a group's subtasks."""
    cycles: list[tuple[str, str]]
    """A task and a dependency or the parent of it, for each link that closes a cycle."""


def graph(board: BoardState, keys: Sequence[str], closed: bool) -> Graph:
    chosen: Iterable[str]
    if keys:
        chosen = _around(board, [board.row(key).task.key for key in keys])
    else:
        listed = board.rows if closed else board.work.open
        chosen = chain(listed, (key for row in listed.values() for key in row.task.depends_on))
    rows, missing = _with_ancestors(board, chosen)
    tasks = [row.task for row in sorted(rows, key=attrgetter("slot"))]
    chains = Chains(tasks, missing)
    nodes = [_node(board, task, chains) for task in tasks]
    return Graph([*map(GraphTask, missing), *nodes], chains.longest(), list(chains.cycles))


def _with_ancestors(board: BoardState, keys: Iterable[str]) -> tuple[list[TaskRow], list[str]]:
    """Their rows, and the keys that have none."""
    found: dict[str, TaskRow | None] = {}
    key: str | None
    for key in keys:
        while key is not None and key not in found:
            row = found[key] = board.rows.get(key)
            key = row.task.parent if row else None
    return list(filter(None, found.values())), sorted(key for key, row in found.items() if not row)


def _node(board: BoardState, task: Task, chains: Chains) -> GraphTask:
    key, is_open = task.key, task.status != "completed"
    is_parent = task.group or key in board.families
    dependencies = chains.dependencies(task)
    return GraphTask(
        key=key,
        shown_status="blocked" if board.is_blocked(key) else task.status,
        subject=task.subject,
        owner=task.owner,
        depends_on=dependencies,
        after=chains.awaited_longest(key, dependencies) if dependencies else None,
        state=board.state(key),
        parent=task.parent,
        group=task.group,
        progress=SubtaskCounts(*board.progress(key)) if is_parent else None,
        approver=task.approver if is_open and lacks_approval(task) else None,
        reviewer=task.reviewer if is_open and lacks_review(task) else None,
    )


def _around(board: BoardState, keys: list[str]) -> Iterator[str]:
    """`keys`, all that they wait for and all that waits for them. Some come twice."""
    dependents = board.fold.index(Dependents).of

    def children(key: str, edge: int) -> Iterator[Moment]:
        return ((task.key, edge) for task in subtasks(key, board.families, board.find))

    def earlier(moment: Moment) -> Iterator[Moment]:
        key, edge = moment
        if task := board.find(key):
            yield from ((name, END) for name in task.depends_on)
            if task.parent:
                yield task.parent, START
            if edge == END:
                yield from children(key, END)

    def later(moment: Moment) -> Iterator[Moment]:
        key, edge = moment
        if task := board.find(key):
            yield from ((name, START) for name in dependents.get(key, ()))
            if task.parent:
                yield task.parent, END
            if edge == START:
                yield from children(key, START)

    ends = [(key, END) for key in keys]
    return (key for key, _ in chain(reachable(ends, earlier), reachable(ends, later)))
