from contextlib import asynccontextmanager

import pytest

from tests.support import contents
from towerdo_async import open_board


@pytest.fixture
def anyio_backend():
    """Rules are pure. The modules whose verbs wait or race ask for trio as well."""
    return "asyncio"


@pytest.fixture
def session(location, clock):
    """Opens the board again as another process would, with a heartbeat of its own."""
    return lambda identity: open_board(location, identity=identity, clock=clock)


@pytest.fixture
def coder(board):
    return board.acting_as("coder-1")


@pytest.fixture
def peer(board):
    return board.acting_as("coder-2")


@pytest.fixture
def tower(board):
    return board.acting_as("tower")


@pytest.fixture
def refused(board):
    """The block must raise exactly this error, and leave the board as it was."""

    @asynccontextmanager
    async def check(error, match=None):
        before = contents(await board.view())
        with pytest.raises(error, match=match) as caught:
            yield caught
        assert caught.type is error
        assert contents(await board.view()) == before

    return check
