"""From a write in this process to a line from `towerdo watch` in another."""

import asyncio
import random
import time
from asyncio.subprocess import PIPE
from contextlib import AsyncExitStack
from statistics import median

import psutil

from benchmarks.measure import Row, label, medians, python
from towerdo_async import open_board

PIPING = """
import asyncio, sys, msgspec
from towerdo_async import open_board
from towerdo_async.views.stream import view_line
async def main():
    async with open_board(sys.argv[1], read_only=True) as board:
        return await board.ask(lambda scene, _: view_line(scene, everything=False))
line = asyncio.run(main())
for _ in sys.stdin:
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines([line]))
    sys.stdout.buffer.flush()
"""


def reading(bench):
    return {"stdout": PIPE, "limit": 1 << 30, "env": bench.environment}


async def latency_and_idle(bench, location, watchers=1):
    """The median time until every watcher has printed a write, and one's idle share of a core."""
    command = python("-m", "towerdo_async", "watch", "--board", location)
    options = reading(bench)
    async with open_board(location) as board, AsyncExitStack() as stack:
        await board.add("probe", "Probe")
        processes = []
        for _ in range(watchers):
            processes.append(process := await asyncio.create_subprocess_exec(*command, **options))
            stack.push_async_callback(process.communicate)
            stack.callback(process.kill)
            await process.stdout.readline()
        await asyncio.sleep(0.5)
        times = []
        for number in range(10 * bench.rounds):
            await asyncio.sleep(random.uniform(0.01, 0.03))
            started = time.perf_counter()
            await board.update("probe", subject=f"Take {number}")
            for process in processes:
                assert b"Take %d" % number in await process.stdout.readline()
            times.append(time.perf_counter() - started)
        watcher, seconds = psutil.Process(process.pid), 2 if bench.quick else 10
        before = sum(watcher.cpu_times()[:2])
        await asyncio.sleep(seconds)
        return median(times), 100 * (sum(watcher.cpu_times()[:2]) - before) / seconds


async def piping(bench, location):
    """The time for a process to encode a line that it has ready and for us to read it; its size."""
    command = python("-c", PIPING, location)
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, **reading(bench))

    def ask():
        process.stdin.write(b"\n")
        return process.stdout.readline()

    size = len(await ask())
    (seconds,) = await medians([ask], 1, burst=10 * bench.rounds)
    await process.communicate(b"")
    return seconds, size


async def run(bench):
    for store in bench.stores:
        for events in (bench.small, bench.large):
            latency, idle = await latency_and_idle(bench, await bench.board("team", events, store))
            work = f"Write to watch line, p50, {label(events)}, {store}"
            yield Row(work, latency, target=0.015, guard=0.1)
        yield Row(f"Idle CPU of a watcher, {store}", idle, target=2, guard=8, unit="%")
        if not bench.quick:
            location = await bench.board("team", bench.small, store)
            latency, _ = await latency_and_idle(bench, location, watchers=50)
            yield Row(f"Write to the last of 50 watcher processes, p50, {store}", latency)
    for shape in () if bench.quick else ("mostly mail", "5,000 open"):
        location = await bench.board(shape, bench.medium)
        latency, _ = await latency_and_idle(bench, location)
        floor, size = await piping(bench, location)
        work = f"Write to a watch line of {size / 1e6:.1f} MB, p50, {label(bench.medium)}, {shape}"
        yield Row(work, latency, floor, "encoding and piping it")
