import pytest

from tests.one_setting import anyio_backend, location  # noqa: F401
from tests.support import append, lines


@pytest.fixture
def log(path):
    """Appends events as another writer would, past every write rule."""
    return lambda *events: append(path, lines(*events))


@pytest.fixture
def coder(board):
    return board.acting_as("coder-1")
