"""How each state of a task is shown, in every rendering."""

from collections.abc import Mapping

from ..core.records import State
from .styled import Style

STATE_GLYPHS: dict[State, str] = {
    "ready": "○",
    "waiting": "◌",
    "scheduled": "◷",
    "needs_approval": "◆",
    "running": "◐",
    "needs_answer": "◆",
    "needs_review": "◆",
    "failed": "✗",
    "done": "✓",
    "cancelled": "⊘",
}
STATE_STYLES: dict[State, Style] = {
    "ready": "",
    "waiting": "dim",
    "scheduled": "cyan",
    "needs_approval": "magenta",
    "running": "yellow",
    "needs_answer": "magenta",
    "needs_review": "magenta",
    "failed": "red",
    "done": "green",
    "cancelled": "dim",
}


def state_name(state: State) -> str:
    return state.replace("_", " ")


def tally(counts: Mapping[State, int]) -> str:
    """Such as "3 done, 1 needs review"."""
    return ", ".join(f"{count:,} {state_name(state)}" for state, count in counts.items() if count)
