"""Binds a server's open board to the agent behind each request."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import anyio

from ...board import Board, open_board
from ...core.errors import BoardError
from ...system.paths import git_directory, home, project_board, project_root
from . import Agent
from .whereabouts import record_whereabouts


@asynccontextmanager
async def bound(
    agent: Agent, location: str | None, identity: str | None
) -> AsyncIterator["Binding"]:
    """Opens the board for `agent`. Outside any project, it awaits one from the client."""
    location, identity = agent.board_and_identity(location, identity)
    async with AsyncExitStack() as boards:
        binding = Binding(boards, agent, identity)
        await binding.open(location)
        if location or _is_in_a_project():
            binding.has_project.set()
        yield binding


class Binding:
    def __init__(self, boards: AsyncExitStack, agent: Agent, identity: str | None) -> None:
        self._boards, self._agent, self._chosen = boards, agent, identity
        self._moving = anyio.Lock()
        self.has_project = anyio.Event()

    @property
    def awaits_project(self) -> bool:
        return not self.has_project.is_set()

    async def open(self, location: str | None) -> None:
        identity = self._chosen or self._agent.derived_identity
        board = await self._boards.enter_async_context(open_board(location, identity=identity))
        self._latest, self._latest_agent = board, self._agent
        if not self._agent.needs_session:
            self._record(self._agent, board)

    async def move_to(self, roots: Sequence[Path]) -> None:
        """Move, once only, to the first of the client's `roots` that has a board, or the first."""
        async with self._moving:
            folders = [root for root in roots if root.is_dir()]
            if self.awaits_project and folders:
                os.chdir(next((f for f in folders if project_board(f).exists()), folders[0]))
                async with self._boards.pop_all():  # closes the board that it began with
                    await self.open(None)
            self.has_project.set()

    async def board_for(self, session: object) -> Board:
        # Looked up each time, since a conversation may be resumed after its server has started.
        agent, board = self._agent.in_session(session), self._latest
        if agent != self._latest_agent or agent.identity != board.identity:
            if not self._chosen:
                board = board.acting_as(agent.derived_identity)
            self._record(agent, board)
            self._latest, self._latest_agent = board, agent
        with suppress(BoardError):  # the request meets the same fault, and reports it
            await board.stay_live()  # so that its earlier claims do not go stale
        return board

    @staticmethod
    def _record(agent: Agent, board: Board) -> None:
        agent.record(board.identity)
        if not agent.is_personal:
            with suppress(BoardError):  # the working directory may be gone
                record_whereabouts(board.location, board.identity, agent.host, project_root())


def _is_in_a_project() -> bool:
    """Desktop clients start their servers in the home folder or at the root of the disk."""
    root = project_root()
    if root in (home(), home().resolve(), root.parent):
        return False
    return git_directory(root) is not None or project_board(root).exists()
