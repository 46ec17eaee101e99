import pytest

from benchmarks.server import Server
from tests.stress.campaign import run
from tests.stress.plan import Plan
from tests.stress.replay import TAKEOVER_AFTER, Replay


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_a_file_keeps_its_promises_under_kills_stops_and_clock_jumps(path, tmp_path):
    figures, broken = await run(Plan(tmp_path, str(path), kills=12, stops=1, jumps=3))
    assert broken == []
    assert figures["claims"] and figures["compactions"]


@pytest.mark.usefixtures("server")
async def test_postgres_keeps_them_too_and_when_an_older_database_comes_back(tmp_path):
    with Server(durable=False) as own:
        plan = Plan(tmp_path, own.url(), kills=12, stops=1, jumps=3, restores=1)
        figures, broken = await run(plan, own)
    assert broken == []
    assert figures["claims"] and figures["compactions"] and figures["merged commits"]


@pytest.mark.parametrize("part", ["lease", "tail"])
async def test_the_checker_fails_when_a_file_is_broken_on_purpose(path, tmp_path, part):
    _, broken = await run(Plan(tmp_path, str(path), kills=15, pause=0, sabotage=part))
    assert [line for line in broken if "failed or hung" not in line]


async def test_the_replay_fails_when_postgres_checks_no_conflicts(database, tmp_path):
    _, broken = await run(Plan(tmp_path, database, kills=3, pause=0, sabotage="conflicts"))
    assert [line for line in broken if line.startswith("line ")]


@pytest.mark.parametrize(("last_writer", "is_allowed"), [("tower", True), ("first", False)])
def test_the_replay_counts_idle_time_from_the_owners_own_line(last_writer, is_allowed):
    def line(by, at, status, owner):
        task = {"key": "task", "status": status, "owner": owner, "dependsOn": [], "updatedAt": at}
        return {"kind": "task", "key": "task", "task": task, "by": by, "at": at}

    events = [
        line("first", 0, "pending", "first"),
        line(last_writer, TAKEOVER_AFTER, "pending", "first"),
        line("second.1", TAKEOVER_AFTER + 1, "in_progress", "second.1"),
    ]
    refusal = "line 2: second.1 on task: started though it belongs to first"
    assert list(Replay().violations(events)) == ([] if is_allowed else [refusal])
