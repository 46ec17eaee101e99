"""What awaits someone, each item with its reason and the commands that settle it."""

import shlex
from collections.abc import Iterable

from ..core.identity import TOWER
from ..core.text import cut
from ..views.needs import Need, NeedKind
from .styled import Line, Styled, paragraph
from .words import age

REASON_CHARS, REASON_LINES = 600, 8

_COMMANDS: dict[NeedKind, tuple[str, ...]] = {
    "approval": ("approve {}", 'reject {} "REASON"'),
    "review": ("approve {}", 'reject {} "REASON"'),
    "question": ('answer {} "TEXT"',),
    "failure": ("retry {}", 'cancel {} "REASON"'),
}


def settling_commands(need: Need, acting_as: str | None = None) -> list[str]:
    """The usual one first. Without `acting_as` they are for a person at a terminal."""
    if need.kind == "abandoned":  # a person does not stand in for tower in these
        owner = shlex.quote(need.owner or TOWER)
        return [f"towerdo release {need.key} --as tower", f"towerdo done {need.key} --as {owner}"]
    option = "" if acting_as is None else f" --as {shlex.quote(acting_as)}"
    return [f"towerdo {command.format(need.key)}{option}" for command in _COMMANDS[need.kind]]


def need_kind(need: Need) -> Styled:
    return Styled(need.kind, "red" if need.kind in ("failure", "abandoned") else "magenta")


def need_page(need: Need, now: float, settling: Iterable[str]) -> list[Line]:
    whose = "" if need.identity == TOWER else f"for {need.identity} · "
    when = Styled(f" · {whose}{age(now, need.since)}", "dim")
    text = need_reason(need)
    start = "\n".join(cut(text, REASON_CHARS).split("\n")[:REASON_LINES])
    commands = list(settling)
    if start != text:
        commands.insert(0, f"towerdo show {need.key}")
    if need.kind == "review" and need.branch:
        commands.insert(0, f"towerdo diff {need.key}")
    return [
        [need_kind(need), " ", Styled(need.key, "bold"), ": ", need.subject, when],
        # The bar keeps a line of the reason from passing for a command of ours.
        *(paragraph(start, "  | ") if text else ()),
        *([Styled(f"  {command}", "cyan")] for command in commands),
    ]


def need_reason(need: Need) -> str:
    """Its text, without the subject where that only repeats it."""
    first, _, rest = need.text.partition("\n")
    return (rest if first == need.subject else need.text).strip("\r\n")
