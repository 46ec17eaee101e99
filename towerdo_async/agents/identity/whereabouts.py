"""Which host each agent on this machine runs in, and in which worktree."""

import os
from contextlib import suppress
from typing import NamedTuple

from ...core.errors import BoardError
from ..hosts import Host
from . import agent_files


class Whereabouts(NamedTuple):
    """Each is None if the agent's server and hooks have not run on this machine."""

    host: str | None = None
    worktree: str | None = None


def whereabouts(location: str, identity: str) -> Whereabouts:
    """Where `identity` last worked on the board at `location`."""
    with suppress(BoardError):  # this user has no home folder
        host, _, worktree = (agent_files.read(_file_name(location, identity)) or "").partition("\n")
        return Whereabouts(host or None, worktree or None)
    return Whereabouts()


def record_whereabouts(
    location: str, identity: str, host: Host | None, worktree: os.PathLike[str]
) -> None:
    agent_files.write(
        _file_name(location, identity), f"{host.name if host else ''}\n{os.fspath(worktree)}"
    )


def _file_name(location: str, identity: str) -> str:
    return f"where-{agent_files.fingerprint(location, identity)}"
