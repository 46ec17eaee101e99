"""What tasks wait for because of their place in the plan."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping

from ..core.spelling import CANCELLED
from .names import CLOSED
from .plan import Item


def awaited_steps(
    items: list[Item], follows: Mapping[Item, list[Item]]
) -> Iterator[tuple[Item, list[str]]]:
    """An optional, cancelled or done step holds nothing up, so what it follows does instead."""
    finished = _finished(items)
    still_open: dict[Item, list[Item]] = {}
    for item, earlier in follows.items():
        awaited: dict[Item, None] = {}
        for step in earlier:
            if not step.is_optional and finished.get(step) != CANCELLED:
                awaited[step] = None
            if step.is_optional or step in finished:
                awaited |= dict.fromkeys(still_open.get(step, ()))
        still_open[item] = [step for step in awaited if step not in finished]
        # Work that is under way has shown that it need not wait.
        if awaited and item.state != "in_progress":
            yield item, [step.key for step in awaited]


def _finished(items: list[Item]) -> dict[Item, str | None]:
    """The state of each item that is closed. A heading's follows from the items under it."""
    states: dict[Item, str | None] = {}
    below: dict[Item | None, set[str | None]] = defaultdict(set)
    for item in reversed(items):
        state = _group_state(below[item]) if item.is_heading and item in below else item.state
        if state in CLOSED:
            states[item] = state
        below[item.parent].add("completed" if item.is_optional and item not in states else state)
    return states


def _group_state(subtasks: set[str | None]) -> str | None:
    if subtasks == {CANCELLED}:
        return CANCELLED
    return "completed" if subtasks.issubset(CLOSED) else None


def in_sequence(items: Iterable[Item], parallel: Container[Item]) -> dict[Item, list[Item]]:
    """Each follows the sibling before it. A run of `parallel` ones counts as one."""
    follows: dict[Item, list[Item]] = {}
    steps: dict[Item | None, list[list[Item]]] = defaultdict(lambda: [[]])
    for item in items:
        siblings = steps[item.parent]
        if not (item in parallel and siblings[-1] and siblings[-1][0] in parallel):
            siblings.append([])
        follows[item] = siblings[-2]
        siblings[-1].append(item)
    return follows
