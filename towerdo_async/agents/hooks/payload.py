"""What a host sends a hook, and what it expects back."""

import re
from pathlib import Path
from typing import Any

import msgspec

from ...core.errors import InvalidInput
from ...core.text import cut
from ...system.paths import common_directory, project_root
from ...text.occasion import Occasion
from ..hosts import CLAUDE, GEMINI, HOSTS, Host, Moment

_MOMENTS = {event: moment for host in HOSTS.values() for event, moment in host.events.items()}
# The argument that names the file, for each of the hosts' editing tools.
_PATH_ARGUMENTS = {
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "Write": "file_path",
    "NotebookEdit": "notebook_path",
    "replace": "file_path",
    "write_file": "file_path",
}
# Gemini CLI's tool that runs a subagent, whose events do not say that they are a subagent's.
_RUNS_SUBAGENT = "invoke_agent"
_PATCHED_PATH = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"


class Payload(msgspec.Struct):
    hook_event_name: str
    session_id: str | None = None
    cwd: str | None = None
    agent_id: str | None = None
    """Set inside a subagent, which has its parent's identity but a context of its own."""
    source: str | None = None
    stop_hook_active: bool | None = None
    tool_name: str | None = None
    tool_input: Any = None

    @property
    def moment(self) -> Moment | None:
        """None for an event that calls for nothing."""
        moment = _MOMENTS.get(self.hook_event_name)
        if moment == "compaction" and self.source != "compact":
            return None  # a prompt comes next, and brings the reminder
        if moment == "stop" and self.stop_hook_active:
            return None
        return moment

    @property
    def edited_paths(self) -> list[str]:
        arguments = self.tool_input
        if not isinstance(arguments, dict) or self.hook_event_name == "PostToolUseFailure":
            return []
        if self.tool_name == "apply_patch":
            return re.findall(_PATCHED_PATH, str(arguments.get("command")))
        argument = _PATH_ARGUMENTS.get(self.tool_name or "")
        return [path] if isinstance(path := arguments.get(argument), str) else []

    def occasion(self, host: Host | None, project: Path, assigned: str | None) -> Occasion:
        assert self.moment is not None
        arguments = self.tool_input if isinstance(self.tool_input, dict) else {}
        is_talk = (self.tool_name or "").endswith("tower_do_talk")
        is_command = re.search(r"\binbox\b", str(arguments.get("command")))
        return Occasion(
            self.moment,
            [_in_worktree(Path(self.cwd or "", path), project) for path in self.edited_paths],
            read_mail=bool(is_command) or (is_talk and arguments.get("action") != "send"),
            in_subagent=bool(self.agent_id),
            may_be_subagent=host is GEMINI,
            ends_subagent=self.tool_name == _RUNS_SUBAGENT,
            assigned=assigned,
        )

    def reply(self, host: Host | None, text: str) -> dict[str, Any]:
        if self.moment == "stop" and host is not CLAUDE:
            # The other hosts pass text to a stopping model only as the reason for a block.
            return {"decision": "block", "reason": text}
        output = {"hookEventName": self.hook_event_name, "additionalContext": text}
        return {"hookSpecificOutput": output}


def _in_worktree(file: Path, project: Path) -> str:
    """Relative to its worktree, if that is one of the project's. Git forgets one that is moved."""
    file = file.resolve()
    root = project_root(file.parent)
    ours, theirs = common_directory(project), common_directory(root)
    is_ours = ours is not None and theirs is not None and ours.resolve() == theirs.resolve()
    return str(file.relative_to(root) if is_ours else file)


def read_payload(data: bytes) -> Payload:
    # Not msgspec's decoder: JavaScript cuts a tool's output in the middle of a surrogate pair.
    import json

    try:
        return msgspec.convert(json.loads(data), Payload)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(
            f"standard input is not a hook event ({cut(str(error), 120)})",
            "this command is for a host to run, as `towerdo setup` arranges",
        ) from None
