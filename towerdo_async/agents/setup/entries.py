"""Our entries in a host's configuration: adding them, bringing them up to date, removing them."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from ..hosts import CODEX, GEMINI, Host
from ..tools.task import LONGEST_WAIT_SECONDS
from .document import Address, Document, look_up

SERVER = "towerdo"
HOOK_SECONDS = 15
CALL_SECONDS = LONGEST_WAIT_SECONDS + 60
# By name only. Codex gives a server no other variables, and its hooks and commands all of them.
FORWARDED = ["TOWERDO_BOARD", "TOWERDO_IDENTITY", "PGPASSWORD", "PGPASSFILE"]


def is_our_program(word: str) -> bool:
    return re.search(r"(^|[/\\])towerdo(_async|\.exe)?$", word) is not None


def set_server(document: Document, host: Host, command: Sequence[str] | None) -> None:
    """Have `host` start `command`, or nothing. The user's own options in our entry are kept."""
    entry = ["mcp_servers" if host is CODEX else "mcpServers", SERVER]
    if command is None:
        if look_up(document.data, entry) is not None:
            _delete(document, entry)
        return
    for name, value in {"command": command[0], "args": list(command[1:])}.items():
        if look_up(document.data, [*entry, name]) != value:
            document.put([*entry, name], value)
    defaults: dict[str, object] = {}
    if host is CODEX:
        defaults = {"env_vars": FORWARDED, "tool_timeout_sec": CALL_SECONDS}
    elif host is GEMINI:
        defaults = {"timeout": CALL_SECONDS * 1000}
    for name, default in defaults.items():
        if look_up(document.data, [*entry, name]) is None:
            document.put([*entry, name], default)


def set_hooks(document: Document, host: Host, command: Sequence[str] | None) -> None:
    """Have `host` run `command` once at each of its events, or never."""
    wanted = {} if command is None else host.events
    line = shlex.join(command or ())
    for event, moment in wanted.items():
        look_up(document.data, ["hooks", event, 0])  # refuse anything but a list
        if ours := _our_hooks(document.data, event):
            if look_up(document.data, [*ours[0], "command"]) != line:
                document.put([*ours[0], "command"], line)
            continue
        hook = {"type": "command", "command": line, "timeout": HOOK_SECONDS * host.ticks_per_second}
        group = ({"matcher": "compact"} if moment == "compaction" else {}) | {"hooks": [hook]}
        position = len(look_up(document.data, ["hooks", event]) or ())
        document.put(["hooks", event, position], group)
    events = look_up(document.data, ["hooks"])
    for event in events if isinstance(events, dict) else ():
        for address in reversed(_our_hooks(document.data, event)[event in wanted :]):
            group_address = address[:3]
            is_alone = len(look_up(document.data, address[:4])) == 1
            _delete(document, group_address if is_alone else address)


def _our_hooks(data: Any, event: str) -> list[Address]:
    return [
        ["hooks", event, position, "hooks", index]
        for position, group in _objects(look_up(data, ["hooks", event]))
        for index, hook in _objects(group.get("hooks"))
        if _is_our_hook(hook.get("command"))
    ]


def _objects(value: object) -> list[tuple[int, dict[str, Any]]]:
    items = enumerate(value) if isinstance(value, list) else ()
    return [(index, item) for index, item in items if isinstance(item, dict)]


def _is_our_hook(command: object) -> bool:
    """One plain run of `towerdo hook`. A line that does anything more is the user's."""
    lexer = shlex.shlex(str(command), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        return False
    if "\n" in str(command) or any(re.fullmatch(r"[;&|<>()]+", word) for word in words):
        return False
    return "hook" in words[1:] and is_our_program(words[words.index("hook", 1) - 1])


def _delete(document: Document, address: Address) -> None:
    """And each container that this leaves with nothing in it, not even a comment."""
    document.delete(address)
    parent = address[:-1]
    if parent and document.is_blank(parent):
        _delete(document, parent)
