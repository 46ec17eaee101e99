"""Asks the client which project it works in, for a server that was started outside any."""

from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from mcp import MCPError, types
from mcp.server import ServerRequestContext

from ..identity.binding import Binding

# From this protocol version on, a server sends no requests: it asks in its reply.
_ASKS_IN_REPLIES = "2026-07-28"
_ANSWER_SECONDS = 10
_QUESTION = "roots"


async def settle_project(
    binding: Binding,
    context: ServerRequestContext[Any],
    params: types.InputResponseRequestParams | None,
) -> types.InputRequiredResult | None:
    """Gives `binding` its project, or returns the question that the client must answer first."""
    if not binding.awaits_project:
        return None
    capabilities, answer = context.session.client_capabilities, None
    if capabilities is None or capabilities.roots is None:
        pass  # it cannot be asked, so the server stays where it is
    elif context.protocol_version < _ASKS_IN_REPLIES:
        with suppress(MCPError):
            answer = await context.session.send_request(
                types.ListRootsRequest(), types.ListRootsResult, _ANSWER_SECONDS
            )
    elif params is not None and params.input_responses is not None:
        given = params.input_responses.get(_QUESTION)
        answer = given if isinstance(given, types.ListRootsResult) else None
    else:
        return types.InputRequiredResult(input_requests={_QUESTION: types.ListRootsRequest()})
    addresses = [urlsplit(str(root.uri)) for root in (answer.roots if answer else ())]
    await binding.move_to([Path(url2pathname(a.path)) for a in addresses if a.scheme == "file"])
    return None
