"""The four tools, behind one call that turns every refusal into text a model can act on."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import anyio
import msgspec

from ...board import Board
from ...core.errors import BoardError, NotOwner
from ...core.text import one_of, quote, trim
from . import replace, status, talk, task
from .arguments import parse
from .base import Arguments, Reply, Tool, WriterArguments, given
from .notices import notices
from .refusals import for_a_model

__all__ = ["TOOLS", "Tool", "ToolResult", "call_tool"]

# Models lean towards the first, and the last can remove everyone's tasks.
TOOLS = {tool.name: tool for tool in (task.TOOL, status.TOOL, talk.TOOL, replace.TOOL)}
ANYONE = "*"


class ToolResult(NamedTuple):
    """`text` is complete by itself. `details` has the same facts for a program."""

    text: str
    is_error: bool
    details: dict[str, Any]


async def call_tool(
    board: Board,
    name: str,
    arguments: Mapping[str, Any] | str | None = None,
    *,
    may_act_as: bool | Collection[str] = True,
) -> ToolResult:
    """Run a tool as `board.identity`. Its `arguments` may still be JSON text.

    `may_act_as` lists the other identities that `as` may name; True or "*" is any. Only one that
    is listed by name can pass a gate.
    """
    try:
        one_of("tool", name, tuple(TOOLS))
        request = parse(TOOLS[name], {} if arguments is None else arguments)
        board = _caller(board, request, may_act_as)
        reply = await TOOLS[name].run(board, request)
        text = await _deliver(board, reply)
    except BoardError as error:
        result = refusal(board, name, error)
        return result._replace(text=result.text + await notices(board))
    details = msgspec.json.decode(msgspec.json.encode(reply.details))  # records to plain JSON
    return ToolResult(text, False, {"caller": board.identity, **details})


def refusal(board: Board, tool: str, error: BoardError) -> ToolResult:
    details = {"caller": board.identity, "error": type(error).__name__, "code": error.code}
    return ToolResult(for_a_model(error, tool), True, details)


async def _deliver(board: Board, reply: Reply) -> str:
    try:
        text = reply.text if isinstance(reply.text, str) else await reply.text()
        return text + await notices(board)
    except (BoardError, anyio.get_cancelled_exc_class()):
        if reply.undo is not None:
            with anyio.CancelScope(shield=True), suppress(BoardError):
                await reply.undo()
        raise


def _caller(board: Board, request: Arguments, may_act_as: bool | Collection[str]) -> Board:
    named = trim(given(request.acting_as) or "") if isinstance(request, WriterArguments) else ""
    if named in ("", board.identity):
        return board
    if isinstance(may_act_as, bool):
        may_act_as = [ANYONE] if may_act_as else []
    allowed = [may_act_as] if isinstance(may_act_as, str) else may_act_as
    if named in allowed:
        return board.acting_as(named)
    if ANYONE in allowed:
        return board.standing_in_for(named)
    cause = f"you are {quote(board.identity)} and may not act as {quote(named)}"
    raise NotOwner(cause, 'leave "as" out')
