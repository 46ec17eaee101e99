"""An open board: history must cost nothing, through the API and through the tools."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from itertools import count

from benchmarks.baselines import refold, refold_status
from benchmarks.boards import SHAPES
from benchmarks.measure import Row, label, medians
from towerdo_async import open_board
from towerdo_async.agents import call_tool
from towerdo_async.core.limits import INBOX_PAGE

serial = count()


async def tool(board, name, **arguments):
    result = await call_tool(board, name, arguments)
    assert not result.is_error, result.text


async def task_cycle(board):
    key = f"new-{next(serial)}"
    await board.add(key, "A new task", owner=board.identity, priority=0)
    await board.complete((await board.claim_next()).key, changed_files=[f"new/{key}"], result="Ok")


async def finding_cycle(board):
    filed = await board.file_finding("bug", "Title", "Summary")
    await board.update_findings([filed.id], "done", reason="Fixed")


async def failure_cycle(board):
    await board.claim("probe")
    await board.fail("probe", "On purpose")
    await board.retry("probe")


async def removal_cycle(board):
    await board.add("brief", "Soon gone", depends_on=["probe"])
    await board.remove("brief")


def touch(board):
    return board.update("probe", subject=f"Take {next(serial)}")


def mail(board):
    """A whole page, so that each inbox does the same work however much else is unread."""
    peer = board.acting_as("coder-2")
    return asyncio.gather(*(peer.send("coder-1", "Subject", "Body") for _ in range(INBOX_PAGE)))


# Each operation, and what happens before it without being timed.
OPERATIONS = {
    "`view` after a write": (lambda b: b.view(), touch),
    "`update`": (touch, None),
    "`add`, `claim_next`, `complete`": (task_cycle, None),
    "`claim`, `fail`, `retry`": (failure_cycle, None),
    "`add`, `remove`": (removal_cycle, None),
    "`note`": (lambda b: b.note("task-1", "A note"), None),
    "`inbox` with a page of new mail": (lambda b: b.inbox(), mail),
    "`send`": (lambda b: b.send("coder-2", "Subject", "Body"), None),
    "`file_finding`, `update_findings`": (finding_cycle, None),
    "`reminder`": (lambda b: b.reminder(), touch),
    "`digest`": (lambda b: b.digest(), touch),
    "`status`": (lambda b: b.status(), touch),
    "`tower_do_task`": (
        lambda b: tool(b, "tower_do_task", action="note", key="task-2", text="A note"),
        None,
    ),
    "`tower_do_talk`": (lambda b: tool(b, "tower_do_talk", action="inbox"), mail),
    "`tower_do_status`": (lambda b: tool(b, "tower_do_status"), touch),
}


async def deal_evenly(tower):
    """Reader and peer hold one task each, since what they hold decides what is shown and kept."""
    for task in (await tower.view()).open_tasks:
        if task.owner in ("coder-1", "coder-2"):
            await tower.update(task.key, owner="coder-3")
    for name in ("coder-1", "coder-2"):
        await tower.add(name, "Held", owner=name, status="in_progress", scope=["src/parse/**"])


async def compare(bench, shape, sizes, store):
    """Each operation's time on boards of these sizes."""
    async with AsyncExitStack() as stack:
        boards = []
        for events in sizes:
            opening = open_board(await bench.board(shape, events, store), identity="coder-1")
            boards.append(await stack.enter_async_context(opening))
            await boards[-1].add("probe", "Probe")
            known = (await boards[-1].view()).tasks
            for key in {"task-1", "task-2"} - known.keys():
                await boards[-1].add(key, "Noted on")
            await deal_evenly(boards[-1].acting_as("tower"))
        times = {}
        for name, (work, prepare) in OPERATIONS.items():
            works = [partial(work, board) for board in boards]
            before = prepare and (lambda index, prepare=prepare: prepare(boards[index]))
            times[name] = await medians(works, bench.rounds, burst=7, before=before)
        return times


async def run(bench):
    location = await bench.board("team", bench.medium)
    size = label(bench.medium)
    async with open_board(location, identity="coder-1") as board, open_board(location) as peer:
        await peer.add("probe", "Probe")
        for work, ours, theirs, target, guard in [
            ("`view()` after a peer's event", board.view, refold, 1_000, 100),
            ("Default dashboard", board.status, partial(refold_status, me="coder-1"), 200, 10),
        ]:
            (quick,) = await medians([ours], 10, burst=20, before=lambda _: touch(peer))
            (slow,) = await medians([partial(theirs, location)], bench.rounds)
            yield Row(f"{work}, {size}", quick, slow, "refold", "faster", target, guard)

    small, large = label(bench.small), label(bench.large)
    for store in bench.stores:
        times = await compare(bench, "team", (bench.large, bench.small), store)
        for name, pair in times.items():
            yield Row(f"{name}, {large}, {store}", *pair, f"at {small}", "within", 1.5, 4)
        bench.tidy()

    # From 10k events on, a shape's open work is the same and only its history grows.
    for shape in () if bench.quick else [name for name in SHAPES if name != "team"]:
        times = await compare(bench, shape, (bench.medium, 10_000), "file")
        name, pair = max(times.items(), key=lambda entry: entry[1][0] / entry[1][1])
        yield Row(f"Worst growth, {shape}, {size}: {name}", *pair, "at 10k", "within", 1.5)
        bench.tidy()
