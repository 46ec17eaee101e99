"""Reports, graphs, history, watch lines and `top`, as plans of several shapes grow."""

import time
from collections import defaultdict
from contextlib import AsyncExitStack

from msgspec import json

from benchmarks.measure import RAISED_BUDGET, Row, medians
from towerdo_async import open_board
from towerdo_async.text.page import report_page
from towerdo_async.text.tree import tree_lines
from towerdo_async.top.snapshot import take

DEPTH, FAN_IN = 1_000, 20
RESULT_BYTES = 200_000


def _deep(number):
    """Chains of groups as deep as they may go, each with a task that waits for an earlier one."""
    if number % 2:
        return {"parent": f"t{number - 1}", "depends_on": ["t1"] * (number > 2 * DEPTH)}
    return {"group": True, "parent": f"t{number - 2}" if number % (2 * DEPTH - 2) else None}


SHAPES = {
    "one huge group": lambda n: {"parent": "t0"} if n else {"group": True},
    "deep nesting": _deep,
    "wide fan-in": lambda n: {"depends_on": [f"t{m}" for m in range(max(n - FAN_IN, 0), n)]},
    "large results": lambda n: {"labels": [f"l{n % 500}"]},
}


async def stage(board, shape, size):
    await board.configure(max_open_tasks=RAISED_BUDGET)
    await board.apply({"key": f"t{n}", "subject": "Do it", **SHAPES[shape](n)} for n in range(size))
    for _ in range(size // 100 if shape == "large results" else 1):
        task = await board.claim_next()
        await board.complete(task.key, result="r" * RESULT_BYTES)


async def works_on(board, size):
    """Each piece of work by name, with the board warmed for it."""
    key = f"t{size - 1}"

    async def page():
        return report_page(await board.report())

    async def tree():
        return sum(map(len, tree_lines(await board.graph())))

    async def edit_and_restore():
        await board.update(key, subject=f"Edited at {time.time_ns()}")
        await board.restore(key)

    async def watch_line():
        async with board.watch_lines() as updates:
            return json.encode((await anext(updates)).lines)

    works = {
        "`stats` by group": lambda: board.stats("group"),
        "`report` and its page": page,
        "`graph` as a tree": tree,
        "The last 20 of `history`": lambda: board.history(limit=20),
        "`history` of one task": lambda: board.history(key),
        "An edit and its `restore`": edit_and_restore,
        "`board_at`": lambda: board.board_at(size),
        "A watch line": watch_line,
        "A refresh of `top`": lambda: take(board, "", defaultdict(int)),
    }
    for warming in (works["A watch line"], works["A refresh of `top`"]):
        await warming()
    return works


async def run(bench):
    sizes = (100, 1_000) if bench.quick else (100, 10_000, 100_000)
    for shape in SHAPES:
        async with AsyncExitStack() as stack:
            by_size = []
            for size in sizes:
                opening = open_board(bench.blank(), identity="tower", checkpoint=False)
                await stage(board := await stack.enter_async_context(opening), shape, size)
                by_size.append(await works_on(board, size))
            for name in by_size[0]:
                times = await medians([works[name] for works in by_size], 1 if bench.quick else 5)
                title = f"{name}, {shape}, {sizes[-1]:,} open ({times[0] * 1e3:.1f} ms at 100)"
                yield Row(title, times[-1], times[-2], f"at {sizes[-2]:,}", target=12)
        bench.tidy()
