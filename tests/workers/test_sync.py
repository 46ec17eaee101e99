"""`towerdo_async.sync` and `towerdo_async.testing`."""

import inspect
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest

import towerdo_async
from tests.support import python
from tests.workers.support import until
from towerdo_async import InvalidInput, StorageError, sync
from towerdo_async.agents import Job, RetryAfter, run_workers
from towerdo_async.testing import Clock, LeaveBody, temporary_board, temporary_job


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize(("twin", "kind"), [(sync.Board, towerdo_async.Board), (sync.Job, Job)])
def test_every_call_has_a_blocking_twin(twin, kind):
    assert public(twin) - {"close"} == public(kind)
    for name in public(kind):
        if inspect.isfunction(call := getattr(kind, name)):
            assert parameters(getattr(twin, name)) == parameters(call), name
            assert not inspect.iscoroutinefunction(getattr(twin, name)), name
            assert not inspect.isasyncgenfunction(getattr(twin, name)), name
    assert parameters(sync.open_board) == parameters(towerdo_async.open_board)


def test_many_threads_share_one_board(location):
    with sync.open_board(location, identity="planner") as board:
        board.apply({"key": f"t{n}", "subject": "Task"} for n in range(20))

        def work(number):
            worker = board.acting_as(f"worker-{number}")
            return worker.complete(worker.claim_next().key, result=number).key

        with ThreadPoolExecutor(8) as threads:
            assert len(set(threads.map(work, range(20)))) == 20
        with pytest.raises(InvalidInput, match="exists"):
            board.add("t1", "Again")
    board.close()
    with pytest.raises(StorageError, match="closed"):
        board.view()


def test_a_watch_is_iterated(path):
    with sync.open_board(path) as board, board.watch() as updates:
        assert next(updates).events == ()
        board.add("task", "Task")
        assert [event.key for event in next(updates).events] == ["task"]


def test_a_stream_is_iterated(path):
    with sync.open_board(path, identity="ann") as board:
        board.add("task", "Task", approver="ann")
        assert next(board.follow_needs()).key == "task"
        assert [len(batch) for batch in board.history_batches()] == [1]


def test_closing_ends_a_call_that_waits_in_another_thread(path):
    with ThreadPoolExecutor(1) as threads:
        with sync.open_board(path) as board:
            waiting = threads.submit(board.claim_next, wait=True)
            board.view()
        with pytest.raises(StorageError, match="closed"):
            waiting.result(20)


async def test_it_works_where_a_loop_is_running_as_in_a_notebook(path):
    with sync.open_board(path) as board:
        board.add("task", "Task", input=20)
        assert sync.run_workers(board, lambda job: job.input() + 1) == {"task": 21}


def test_a_board_that_cannot_be_opened_says_why():
    with pytest.raises(InvalidInput, match="cannot be"):
        sync.open_board(identity="all")


def test_a_script_may_leave_its_board_open_and_a_forked_child_is_refused(path):
    script = """
        import os, sys
        from towerdo_async import StorageError, sync
        board = sync.open_board(sys.argv[1])
        board.add("task", "Task")
        if not os.fork():
            try:
                board.view()
            except StorageError as error:
                sys.exit(print(error.code))
        os.wait()
        board.claim("task")
    """
    with python(script, path) as process:
        assert (process.communicate(timeout=60)[0], process.returncode) == ("forked\n", 0)
    assert os.listdir(path.parent / "live") == []


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -2), (signal.SIGTERM, 143)])
def test_a_signal_stops_blocking_workers_and_releases_their_tasks(path, number, status):
    script = """
        import sys, time
        from towerdo_async import sync
        with sync.open_board(sys.argv[1]) as board:
            board.add("task", "Task")
            sync.run_workers(board, lambda job: print(flush=True) or time.sleep(600))
    """
    with python(script, path) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(60) == status
    with sync.open_board(path) as board:
        assert [attempt.outcome for attempt in board.view().attempts("task")] == ["released"]


async def test_a_test_advances_the_clock_past_a_delay():
    clock = Clock()

    async def body(job):
        if job.task.not_before is None:
            raise RetryAfter(600)

    async with temporary_board(clock=clock) as board, anyio.create_task_group() as tasks:
        await board.add("task", "Task")
        tasks.start_soon(run_workers, board, body)
        await until(board, "task", "scheduled")
        clock.advance(599)
        assert (await board.view()).state("task") == "scheduled"
        clock.advance(1)
        await until(board, "task", "done")
    assert not os.path.exists(board.location)


def test_delays_can_be_skipped():
    def body(job):
        return 1 / (job.attempt // 3)

    with temporary_board(skip_delays=True) as board:
        board.add("task", "Task")
        assert sync.run_workers(board, body, retry_delay=3600) == {"task": 1}
        first, _, last = board.view().attempts("task")
    assert last.started - first.ended == 3 * 3_600_000


@pytest.mark.parametrize("count", [2, 25])
async def test_a_temporary_job_has_what_it_was_given(count):
    results = {f"d{n}": n for n in range(count)}
    given = {"subtasks": {"part": "done"}, "answers": ["Yes"], "errors": ["Flaky"], "input": [1]}
    async with temporary_job(results=results, **given) as job:
        assert {key: job.result(key, int) for key in results} == results
        assert (job.input(), job.attempt, job.last_error) == ([1], 2, "Flaky")
        assert await job.spawn([{"key": "part", "subject": "Part"}]) == {"part": "done"}
        assert await job.ask("Go on?") == "Yes"
        with pytest.raises(LeaveBody):
            await job.ask("Sure?")


def test_a_temporary_job_may_be_a_blocking_one():
    with temporary_job("read", "Read it", input={"pages": 3}) as job:
        assert '"pages":3' in job.prompt()
        assert job.board.view().state("read") == "running"
