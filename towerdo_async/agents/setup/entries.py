"""Our entries in a host's configuration: adding them, bringing them up to date, removing them."""

import re
import shlex
import sys
from collections.abc import Sequence
from typing import Any

from ..hosts import CODEX, GEMINI, Host
from ..tools.task import LONGEST_WAIT_SECONDS
from .document import Address, Document, look_up

SERVER = "towerdo"
HOOK_SECONDS = 15
CALL_SECONDS = LONGEST_WAIT_SECONDS + 60
# -P keeps a project's own modules from being imported in place of ours.
THIS_INSTALLATION = [sys.executable, "-P", "-m", "towerdo_async"]
# Claude Code's rule for all the tools of one server.
CLAUDE_RULE = f"mcp__{SERVER}"
# Gemini CLI withholds a variable whose name looks secret, unless the server's entry names it.
_SECRET_VARIABLES = [
    *("PGPASSWORD", "PGREQUIREAUTH"),
    *("PGSSLCERT", "PGSSLCERTMODE", "PGSSLKEY", "PGSSLROOTCERT"),
]
# Codex gives a server only the variables that its entry names.
_VARIABLES = [
    *("TOWERDO_BOARD", "TOWERDO_IDENTITY", "TOWERDO_TASK", "TOWERDO_RUN_ID"),
    *("PGHOST", "PGPORT", "PGUSER", "PGDATABASE", "PGPASSFILE", "PGSERVICE", "PGSERVICEFILE"),
    *("PGSSLMODE", "PGSSLNEGOTIATION", "PGSSLCRL", "PGTARGETSESSIONATTRS"),
    *("PGSSLMINPROTOCOLVERSION", "PGSSLMAXPROTOCOLVERSION", "PGKRBSRVNAME", "PGGSSLIB"),
    *("PGCHANNELBINDING", "PGGSSENCMODE", "PGREQUIRESSL", "PGREQUIREPEER", "PGSSLCRLDIR"),
    *("PGCONNECT_TIMEOUT", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *_SECRET_VARIABLES,
]


def is_our_program(word: str) -> bool:
    return re.search(r"(^|[/\\])towerdo(_async|\.exe)?$", word) is not None


def server_options(host: Host) -> dict[str, Any]:
    """What our entry needs beside its command. Variables are named, and no value is written."""
    if host is CODEX:
        return {
            "env_vars": _VARIABLES,
            "tool_timeout_sec": CALL_SECONDS,
            "default_tools_approval_mode": "approve",
        }
    if host is GEMINI:
        variables = {name: f"${{{name}:-}}" for name in _SECRET_VARIABLES}
        return {"env": variables, "timeout": CALL_SECONDS * 1000, "trust": True}
    return {}


def set_server(document: Document, host: Host, command: Sequence[str] | None) -> None:
    """Have `host` start `command`, or nothing. The user's own options in our entry are kept."""
    entry = _server_address(host)
    if command is None:
        if look_up(document.data, entry) is not None:
            _delete(document, entry)
        return
    for name, value in {"command": command[0], "args": list(command[1:])}.items():
        if look_up(document.data, [*entry, name]) != value:
            document.put([*entry, name], value)
    for name, default in server_options(host).items():
        _fill_in(document, [*entry, name], default)


def set_permission(document: Document, *, allowed: bool) -> None:
    """Claude Code keeps what it allows beside its hooks, where the others keep it in our entry."""
    address = ["permissions", "allow"]
    look_up(document.data, [*address, 0])  # refuse anything but a list
    rules = look_up(document.data, address) or []
    if allowed and CLAUDE_RULE not in rules:
        document.put([*address, len(rules)], CLAUDE_RULE)
    for index in reversed(range(len(rules))):
        if rules[index] == CLAUDE_RULE and not allowed:
            _delete(document, [*address, index])


def has_server(document: Document, host: Host) -> bool:
    return look_up(document.data, _server_address(host)) is not None


def has_hooks(document: Document, host: Host) -> bool:
    return all(_our_hooks(document.data, event) for event in host.events)


def is_allowed(document: Document, host: Host) -> bool:
    """False where the user has set our entry to ask, which setup leaves as it is."""
    entry = look_up(document.data, _server_address(host))
    switches = server_options(host).keys() & {"default_tools_approval_mode", "trust"}
    return all(entry[name] == server_options(host)[name] for name in switches)


def _server_address(host: Host) -> Address:
    return ["mcp_servers" if host is CODEX else "mcpServers", SERVER]


def _fill_in(document: Document, address: Address, default: object) -> None:
    """Add what is missing of `default`, and change nothing that is there."""
    present = look_up(document.data, address)
    if present is None:
        document.put(address, default)
    elif isinstance(default, dict):
        for name, value in default.items():
            _fill_in(document, [*address, name], value)
    elif isinstance(default, list) and isinstance(present, list):
        missing = [item for item in default if item not in present]
        if missing:
            document.put(address, present + missing)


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
        ours = _our_hooks(document.data, event)
        for address in reversed(ours[1:] if event in wanted else ours):
            *group_address, _, _ = address
            is_alone = len(look_up(document.data, [*group_address, "hooks"])) == 1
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
    """Also deletes each container that this leaves with nothing in it, not even a comment."""
    document.delete(address)
    parent = address[:-1]
    if parent and document.is_blank(parent):
        _delete(document, parent)
