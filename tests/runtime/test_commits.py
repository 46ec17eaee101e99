"""Group commits, cancellation, and what an open board leaves behind."""

import asyncio
import gc
import os
import threading
import time
from itertools import product

import anyio
import psutil
import pytest

import towerdo_async
from tests.support import python, refolded, wire
from towerdo_async import BoardError, InvalidInput, StorageError, UnknownOutcome, open_board
from towerdo_async.core.rules import tasks as task_rules
from towerdo_async.runtime.writer import Group, Write
from towerdo_async.store.file.lease import Lease
from towerdo_async.store.file.store import FileStore
from towerdo_async.system import disk
from towerdo_async.system.paths import BoardFiles


async def test_writes_that_wait_together_share_a_sync_and_fail_alone(path, monkeypatch):
    syncs, outcomes = [], {}
    monkeypatch.setattr(disk, "sync", syncs.append)

    async def add(number):
        try:
            await board.add(f"k{number // 2}", "Half of these are duplicates")
        except InvalidInput:
            outcomes[number] = "refused"

    async with open_board(path) as board, anyio.create_task_group() as tasks:
        for number in range(80):
            tasks.start_soon(add, number)
    assert len(wire(path)) == len(outcomes) == 40
    assert len(syncs) < 20


async def test_a_write_cancelled_while_it_waits_is_dropped(path):
    holder = Lease(BoardFiles(path))
    async with open_board(path) as board:
        holder.acquire()
        with anyio.move_on_after(0.05):
            await board.add("dropped", "Never decided")
        holder.release()
        await board.add("kept", "Decided")
    assert [event["key"] for event in wire(path)] == ["kept"]


async def cancelled_after(steps, call):
    """Run `call`, cancel it after that many turns of the loop, and return its result if any."""
    results = []

    async def run():
        results.append(await call())

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(run)
        for _ in range(steps):
            await anyio.lowlevel.checkpoint()
            if results:
                break
        tasks.cancel_scope.cancel()
    return results[0] if results else None


STEPS = [*range(12), *(int(1.4**power) for power in range(8, 24)), 10**7]


async def settled(board):
    """Wait out a cancelled write, and then its undoing."""
    for _ in range(2):
        await board.apply()
    return await board.view()


async def test_a_claim_cancelled_at_any_await_is_either_returned_or_released(board):
    await board.add("a", "A")
    for steps in STEPS:
        task = await cancelled_after(steps, board.claim_next)
        view = await settled(board)
        assert view.tasks["a"].status == ("in_progress" if task else "pending"), steps
        await board.release("a")
    assert task


async def test_an_inbox_cancelled_at_any_await_loses_no_mail(board):
    await board.add("a", "A")
    sent, received = [], []
    for steps in STEPS:
        sent.append((await board.acting_as("peer").send("planner", "Hello", "Body")).id)
        page = await cancelled_after(steps, lambda: board.inbox(wait=True, limit=100))
        received += [message.id for message in page or ()]
        await settled(board)
    assert sorted(received) == sorted(sent)


async def test_a_read_a_watch_or_a_compaction_cancelled_at_any_await_harms_nothing(board, location):
    seen, tower = [], board.acting_as("tower")
    async with board.watch() as updates:
        for steps in STEPS:
            await board.add(f"k{steps}", "Done", status="completed")
            await cancelled_after(steps, board.status)
            await cancelled_after(steps, tower.compact)
            update = await cancelled_after(min(steps, 2_000), updates.__anext__)
            seen += [event.key for event in update.events] if update else []
        while len(seen) < len(STEPS):
            seen += [event.key for event in (await anext(updates)).events]
    assert seen == [f"k{steps}" for steps in STEPS]
    assert (await refolded(location))["revision"] == len(STEPS)


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_asyncios_own_cancellation_releases_a_claim_too(board, anyio_backend):
    await board.add("a", "A")
    for steps in STEPS[:-1]:
        claiming = asyncio.ensure_future(board.claim_next())
        for _ in range(steps):
            await asyncio.sleep(0)
        claiming.cancel()
        await asyncio.wait([claiming])
        expected = "pending" if claiming.cancelled() else "in_progress"
        assert (await settled(board)).tasks["a"].status == expected
        await board.release("a")


