import pytest

from tests.support import append, lines


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def location(path):
    """Views are pure, so one store is enough."""
    return str(path)


@pytest.fixture
def log(path):
    """Appends events as another writer would, past every write rule."""
    return lambda *events: append(path, lines(*events))


@pytest.fixture
def coder(board):
    return board.acting_as("coder-1")
