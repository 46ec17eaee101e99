"""The four tools, behind one call that turns every refusal into text a model can act on."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import msgspec

from ...board import Board
from ...core.errors import BoardError, InvalidInput, NotOwner
from ...core.text import cut, inert, one_of, quote, trim
from ...views.words import plural
from . import plan, status, talk, task
from .base import Arguments, Tool, WriterArguments, given, without_nulls

__all__ = ["TOOLS", "Tool", "ToolResult", "call_tool"]

TOOLS = {tool.name: tool for tool in (plan.TOOL, talk.TOOL, status.TOOL, task.TOOL)}


class ToolResult(NamedTuple):
    """`text` is complete by itself. `details` has the same facts for a program."""

    text: str
    is_error: bool
    details: dict[str, Any]


async def call_tool(
    board: Board,
    name: str,
    arguments: Mapping[str, Any] | None = None,
    *,
    may_act_as: bool | Collection[str] = True,
) -> ToolResult:
    """Run a tool as `board.identity`. `may_act_as` says which other labels `as` may name."""
    try:
        one_of("the tool", name, tuple(TOOLS))
        request = _parse(TOOLS[name], {} if arguments is None else arguments)
        board = _caller(board, request, may_act_as)
        text, details = await TOOLS[name].run(board, request)
        is_error = False
    except BoardError as error:
        text, details, is_error = str(error), {"error": type(error).__name__}, True
    with suppress(BoardError):  # the reply itself matters more
        if unread := await board.unread():
            text += f'\nYou have {plural(unread, "unread message")}: tower_do_talk action "inbox".'
    return ToolResult(text, is_error, {"caller": board.identity, **details})


def _parse(tool: Tool, arguments: object) -> Arguments:
    if not isinstance(arguments, Mapping):
        raise InvalidInput(f"the arguments must be an object, not {quote(arguments)}")
    try:
        return msgspec.convert(without_nulls(arguments), tool.arguments)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem, _, path = str(error).rpartition(" - at ")
        cause = f"{cut(problem, 80)} at {cut(path, 60)}" if problem else cut(path, 100)
        members = tool.schema()["properties"]
        choices = members.get(path.strip("`$."), {}).get("enum")
        remedy = f"use one of {', '.join(choices)}" if choices else f"it takes {', '.join(members)}"
        raise InvalidInput(f"{tool.name}: {inert(cause)}; {remedy}") from None


def _caller(board: Board, request: Arguments, may_act_as: bool | Collection[str]) -> Board:
    label = trim(given(request.acting_as) or "") if isinstance(request, WriterArguments) else ""
    if label in ("", board.identity):
        return board
    if not (may_act_as if isinstance(may_act_as, bool) else label in may_act_as):
        raise NotOwner(
            f'you are {quote(board.identity)} and may not act as {quote(label)}; leave "as" out'
        )
    return board.acting_as(label)