async def test_an_exception_leaves_the_board_and_a_watch_as_itself(location):
    with pytest.raises(KeyError):
        async with open_board(location) as board, board.watch():
            raise KeyError


async def test_a_board_may_be_closed_from_another_task(location):
    opening = open_board(location)
    board = await opening.__aenter__()
    watching = await board.watch().__aenter__()
    await board.add("a", "A")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(watching.__aexit__, None, None, None)
        tasks.start_soon(opening.__aexit__, None, None, None)
    with pytest.raises(StorageError, match="closed"):
        await board.view()


async def test_a_failure_in_the_background_surfaces_on_the_next_call(path, monkeypatch):
    async def broken(store):
        raise RuntimeError("on purpose")

    monkeypatch.setattr(FileStore, "maintain", broken)
    async with open_board(path) as board:
        with pytest.raises(StorageError, match="on purpose"), anyio.fail_after(10):
            await board.wait_for(lambda view: False)


async def test_a_fault_in_a_commit_answers_every_caller_and_stops_the_board(location, monkeypatch):
    def broken(group, state):
        raise RuntimeError("on purpose")

    async def add(key):
        with pytest.raises((UnknownOutcome, StorageError), match="on purpose"):
            await board.add(key, "Never written")

    monkeypatch.setattr(Group, "decide", broken)
    with anyio.fail_after(10):
        async with open_board(location) as board:
            async with anyio.create_task_group() as tasks:
                for key in "abc":
                    tasks.start_soon(add, key)
            await add("later")


async def test_a_write_for_which_no_thread_can_start_is_refused(path, monkeypatch):
    def start(thread, start=threading.Thread.start):
        if thread.name == "towerdo writes":
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start)
    with anyio.fail_after(10):
        async with open_board(path) as board:
            with pytest.raises(BoardError, match="new thread"):
                await board.add("a", "A")
    assert not path.exists()


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_close_waits_for_a_claim_whose_caller_is_cancelled_as_it_lands(path, anyio_backend):
    for close_at, cancel_at, lands_at in product(range(4), range(1, 6), range(1, 5)):
        opening = open_board(path)
        board = await opening.__aenter__()
        await board.apply([{"key": "a", "subject": "A", "status": "pending", "owner": None}])
        claiming = asyncio.ensure_future(board.claim_next())
        for turn in range(6):
            if turn == close_at:
                closing = asyncio.ensure_future(opening.__aexit__(None, None, None))
            if turn == cancel_at:
                claiming.cancel()
            if turn == lands_at:
                time.sleep(0.005)  # the commit ends in its thread meanwhile
            await asyncio.sleep(0)
        await asyncio.gather(closing, claiming, return_exceptions=True)
        if claiming.cancelled():
            assert (await refolded(path))["tasks"][0]["status"] == "pending"
        path.unlink()


def test_ctrl_c_as_a_commit_begins_lets_the_board_close_on_trio(path):
    script = """
        import signal, sys, trio
        from towerdo_async import open_board
        from towerdo_async.store.file.store import FileStore
        def interrupted(*arguments, commit=FileStore.commit):
            signal.raise_signal(signal.SIGINT)
            commit(*arguments)
        async def main():
            async with open_board(sys.argv[1]) as board:
                await board.add("a", "A")
        FileStore.commit = interrupted
        signal.alarm(20)
        try:
            trio.run(main)
        except KeyboardInterrupt:
            print("closed")
    """
    assert python(script, path).communicate()[0] == "closed\n"


async def test_no_task_descriptor_or_heartbeat_outlives_a_board(location, path):
    async def use():
        async with open_board(location, identity="tower") as board, board.watch() as updates:
            await board.apply([{"key": "a", "subject": os.urandom(4).hex(), "status": "pending"}])
            await board.compact()
            await anext(updates), await anext(updates)
            await anyio.sleep(0.02)

    def held():
        gc.collect()
        return len(anyio.get_running_tasks()), psutil.Process().num_fds()

    await use()
    await anyio.sleep(0.1)
    before = held()
    for _ in range(5):
        await use()
    with anyio.fail_after(10):
        while any(now > then for now, then in zip(held(), before, strict=True)):
            await anyio.sleep(0.05)
    assert not list(path.parent.glob("live/*"))


