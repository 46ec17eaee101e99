"""Tasks that wait for each other. An inferred link gives way, and a written one is an error."""

from collections import Counter, defaultdict
from enum import IntEnum
from graphlib import CycleError, TopologicalSorter
from itertools import groupby, pairwise

from ..core.text import cut
from .plan import Item, Plan

# Each search for a cycle walks the plan, so the work is bounded and not the number of cycles.
_CYCLE_STEPS = 2_000_000


class Basis(IntEnum):
    """Why one task waits for another. Of the links in a cycle, the first kind here gives way."""

    HISTORY = 0
    PROSE = 1
    POSITION = 2
    WRITTEN = 3


Waits = dict[Item, dict[str, Basis]]
# A key, with `_START` or `_END`. A task starts after its parent does and its dependencies end, and
# it ends after its subtasks do.
_Moment = tuple[str, bool]
_START, _END = False, True


def break_cycles(plan: Plan, by_key: dict[str, Item], waits: Waits) -> None:
    _Cycles(plan, by_key, waits).break_all()


class _Cycles:
    def __init__(self, plan: Plan, by_key: dict[str, Item], waits: Waits) -> None:
        self._plan, self._by_key, self._waits = plan, by_key, waits

    def break_all(self) -> None:
        self._drop_links_within_a_family()
        graph = self._graph()
        steps = 0
        while cycle := _next_cycle(graph):
            item, key = self._weakest_link(cycle)
            is_written = self._waits[item][key] is Basis.WRITTEN
            steps += len(graph)
            if steps > _CYCLE_STEPS:
                self._refuse(item, key, cycle)
                del self._waits[item][key]
                return
            if is_written and self._lift_out(cycle):
                graph = self._graph()
                steps += len(graph)
                continue
            if is_written:
                self._refuse(item, key, cycle)
            else:
                self._plan.unresolved.append(f'{item.key}: "{key}", which would close a cycle')
            del self._waits[item][key]
            graph[item.key, _START].remove((key, _END))

    def _weakest_link(self, cycle: list[_Moment]) -> tuple[Item, str]:
        links = [
            (self._by_key[waiting], awaited)
            for (awaited, earlier), (waiting, later) in pairwise(cycle)
            if (earlier, later) == (_END, _START)
        ]
        return min(links, key=lambda link: self._waits[link[0]][link[1]])

    def _refuse(self, item: Item, key: str, cycle: list[_Moment]) -> None:
        path = " → ".join(name for name, _ in groupby(name for name, _ in reversed(cycle)))
        problem = f'depending on "{key}" closes a cycle ({cut(path, 200)})'
        self._plan.refuse(item, f'task "{item.key}": {problem}; drop one of these links')

    def _lift_out(self, cycle: list[_Moment]) -> bool:
        """Makes a nested task a dependency of its parent, if it must start before the parent."""
        for (_, earlier), (key, later) in pairwise(cycle):
            item = self._by_key[key]
            parent = item.parent
            waits_with_parent = earlier == later == _START
            if (
                waits_with_parent
                and parent
                and not parent.is_heading
                and "parent" not in item.fields
            ):
                item.parent = parent.parent
                self._waits[parent][item.key] = Basis.WRITTEN
                self._plan.assume("What cannot wait with its parent is a dependency of it", item)
                return True
        return False

    def _drop_links_within_a_family(self) -> None:
        """A parent waits for its subtasks anyway, and they cannot wait for it."""
        spans = _spans(self._plan.items)
        for item, waits in self._waits.items():
            for other in [self._by_key[key] for key in waits if key in self._by_key]:
                if spans[other].start in spans[item][1:]:
                    del waits[other.key]
                elif spans[item].start in spans[other][1:]:
                    del waits[other.key]
                    self._plan.unresolved.append(f'{item.key}: "{other.key}", which it is part of')

    def _graph(self) -> dict[_Moment, list[_Moment]]:
        """What each moment waits for."""
        graph: dict[_Moment, list[_Moment]] = defaultdict(list)
        for item in self._by_key.values():
            start, end = (item.key, _START), (item.key, _END)
            graph[start] += [(key, _END) for key in self._waits.get(item, ())]
            graph[end].append(start)
            if item.parent:
                graph[start].append((item.parent.key, _START))
                graph[item.parent.key, _END].append(end)
        return graph


def _spans(items: list[Item]) -> dict[Item, range]:
    """In a walk of the tree, each item's position and then those of its descendants."""
    children: dict[Item | None, list[Item]] = defaultdict(list)
    for item in items:
        children[item.parent].append(item)
    walk, pending = list[Item](), list(children[None])
    while pending:
        walk.append(pending.pop())
        pending += children.get(walk[-1], ())
    sizes = Counter[Item | None]()
    for item in reversed(walk):
        sizes[item.parent] += sizes[item] + 1
    return {item: range(at, at + 1 + sizes[item]) for at, item in enumerate(walk)}


def _next_cycle(graph: dict[_Moment, list[_Moment]]) -> list[_Moment]:
    """Each moment in it is awaited by the next. Removes from `graph` what no cycle holds up."""
    sorter = TopologicalSorter(graph)
    try:
        sorter.prepare()
    except CycleError as error:
        while free := sorter.get_ready():
            sorter.done(*free)
            for moment in free:
                graph.pop(moment, None)
        return list(error.args[1])
    return []
