import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import Clock
from towerdo_async import open_board

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test can reach the real home directory, or a board that the environment names."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(path))
    for name in [name for name in os.environ if name.startswith("TOWERDO_")]:
        monkeypatch.delenv(name)
    return path


@pytest.fixture
def path(tmp_path):
    """A file board that does not exist yet."""
    return tmp_path / "board.jsonl"


@pytest.fixture
def location(path):
    """A board that does not exist yet, in each store."""
    return str(path)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def board(location, clock):
    async with open_board(location, identity="planner", clock=clock) as board:
        yield board
