"""Reads a board's history from its store, a block at a time."""

from collections import deque
from collections.abc import AsyncGenerator, Callable, Collection
from contextlib import aclosing, suppress

from ..board import Board
from ..core.errors import InvalidInput
from ..core.fold import Fold
from ..core.lines import Splitter
from ..store.protocol import Block
from ..views.history import Chronicle, Entry, Miscounted, Rewind


class Past:
    """`advance` is told how many bytes each block had."""

    def __init__(self, board: Board, advance: Callable[[int], None] = lambda _: None) -> None:
        self._board, self._advance = board, advance
        self.first_revision = 0
        """After a reading: above zero if the earliest archives are gone."""

    async def blocks(self, *, archives: bool = True) -> AsyncGenerator[Block, None]:
        async with aclosing(self._board.engine.check().history(archives=archives)) as history:
            async for block in history:
                yield block
                self._advance(len(block.data))

    async def lines(
        self, *, archives: bool = True
    ) -> AsyncGenerator[tuple[int, list[bytes]], None]:
        """Lines, with the number of their log. An unterminated last line counts."""
        log, splitter = 0, Splitter()
        async with aclosing(self.blocks(archives=archives)) as history:
            async for block in history:
                if block.log != log:
                    if splitter.pending:
                        yield log, [splitter.pending]
                    log, splitter = block.log, Splitter()
                yield log, splitter.split(block.data)
        if splitter.pending:
            yield log, [splitter.pending]

    async def entries(self, chronicle: Chronicle) -> AsyncGenerator[list[Entry], None]:
        async with aclosing(self.lines()) as history:
            async for log, lines in history:
                yield list(chronicle.read(log, lines))
        self.first_revision = chronicle.first_revision

    async def latest(
        self, keys: Collection[str], keep: Callable[[Entry], bool], limit: int | None = None
    ) -> list[Entry]:
        """The last `limit` entries that `keep` accepts, about `keys` if there are any."""

        async def collect(*, skim: bool) -> list[Entry]:
            chronicle, found = Chronicle(keys, skim=skim), deque[Entry](maxlen=limit)
            # Asked again just before the reading: a write in between fails the count.
            revision = await self._board.ask(lambda scene, _: scene.fold.revision)
            async with aclosing(self.entries(chronicle)) as batches:
                async for entries in batches:
                    found.extend(filter(keep, entries))
            chronicle.confirm(revision)
            return list(found)

        if keys and not await self._board.ask(lambda scene, _: scene.fold.skipped):
            with suppress(Miscounted):
                return await collect(skim=True)
        return await collect(skim=False)

    async def fold_at(self, revision: int) -> Fold:
        await self.require_reached(revision)
        rewind = Rewind(revision)
        async with aclosing(self.lines()) as history:
            async for log, lines in history:
                if rewind.read(log, lines):
                    break
        return rewind.fold

    async def require_reached(self, revision: int) -> None:
        if revision > (now := await self._board.ask(lambda scene, _: scene.fold.revision)):
            raise InvalidInput(
                f"the board is only at revision {now}; `towerdo log` shows each change's revision"
            )


async def history_bytes(board: Board) -> int:
    """About how much there is to read, for a progress indicator."""
    size = await board.ask(lambda scene, _: scene.log().size or 0)
    return size + sum(archive.size for archive in await board.engine.check().archives())


async def exists(board: Board) -> bool:
    return await board.ask(lambda scene, _: scene.log().size is not None)


async def require_board(board: Board) -> None:
    if not await exists(board):
        raise InvalidInput(f"there is no board at {board.location}; check the path or URL")
