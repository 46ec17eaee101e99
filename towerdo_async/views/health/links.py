"""Checks of how tasks are linked. Most of these faults take a writer with laxer rules than ours."""

from collections.abc import Container, Iterator
from itertools import pairwise

from ...core.board_state import BoardState
from ...core.gates import is_done, is_finished
from ...core.readiness import subtasks
from ...core.records import OPTIONAL, Task
from ...core.rules.cycles import END, START, Moment
from ...core.text import cut
from ..reasons import DeadEnd, dead_ends
from .remedies import diagnose
from .report import Diagnosis

# The keys of a task and of one that it waits for.
Link = tuple[str, str]


def check_links(state: BoardState) -> Iterator[Diagnosis]:
    for row in state.rows.values():
        task = row.task
        if task.depends_on and task.stage != "cancelled":
            yield from _dependencies(state, task)
    reported: set[Link] = set()
    for key, row in state.work.open.items():
        task = row.task
        if task.parent and task.parent not in state.rows:
            message = f'task "{key}" cannot start, since its parent "{task.parent}" is missing'
            yield diagnose("parent", message, "missing_parent", key=key, other=task.parent)
        for dead_end in dead_ends(state, task) if task.blocked_by else ():
            # Two tasks that wait for each other are one fault, which is reported as a cycle.
            if dead_end.link == "blocker" and dead_end.cause != "mutual":
                reported.add((key, dead_end.key))
                yield _about_blocker(task, dead_end)
        if task.group and key not in state.families:
            message = f'the group "{key}" has no subtasks, so it and what depends on it wait'
            yield diagnose("stranded", message, "empty_group", "note", key=key)
    for cycle in _cycles(state, reported):
        yield _about_cycle(state, cycle)


def _about_blocker(task: Task, dead_end: DeadEnd) -> Diagnosis:
    key, name = task.key, dead_end.key
    if dead_end.cause == "cancelled":
        message = f'task "{key}" is blocked by "{name}", which is cancelled'
        return diagnose("stranded", message, "cancelled_blocker", key=key, other=name)
    message = f'task "{key}" {dead_end.describe(task)}'
    return diagnose("stranded", message, "blocker_cycle", key=key, other=name)


def _dependencies(state: BoardState, task: Task) -> Iterator[Diagnosis]:
    # An imported plan may record a past that broke our rules, and nothing waits on that.
    key, is_past = task.key, task.status == "completed"
    for name in task.depends_on:
        dependency = state.find(name)
        if is_done(dependency):
            continue
        if dependency is None:
            message = f'task "{key}" depends on "{name}", which is not on the board'
            code = "missing_dependency"
        elif not task.group and (task.status == "in_progress" or is_finished(task)):
            message = f'task "{key}" ran ahead of its dependency "{name}"'
            code = "ahead_of_dependency"
        elif dependency.stage == "cancelled" and not is_past:
            message = f'task "{key}" can never start, since its dependency "{name}" is cancelled'
            yield diagnose("stranded", message, "cancelled_dependency", key=key, other=name)
            continue
        else:
            continue
        yield diagnose(
            "dependency", message, code, "note" if is_past else "problem", key=key, other=name
        )


def _cycles(state: BoardState, reported: Container[Link]) -> Iterator[list[Moment]]:
    """Loops of open tasks' starts and ends that wait for each other. No two share a moment."""
    seen: set[Moment] = set()
    for key in state.work.open:
        if (first := (key, END)) in seen:
            continue
        seen.add(first)
        # A depth-first walk, with what each moment on the path has yet to be followed to.
        path = {first: _awaited(state, first, reported)}
        while path:
            moment = next(next(reversed(path.values())), None)
            if moment is None:
                path.popitem()
            elif moment in path:
                moments = list(path)
                yield [*moments[moments.index(moment) :], moment]
                break
            elif moment not in seen:
                seen.add(moment)
                path[moment] = _awaited(state, moment, reported)


def _awaited(state: BoardState, moment: Moment, reported: Container[Link]) -> Iterator[Moment]:
    key, open_rows = moment[0], state.work.open
    task = open_rows[key].task
    if moment[1] == END:
        yield key, START
        for subtask in subtasks(key, state.families, state.find):
            if subtask.key in open_rows and OPTIONAL not in subtask.labels:
                yield subtask.key, END
    else:
        blockers = (name for name in task.blocked_by if (key, name) not in reported)
        yield from ((name, END) for name in (*task.depends_on, *blockers) if name in open_rows)
        if task.parent is not None and task.parent in open_rows:
            yield task.parent, START


def _about_cycle(state: BoardState, cycle: list[Moment]) -> Diagnosis:
    keys = list(dict.fromkeys(key for key, _ in cycle))
    message = f"tasks wait for each other in a cycle: {cut(' → '.join([*keys, keys[0]]), 200)}"
    links = [(a, b) for (a, ours), (b, theirs) in pairwise(cycle) if (ours, theirs) == (START, END)]
    # The rules refuse a cycle of dependencies, so a blocker is the likelier mistake.
    for key, other in links:
        if other not in state.rows[key].task.depends_on:
            return diagnose("dependency", message, "blocker_cycle", key=key, other=other)
    if links:
        key, other = links[0]
        return diagnose("dependency", message, "dependency_cycle", key=key, other=other)
    return diagnose("parent", message, "parent_cycle", key=keys[0])
