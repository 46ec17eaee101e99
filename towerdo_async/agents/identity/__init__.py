"""One agent, one identity, for its MCP server, its hooks and the commands it runs.

An agent is the process that starts all three, or one session of it where a process runs several.
Its identity is derived from that, so it outlasts any server. The server and the hooks also record
it. That is how a command recognises an unknown host or learns of an identity chosen with `--as`,
and how a resumed conversation gets its identity back.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from ..hosts import HOSTS, Host
from . import agent_files
from .processes import Process, ancestors, is_running


class Assignment(NamedTuple):
    """What a worker or a runner started an agent for. It outranks the host's configuration."""

    identity: str
    task: str
    board: str | None


class Agent(NamedTuple):
    host: Host | None
    """None for a program that we do not know."""
    key: str
    """The key of its process, or the id of its session."""
    is_personal: bool = False
    """It is a person's own shell or login."""
    assignment: Assignment | None = None

    @property
    def name(self) -> str:
        return f"{self._kind}-{agent_files.fingerprint(self.key)}"

    @property
    def identity(self) -> str:
        return agent_files.read(self.name) or self.name

    @property
    def derived_identity(self) -> str:
        """Its own or an inherited one, and never one that somebody chose, such as "tower"."""
        identity = self.identity
        return identity if re.fullmatch(f"{self._kind}-[0-9a-f]{{8}}", identity) else self.name

    @property
    def needs_session(self) -> bool:
        return self.host is not None and self.host.shares_process

    def board_and_identity(
        self, location: str | None, identity: str | None
    ) -> tuple[str | None, str | None]:
        """The board and the identity to use: its assignment's, else those given."""
        if self.assignment is None:
            return location, identity
        return self.assignment.board or location, self.assignment.identity

    def record(self, identity: str) -> None:
        # Someone who tries the server by hand must not have all their commands renamed.
        # Nor must a worker loop, which starts agents under many identities.
        if not self.is_personal and (self.host or not self.assignment):
            agent_files.write(self.name, identity)

    def in_session(self, session: object) -> "Agent":
        """The agent that has `session`, if this process runs several."""
        if self.needs_session and session and isinstance(session, str):
            return self._replace(key=session)
        return self

    def enter_session(self, session: str) -> "Agent | None":
        """Note that `session` runs here. Returns the agent that ran it before, if it has ended."""
        if self.host is None or self.needs_session:
            return None
        earlier = _holder(self.host, session)
        agent_files.write(_session_file(session), self.key)
        is_over = earlier and earlier.key != self.key and not is_running(earlier.key)
        return earlier if is_over else None

    def inherit_from(self, earlier: "Agent") -> str | None:
        """The identity of `earlier`, unless somebody chose that or it was inherited already."""
        if (identity := earlier.derived_identity) == earlier.identity:
            with suppress(OSError):
                # A move, so that only one of that process's conversations can inherit.
                os.replace(agent_files.path(earlier.name), agent_files.path(self.name))
                return identity
        return None

    @property
    def _kind(self) -> str:
        return self.host.name if self.host else "agent"


def starting_agent() -> Agent:
    """The agent that started this process as its server or hook."""
    nearest = None
    for process in ancestors():
        if process.is_wrapper:
            continue
        # A shell script is the agent itself, unless a host that we know started it.
        if nearest is None or process.host:
            nearest = process
        if not process.is_shell or process.is_personal:
            break
    agent = _agent_of(nearest) if nearest else Agent(None, str(os.getppid()))
    # A host may withhold its own variables from the servers that it starts.
    inherited = nearest.environment if nearest and nearest.host else {}
    return agent._replace(assignment=_assignment(os.environ) or _assignment(inherited))


def _assignment(variables: Mapping[str, str]) -> Assignment | None:
    identity, task = variables.get("TOWERDO_IDENTITY"), variables.get("TOWERDO_TASK")
    return Assignment(identity, task, variables.get("TOWERDO_BOARD")) if identity and task else None


def calling_identity() -> str | None:
    """The identity of the agent that runs this command, or None if a person does."""
    marked = [host for host in HOSTS.values() if os.environ.get(host.marker)]
    if not marked and not os.path.isdir(agent_files.directory()):
        return None
    for agent in map(_agent_of, ancestors()):
        if agent.host and agent.host in marked:
            return agent.in_session(os.environ[agent.host.marker]).identity
        if identity := agent_files.read(agent.name):
            return identity
    # A sandbox hides the host's process, and a command left in the background loses it.
    for host in marked:
        if host.marker_is_session:
            session = os.environ[host.marker]
            return (_holder(host, session) or Agent(host, session)).identity
    return None


def _agent_of(process: Process) -> Agent:
    return Agent(process.host, process.key, process.is_personal)


def _holder(host: Host, session: str) -> Agent | None:
    """The process whose hook last spoke for `session`."""
    key = agent_files.read(_session_file(session))
    return Agent(host, key) if key else None


def _session_file(session: str) -> str:
    return f"session-{agent_files.fingerprint(session)}"
