"""The board for the Claude Agent SDK: `query(prompt=…, options=Toolkit(board).options())`."""

import os
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, cast
from urllib.parse import parse_qsl

from ...core.errors import InvalidInput
from ..tools import refusal
from ..tools.arguments import as_meant
from . import plain
from .extras import needs_extra

with needs_extra("claude"):
    from claude_agent_sdk import (
        ClaudeAgentOptions,
        HookContext,
        HookInput,
        HookJSONOutput,
        HookMatcher,
        SdkMcpTool,
        ToolAnnotations,
        create_sdk_mcp_server,
    )

SERVER = "towerdo"
_PREFIX = f"mcp__{SERVER}__"
# Each model call follows one of the first two.
_EVENTS = ("UserPromptSubmit", "PostToolBatch", "PreCompact")


class Toolkit(plain.Toolkit):
    """One Claude agent's tools."""

    _in_context: tuple[str, str] | None = None
    """The latest reminder that was sent, and its conversation."""

    @cached_property
    def tools(self) -> list[SdkMcpTool[Any]]:
        """The tools alone, for a server of your own from `create_sdk_mcp_server`."""
        return [
            SdkMcpTool(
                name=name,
                description=tool.description,
                input_schema=self._parameters(name),
                handler=partial(self._handle, name),
                annotations=ToolAnnotations(
                    read_only_hint=tool.read_only, destructive_hint=tool.destructive
                ),
            )
            for name, tool in self._offered.items()
        ]

    def options(self, base: ClaudeAgentOptions | None = None) -> ClaudeAgentOptions:
        """A copy of `base` with the tools, permission to use them, and the reminder's hooks."""
        base = base or ClaudeAgentOptions()
        if not isinstance(base.mcp_servers, dict) or SERVER in base.mcp_servers:
            raise InvalidInput(
                f'the board is added to mcp_servers as "{SERVER}"',
                "give mcp_servers as a dict that does not have that name",
            )
        # The SDK's list of events lacks PostToolBatch, which it passes on all the same.
        hooks: dict[Any, list[HookMatcher]] = dict(base.hooks or {})
        for event in _EVENTS:
            hooks[event] = [*hooks.get(event, ()), HookMatcher(hooks=[self._on_event])]
        before_tool = HookMatcher(matcher=f"{_PREFIX}.*", hooks=[self._before_tool])
        hooks["PreToolUse"] = [*hooks.get("PreToolUse", ()), before_tool]
        server = create_sdk_mcp_server(SERVER, tools=self.tools)
        names = (_PREFIX + name for name in self._offered)
        return replace(
            base,
            mcp_servers={**base.mcp_servers, SERVER: server},
            allowed_tools=[*base.allowed_tools, *names],
            hooks=hooks,
            env=self._environment() | base.env,
        )

    def _environment(self) -> dict[str, str]:
        """Makes the project's own hooks, and commands that the agent runs, act as this agent."""
        location = self.board.location
        # A board's location has no password, but the variable may, if it names the same board.
        inherited = os.environ.get("TOWERDO_BOARD", "")
        if "://" in location and _without_secrets(inherited) == _without_secrets(location):
            location = inherited
        return {"TOWERDO_IDENTITY": self.board.identity, "TOWERDO_BOARD": location}

    async def _before_tool(
        self, event: HookInput, _tool_use: str | None, _context: HookContext
    ) -> HookJSONOutput:
        """The SDK holds arguments to the schema before we see them, so they are respelled here."""
        call: dict[str, Any] = dict(event)
        if (tool := self._offered.get(call["tool_name"].removeprefix(_PREFIX))) is None:
            return {}
        try:
            arguments = as_meant(tool, call["tool_input"])
            if call.get("agent_id") and arguments.get("action") == "inbox":
                raise InvalidInput("that mail is for the agent that started you", "leave it unread")
            output: dict[str, Any] = {"updatedInput": arguments}
        except InvalidInput as error:
            reason = refusal(self.board, tool.name, error).text
            output = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        output["hookEventName"] = "PreToolUse"
        return cast(HookJSONOutput, {"hookSpecificOutput": output})

    async def _handle(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        result = await self.call(name, arguments)
        return {"content": [{"type": "text", "text": result.text}], "is_error": result.is_error}

    async def _on_event(
        self, event: HookInput, _tool_use: str | None, _context: HookContext
    ) -> HookJSONOutput:
        if event.get("agent_id"):  # a subagent's calls and context are not this agent's
            return {}
        if event["hook_event_name"] == "PreCompact":
            self._in_context = None
            self.compacted()
            return {}
        # What a hook adds cannot be taken out again, so the same text is never added twice running.
        text = await self.reminder()
        if text is None or (text, event["session_id"]) == self._in_context:
            return {}
        self._in_context = text, event["session_id"]
        output = {"hookEventName": event["hook_event_name"], "additionalContext": text}
        return cast(HookJSONOutput, {"hookSpecificOutput": output})


def _without_secrets(url: str) -> tuple[str, dict[str, str]]:
    """The host and database of a board's URL, and its parameters."""
    place, _, query = url.partition("://")[2].partition("?")
    parameters = {name: value for name, value in parse_qsl(query) if "password" not in name}
    return place.rpartition("@")[2], parameters
