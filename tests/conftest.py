import os
import signal
from uuid import uuid4

import pytest
from hypothesis import HealthCheck, settings

from benchmarks.server import Server, programs
from tests.support import Clock
from towerdo_async import open_board

# Variables that name a board or a coding agent, or that configure a program which a test starts.
INFLUENCES = ("TOWERDO_", "CLAUDE", "CODEX_", "GEMINI_", "PYTEST_ADDOPTS")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="for CI, which must run them all")


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would each process that a test interrupts.
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome, report.longrepr = "failed", f"It was skipped: {report.longrepr}"
    return report


@pytest.fixture(params=["asyncio", "trio"])
def anyio_backend(request):
    return request.param


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test can reach the real home directory, or a board that the environment names."""
    path = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(path))
    for name in [name for name in os.environ if name.startswith(INFLUENCES)]:
        monkeypatch.delenv(name)
    return path


@pytest.fixture
def path(tmp_path):
    """A file board that does not exist yet."""
    return tmp_path / "board.jsonl"


@pytest.fixture(scope="session")
def server():
    if not programs():
        pytest.skip("PostgreSQL is not installed, so that store is not tested")
    with Server(durable=False) as server:
        yield server


@pytest.fixture
def database(server):
    """The URL of a PostgreSQL board that does not exist yet."""
    return server.url(uuid4().hex)


@pytest.fixture(params=["file", "postgres"])
def location(request, path):
    """A board that does not exist yet, in each store."""
    return str(path) if request.param == "file" else request.getfixturevalue("database")


def pytest_collection_modifyitems(items):
    def is_postgres_on_trio(item):
        chosen = item.callspec.params if hasattr(item, "callspec") else {}
        uses_postgres = chosen.get("location") == "postgres" or "server" in item.fixturenames
        return uses_postgres and chosen.get("anyio_backend") == "trio"

    items[:] = [item for item in items if not is_postgres_on_trio(item)]


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def board(location, clock):
    async with open_board(location, identity="planner", clock=clock) as board:
        yield board
