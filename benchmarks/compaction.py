"""Compacting an open board, and what that costs a writer in another process."""

import os
import shutil
import subprocess
from functools import partial
from statistics import median

from benchmarks.baselines import refold_compact
from benchmarks.measure import Row, label, python, timed
from towerdo_async import open_board

WRITER = """
import asyncio, select, sys, time
from towerdo_async import open_board
async def main():
    async with open_board(sys.argv[1]) as board:
        await board.note("task-1", "Warm")
        print(flush=True)
        longest = 0
        while not select.select([0], [], [], 0.002)[0]:
            started = time.perf_counter()
            await board.note("task-1", "Meanwhile")
            longest = max(longest, time.perf_counter() - started)
        started = time.perf_counter()
        await board.note("task-1", "In the new log")
        print(max(longest, time.perf_counter() - started))
asyncio.run(main())
"""


async def compact(bench, *, with_writer):
    location = await bench.board("team", bench.medium)
    async with open_board(location, identity="tower") as board:
        await board.view()
        if not with_writer:
            return await timed(board.compact)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": bench.environment}
        with subprocess.Popen(python("-c", WRITER, location), **pipes) as writer:
            writer.stdout.readline()
            seconds = await timed(board.compact)
            return float(writer.communicate()[0]), seconds


async def run(bench):
    ours, theirs, waits = [], [], []
    for _ in range(bench.rounds):
        ours.append(await compact(bench, with_writer=False))
        copy = shutil.copyfile(bench.pristine("team", bench.medium), bench.blank())
        os.sync()
        theirs.append(await timed(partial(refold_compact, copy)))
        waits.append(await compact(bench, with_writer=True))
        bench.tidy()
    work = f"Compaction, {label(bench.medium)}"
    yield Row(work, median(ours), median(theirs), "refold", "faster", 4, 1.5)
    wait, whole = map(median, zip(*waits, strict=True))
    yield Row("Longest wait of a writer meanwhile", wait, whole, "compaction", "within", 0.33)
