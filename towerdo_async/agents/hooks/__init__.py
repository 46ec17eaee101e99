"""Answers a coding agent's hook events. Only reads the board, and creates nothing without one."""

import os
from contextlib import chdir
from pathlib import Path
from typing import Any

from ...board import Board, open_board
from ...system.paths import project_root
from ..hosts import CODEX, Host
from ..identity import Agent, starting_agent
from ..identity.whereabouts import record_whereabouts
from .payload import Payload, read_payload
from .told_file import ToldFile

__all__ = ["answer", "read_payload"]


async def answer(
    event: Payload, host: Host | None, location: str | None, identity: str | None
) -> dict[str, Any] | None:
    """The JSON to hand back to the host, or None if there is nothing to say."""
    if event.moment is None:
        return None
    agent = starting_agent().in_session(event.session_id)
    host = host or agent.host
    location, identity = agent.board_and_identity(location, identity)
    location = location and _absolute(location)
    # The agent may have left the directory that its server took the board from. Gemini CLI sets
    # this variable too; under Codex it could only have been inherited.
    started_in = None if host is CODEX else os.environ.get("CLAUDE_PROJECT_DIR")
    project = project_root(Path(started_in or event.cwd or os.curdir))
    worktree = project_root(Path(event.cwd or project))
    occasion = event.occasion(host, project, agent.assignment.task if agent.assignment else None)

    # A board takes its project, and so the meaning of a relative path, from the working directory.
    with chdir(project if project.is_dir() else os.curdir):
        async with open_board(
            location, identity=identity or agent.identity, read_only=True, checkpoint=True
        ) as opened:
            if not (await opened.info()).exists:
                return None
            board = await _as_resumed(opened, agent, event.session_id)
            agent.record(board.identity)
            if not (event.agent_id or agent.is_personal):
                record_whereabouts(board.location, board.identity, host, worktree)
            context = board.location, board.identity, event.session_id or "", event.agent_id or ""
            with ToldFile(*context).locked() as file:
                text, file.told = await board.news(occasion, file.told)
    return event.reply(host, text) if text else None


def _absolute(location: str) -> str:
    return location if "://" in location else os.path.abspath(os.path.expanduser(location))


async def _as_resumed(board: Board, agent: Agent, session: str | None) -> Board:
    """`board` under a resumed conversation's earlier identity, unless the new one is in use."""
    earlier = agent.enter_session(session) if session else None
    if not earlier or board.identity != agent.name or await board.tasks(owner=agent.name, limit=1):
        return board
    return board.acting_as(agent.inherit_from(earlier) or board.identity)