def test_two_event_loops_share_a_board(location):
    async def work(name):
        async with open_board(location) as board:
            for number in range(20):
                await board.add(f"{name}{number}", "From a thread")

    threads = [threading.Thread(target=anyio.run, args=(work, name)) for name in "ab"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert anyio.run(refolded, location)["revision"] == 40


def test_a_forked_child_opens_its_own_board_beside_its_parents(location):
    script = """
        import asyncio, multiprocessing, sys
        from towerdo_async import open_board
        async def work(board, name):
            for number in range(20):
                await board.add(f"{name}{number}", "Forked")
        async def child():
            async with open_board(sys.argv[1]) as board:
                await work(board, "child")
        async def main():
            async with open_board(sys.argv[1]) as board:
                await board.add("first", "Before the fork")
                context = multiprocessing.get_context("fork")
                fork = context.Process(target=lambda: asyncio.run(child()))
                fork.start()
                await work(board, "parent")
                fork.join()
                print(fork.exitcode, (await board.view()).revision)
        asyncio.run(main())
    """
    assert python(script, location).communicate(timeout=60)[0] == "0 41\n"


def test_the_package_exports_its_public_names_and_no_others():
    names = {}
    exec("from towerdo_async import *", names)
    assert names["open_board"] is open_board and "BoardError" in dir(towerdo_async)
    assert not hasattr(towerdo_async, "Engine")


def test_importing_the_package_loads_no_optional_dependency():
    script = """
        import sys, towerdo_async, towerdo_async.agents, towerdo_async.cli
        towerdo_async.open_board
        print(*{name.partition(".")[0] for name in sys.modules})
    """
    optional = (
        "asyncpg mcp textual rich pydantic pydantic_ai agents langchain claude_agent_sdk trio"
    )
    assert not set(python(script).communicate()[0].split()) & set(optional.split())


async def test_twins_that_opened_a_board_before_it_existed_never_share_a_task(location):
    async with (
        open_board(location, identity="w") as first,
        open_board(location, identity="w") as second,
    ):
        # As if the heartbeat that follows its first commit had yet to land.
        first._engine._heartbeat._recorded_aliases = first._engine.store.session.aliases
        async with open_board(location) as planner:
            await planner.add("a", "A")
        assert (await first.claim_next(resume=True)).key == "a"
        assert await second.claim_next(resume=True) is None


async def test_without_a_heartbeat_there_is_no_claim_that_a_twin_could_resume(path):
    path.with_name("live").touch()
    async with open_board(path) as board:
        await board.add("a", "A")
        with pytest.raises(StorageError, match="heartbeat"):
            await board.claim_next(resume=True)
    assert len(wire(path)) == 1


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_a_write_refused_because_the_board_was_stopped_never_lands(path, anyio_backend):
    holder = Lease(BoardFiles(path))
    async with open_board(path) as board:
        holder.acquire()
        writes = []
        for key in "ab":
            writes.append(asyncio.create_task(board.add(key, "Waits")))
            await asyncio.sleep(0.02)
        next(task for task in asyncio.all_tasks() if task.get_name() == "towerdo board").cancel()
        outcomes = await asyncio.gather(*writes, return_exceptions=True)
        holder.release()
    assert [type(outcome) for outcome in outcomes] == [UnknownOutcome, StorageError]
    assert not path.exists()


async def test_writes_committed_together_share_a_sync_and_see_each_other(path, monkeypatch):
    def add(state, by):
        return task_rules.add(state, by, [{"key": "a", "subject": "A"}])

    syncs, writes = [], [Write("w", add), Write("w", add)]
    monkeypatch.setattr(disk, "sync", syncs.append)
    async with open_board(path) as board:
        await board._engine.commit_together(writes)
    assert (writes[0].result[0].key, type(writes[1].error), len(syncs)) == ("a", InvalidInput, 1)
