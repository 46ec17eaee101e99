"""From whatever a host sends to a tool's typed arguments, in bounded time."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from ...core.errors import InvalidInput
from ...core.text import cut, inert, quote
from .base import Arguments, Json, Tool

# Real arguments nest four deep, and a full replay of 400,000 keys fits.
ARGUMENT_CHARS = 16 << 20
ARGUMENT_NESTING = 16
_CHARS_PER_VALUE = 8
_CONTAINERS = list, tuple, dict, set, frozenset


def parse(tool: Tool, arguments: object) -> Arguments:
    if not isinstance(arguments, Mapping):
        raise InvalidInput(f"the arguments must be an object, not {quote(arguments)}")
    _check_size(arguments)
    try:
        return msgspec.convert(as_meant(arguments), tool.arguments)
    except (msgspec.ValidationError, UnicodeError, OverflowError) as error:
        problem, _, path = str(error).rpartition(" - at ")
        cause = f"{cut(problem, 80)} at {cut(path, 60)}" if problem else cut(path, 100)
        members = tool.schema()["properties"]
        choices = members.get(path.strip("`$."), {}).get("enum")
        remedy = f"use one of {', '.join(choices)}" if choices else f"it takes {', '.join(members)}"
        raise InvalidInput(f"{tool.name}: {inert(cause)}; {remedy}") from None


def as_meant(values: Mapping[str, Any]) -> Json:
    """Some model APIs send null for each argument left out, and some send 3.0 for 3."""
    return {
        name: int(value) if type(value) is float and value.is_integer() else value
        for name, value in values.items()
        if value is not None
    }


def _check_size(arguments: Mapping[str, Any]) -> None:
    """Goes down a level at a time, and charges for a container before it looks inside."""
    room = ARGUMENT_CHARS
    level: list[Collection[Any]] = [dict(arguments)]
    for _ in range(ARGUMENT_NESTING):
        level += [each.values() for each in level if isinstance(each, dict)]
        room -= _CHARS_PER_VALUE * sum(map(len, level))
        values = [value for each in level for value in each] if room >= 0 else []
        room -= sum(len(value) for value in values if isinstance(value, str))
        if room < 0:
            raise InvalidInput(
                f"the arguments are larger than {ARGUMENT_CHARS >> 20} MiB; send less at once, "
                "and put long text in a file"
            )
        level = [value for value in values if isinstance(value, _CONTAINERS) and value]
        if not level:
            return
    raise InvalidInput(
        f"the arguments nest more than {ARGUMENT_NESTING} deep; follow the tool's schema"
    )
