"""Claude Code, as `claude --print`."""

import json
from collections.abc import Iterator
from pathlib import Path

from ...workers.runner.command import Launch, Reader
from ..hosts import CLAUDE
from ..setup.entries import CLAUDE_RULE, SERVER
from .base import SERVER_COMMAND, Event, EventReader, Preset, call_line, reply_lines

_INPUT_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Claude(Preset):
    host = CLAUDE

    def launch(self, directory: Path, prompt: str) -> Launch:
        program, *arguments = SERVER_COMMAND
        servers = {"mcpServers": {SERVER: {"command": program, "args": arguments}}}
        # With client_composed the text is taken as it is. In a plain prompt, "@/any/file" is read
        # in whole with no permission check.
        message = {"role": "user", "content": prompt}
        event = {"type": "user", "message": message, "client_composed": True}
        return Launch(
            self.command_line(
                *("--mcp-config", json.dumps(servers), "--allowedTools", CLAUDE_RULE),
                *self.unless_given(
                    ("--permission-mode", "acceptEdits"), "--dangerously-skip-permissions"
                ),
                *("--print", "--verbose", "--input-format=stream-json"),
                "--output-format=stream-json",
            ),
            json.dumps(event) + "\n",
        )

    def reader(self) -> Reader:
        return _ClaudeReader()


class _ClaudeReader(EventReader):
    signed_out = r"(?i)/login|not logged in|invalid api key|authenticat"
    sign_in = "log in with `claude auth login`"

    def read(self, event: Event) -> Iterator[str]:
        if event["type"] == "result":
            usage = event["usage"]
            read = sum(usage.get(name) or 0 for name in _INPUT_COUNTS)
            self.count_tokens(read, usage["output_tokens"])
            self.usage["cost_usd"] = event.get("total_cost_usd") or 0
            self.message = event.get("result")
            if event["is_error"]:
                self.error = self.message or "\n".join(event.get("errors") or [event["subtype"]])
        elif event["type"] in ("assistant", "user"):
            for block in event["message"]["content"]:
                if block["type"] == "text":
                    yield block["text"]
                elif block["type"] == "tool_use":
                    yield call_line(block["name"], block["input"])
                elif block["type"] == "tool_result":
                    yield from reply_lines(block.get("content"))
        elif event.get("subtype") == "api_retry":
            yield f"The request failed ({event['error']}), and is tried again."
