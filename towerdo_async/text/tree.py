"""A graph of tasks as a tree for a terminal."""

from collections import defaultdict, deque
from collections.abc import Iterator
from itertools import chain, filterfalse

from ..views.graph import Graph, GraphTask
from .diagrams import MISSING, glyph, remarks
from .states import STATE_STYLES
from .styled import Line, Part, Styled
from .words import plural

# A deeper branch starts again at the margin, or a long chain's indents would be quadratic.
DEEPEST = 12
# How much of each end of a long critical path is spelled out.
PATH_ENDS = 8


def tree_lines(graph: Graph) -> Iterator[Line]:
    yield from _Tree(graph).lines()
    yield from _critical_path(graph.critical_path)


class _Tree:
    """Each task once: under the sibling that it waits longest for, or else under its parent."""

    def __init__(self, graph: Graph) -> None:
        self._nodes = {node.key: node for node in graph.tasks}
        self._critical, self._loops = set(graph.critical_path), dict[str, list[str]]()
        for key, other in graph.cycles:
            self._loops.setdefault(key, []).append(other)
        self._subtasks = defaultdict[str | None, list[str]](list)
        self._dependents = defaultdict[str, list[str]](list)
        for node in graph.tasks:
            if above := self._drawn_after(node):
                self._dependents[above].append(node.key)
            else:
                self._subtasks[node.parent].append(node.key)

    def lines(self) -> Iterator[Line]:
        drawn = set[str]()
        # After the true roots come any tasks that a hand-edited loop of parents has cut off.
        for root in chain(self._subtasks[None], filterfalse(drawn.__contains__, self._nodes)):
            resumed, stack = deque[str](), [(root, "", "")]
            while stack or resumed:
                if not stack:
                    yield [Styled(f"… {resumed[0]}, continued", "dim")]
                    stack += self._below(resumed.popleft(), "")
                key, branch, indent = stack.pop()
                if key in drawn:
                    continue
                drawn.add(key)
                line = [Styled(branch, "dim"), *self._describe(key)]
                below = self._below(key, indent)
                if below and len(indent) >= 3 * DEEPEST:
                    resumed.append(key)
                    line.append(Styled("  (continued below)", "dim"))
                else:
                    stack += below
                yield line

    def _drawn_after(self, node: GraphTask) -> str | None:
        is_sibling = node.after is not None and self._nodes[node.after].parent == node.parent
        return node.after if is_sibling else None

    def _below(self, key: str, indent: str) -> list[tuple[str, str, str]]:
        """What is drawn under a task, last first, each with its own prefix and its branch's."""
        dependents, subtasks = self._dependents.get(key, []), self._subtasks.get(key, [])
        inside = indent + ("│  ┆ " if dependents else "   ┆ ")
        return [
            (name, indent + ("├─ " if number else "└─ "), indent + ("│  " if number else "   "))
            for number, name in enumerate(reversed(dependents))
        ] + [(name, inside, inside) for name in reversed(subtasks)]

    def _describe(self, key: str) -> Iterator[Part]:
        node = self._nodes[key]
        style = STATE_STYLES[node.state] if node.state else "red"
        yield from (Styled(glyph(node), style), " ", Styled(key, "bold"))
        if key in self._critical:
            yield Styled(" *", "magenta")
        if node.owner:
            yield Styled(f" @{node.owner}", "cyan")
        yield f"  {node.subject or MISSING}"
        if said := remarks(node):
            yield Styled(f"  [{said}]", style or "dim")
        above = self._drawn_after(node)
        looping = self._loops.get(key, ())
        if also := [name for name in node.depends_on if name != above and name not in looping]:
            yield Styled(f"  ({'also after' if above else 'after'} {', '.join(also)})", "dim")
        if looping:
            yield Styled(f"  (cycle: also after {', '.join(looping)})", "red")


def _critical_path(keys: list[str]) -> list[Line]:
    if not keys:
        return []
    long = len(keys) > 2 * PATH_ENDS + 1
    shown = [*keys[:PATH_ENDS], "…", *keys[-PATH_ENDS:]] if long else keys
    heading = Styled(f"* Critical path, {plural(len(keys), 'task')}: ", "magenta")
    return [[], [heading, " → ".join(shown)]]
