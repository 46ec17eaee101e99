"""`report` and `stats` on the claims of a session that has ended."""

import pytest

from tests.support import python
from towerdo_async import open_board
from towerdo_async.core.limits import HOUR, MINUTE

HOLDER = """
    import sys, anyio
    from towerdo_async import open_board
    from towerdo_async.agents import run_workers

    async def work(job):
        print("started", flush=True)
        await anyio.sleep_forever()

    async def main(path, kind):
        async with open_board(path, identity="coder") as board:
            await board.add("a", "Work")
            await (run_workers(board, work) if kind == "worker" else work(await board.claim("a")))

    anyio.run(main, *sys.argv[1:])
"""


async def report_after(path, delay):
    async with open_board(path, read_only=True) as board:
        later = await board.now() + delay
    async with open_board(path, read_only=True, clock=lambda: later) as board:
        return await board.report()


@pytest.mark.parametrize("kind", ["worker", "agent"])
async def test_the_task_of_a_killed_session_is_not_reported_as_running(path, kind):
    with python(HOLDER, path, kind) as holder:
        try:
            assert holder.stdout.readline() == "started\n"
            assert (await report_after(path, 0)).total.counts == {"running": 1}
        finally:
            holder.kill()
    report = await report_after(path, 8 * HOUR)
    ((attempt,),) = (task.attempts for task in report.tasks)
    assert (report.tasks[0].state, attempt.outcome) == ("ready", "lost")
    assert (report.total.counts, report.total.failures) == ({"ready": 1}, 1)
    assert report.total.running < 5 * MINUTE


async def test_a_claim_that_outlives_its_command_is_still_running(path):
    async with open_board(path, identity="ann") as board:
        await board.add("a", "Work")
        await board.claim_next(resume=True)
    report = await report_after(path, HOUR)
    assert (report.total.counts, report.total.failures) == ({"running": 1}, 0)
