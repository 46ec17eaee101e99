"""From a write in this process to a line from `towerdo watch` in another."""

import asyncio
import random
import time
from contextlib import AsyncExitStack
from statistics import median

import psutil

from benchmarks.measure import Row, label, python
from towerdo_async import open_board


async def latency_and_idle(bench, location, watchers=1):
    """The median time until every watcher has printed a write, and one's idle share of a core."""
    command = python("-m", "towerdo_async", "watch", "--board", location)
    options = {"stdout": asyncio.subprocess.PIPE, "limit": 1 << 30, "env": bench.environment}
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
        latency, _ = await latency_and_idle(bench, await bench.board(shape, bench.medium))
        yield Row(f"Write to watch line, p50, {label(bench.medium)}, {shape}", latency)
