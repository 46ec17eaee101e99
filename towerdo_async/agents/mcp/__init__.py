"""The MCP server: the four tools, and the dashboard as a resource that notifies on change."""

from collections.abc import Awaitable, Callable, Collection
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated

from ...board import Board
from ...core.errors import BoardError
from ...core.text import quote
from ..identity.binding import Binding
from ..tools import TOOLS, call_tool
from .roots import settle_project

BOARD_URI = "towerdo://board"
INSTRUCTIONS = (
    "A task board shared with other agents and people. Read tower_do_status before you plan, "
    "claim a task with tower_do_task before you work on it, and complete it when it is done. "
    "If only a person can decide something, use its action ask."
)
# Each notification makes the client read the dashboard, so a burst of writes gets one.
QUIET_SECONDS = 0.1

Context = ServerRequestContext[Any]


async def serve(binding: Binding, *, may_act_as: bool | Collection[str] = False) -> None:
    """Serve standard input and output until the client leaves."""
    async with stdio_server() as (requests, replies), anyio.create_task_group() as watches:
        handlers = _Handlers(binding, may_act_as, watches)
        server = Server(
            "towerdo",
            version=version("towerdo-async"),
            title="Task board",
            instructions=INSTRUCTIONS,
            on_list_tools=handlers.list_tools,
            on_call_tool=handlers.call_tool,
            on_list_resources=handlers.list_resources,
            on_read_resource=handlers.read_resource,
            on_subscribe_resource=handlers.subscribe,
            on_unsubscribe_resource=handlers.unsubscribe,
            on_subscriptions_listen=handlers.listen,
        )
        server.middleware.clear()  # its tracing, which nothing in this process exports
        await server.run(requests, replies, server.create_initialization_options())
        watches.cancel_scope.cancel()


class _Handlers:
    def __init__(
        self, binding: Binding, may_act_as: bool | Collection[str], watches: TaskGroup
    ) -> None:
        self._binding, self._may_act_as, self._watches = binding, may_act_as, watches
        self._subscription = anyio.CancelScope()

    async def list_tools(self, _context: Context, _params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.schema(with_as=bool(self._may_act_as)),
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.read_only,
                    destructive_hint=tool.destructive,
                    idempotent_hint=tool.read_only,
                    open_world_hint=False,
                ),
            )
            for tool in TOOLS.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if question := await settle_project(self._binding, context, params):
            return question
        board = await self._board(context)
        result = await call_tool(board, params.name, params.arguments, may_act_as=self._may_act_as)
        # Text alone: given structured content too, some clients show the model only that.
        content = types.TextContent(type="text", text=result.text)
        return types.CallToolResult(content=[content], is_error=result.is_error)

    async def list_resources(self, _context: Context, _params: object) -> types.ListResourcesResult:
        board = types.Resource(
            uri=BOARD_URI,
            name="board",
            title="Task board",
            description="The dashboard: open tasks, who is around, conflicts, mail and findings.",
            mime_type="text/plain",
        )
        return types.ListResourcesResult(resources=[board])

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        _check_uri(params.uri)
        if question := await settle_project(self._binding, context, params):
            return question
        try:
            text = await (await self._board(context)).status()
        except BoardError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        content = types.TextResourceContents(uri=BOARD_URI, mime_type="text/plain", text=text)
        return types.ReadResourceResult(contents=[content])

    async def subscribe(
        self, context: Context, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        """Clients from before 2026-07-28 subscribe like this, and later ones `listen`."""
        _check_uri(params.uri)
        scope = await self._watch(
            context, partial(context.session.send_resource_updated, BOARD_URI)
        )
        self._subscription.cancel()
        self._subscription = scope
        return types.EmptyResult()

    async def unsubscribe(
        self, _context: Context, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        _check_uri(params.uri)
        self._subscription.cancel()
        return types.EmptyResult()

    async def listen(
        self, context: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        bus, scope = InMemorySubscriptionBus(), anyio.CancelScope()
        if BOARD_URI in (params.notifications.resource_subscriptions or ()):
            scope = await self._watch(context, partial(bus.publish, ResourceUpdated(uri=BOARD_URI)))
        try:
            return await ListenHandler(bus)(context, params)
        finally:
            scope.cancel()

    def _board(self, context: Context) -> Awaitable[Board]:
        return self._binding.board_for((context.meta or {}).get("sessionId"))

    async def _watch(
        self, context: Context, notify: Callable[[], Awaitable[None]]
    ) -> anyio.CancelScope:
        """Notify of each change from now on, until the scope that it returns is cancelled."""
        await settle_project(self._binding, context, None)
        try:
            scope: anyio.CancelScope = await self._watches.start(
                self._notify_of_changes, context, notify
            )
        except BoardError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        return scope

    async def _notify_of_changes(
        self,
        context: Context,
        notify: Callable[[], Awaitable[None]],
        *,
        task_status: TaskStatus[anyio.CancelScope],
    ) -> None:
        with anyio.CancelScope() as scope:
            # A newer client can be asked for its roots only in the reply to a call or a read.
            if is_late := self._binding.awaits_project:
                task_status.started(scope)
                task_status = anyio.TASK_STATUS_IGNORED
                await self._binding.has_project.wait()
            async with (await self._board(context)).watch() as updates:
                await anext(updates)
                task_status.started(scope)
                if is_late:
                    await notify()
                while True:
                    try:
                        await anext(updates)
                    except BoardError:
                        await anyio.sleep(1)  # the client hears why when it reads
                    await notify()
                    await anyio.sleep(QUIET_SECONDS)


def _check_uri(uri: str) -> None:
    if uri != BOARD_URI:
        raise MCPError(types.INVALID_PARAMS, f"there is no resource {quote(uri)}; use {BOARD_URI}")
