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
import os, sys
line = b"x" * int(sys.argv[1]) + b"\\n"
for _ in sys.stdin:
    os.write(1, line)
"""


def reading(bench):
    return {"stdout": PIPE, "limit": 1 << 30, "env": bench.environment}


async def latency_and_idle(bench, location, watchers=1):
    """The median time until every watcher has printed a write, idle % of a core, a line's size."""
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
            lines = [await process.stdout.readline() for process in processes]
            times.append(time.perf_counter() - started)
            assert all(b"Take %d" % number in line for line in lines)
        watcher, seconds = psutil.Process(process.pid), 2 if bench.quick else 10
        before = sum(watcher.cpu_times()[:2])
        await asyncio.sleep(seconds)
        idle = 100 * (sum(watcher.cpu_times()[:2]) - before) / seconds
        return median(times), idle, len(lines[0])


async def piping(bench, size):
    """The time for a process to write a line that it has ready, and for us to read it."""
    command = python("-c", PIPING, size)
    process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, **reading(bench))

    def ask():
        process.stdin.write(b"\n")
        return process.stdout.readline()

    (seconds,) = await medians([ask], 1, burst=10 * bench.rounds)
    await process.communicate(b"")
    return seconds


async def run(bench):
    for store in bench.stores:
        for events in (bench.small, bench.large):
            location = await bench.board("team", events, store)
            latency, idle, _ = await latency_and_idle(bench, location)
            work = f"Write to watch line, p50, {label(events)}, {store}"
            yield Row(work, latency, target=0.015, guard=0.1)
        yield Row(f"Idle CPU of a watcher, {store}", idle, target=2, guard=8, unit="%")
        if not bench.quick:
            location = await bench.board("team", bench.small, store)
            latency, *_ = await latency_and_idle(bench, location, watchers=50)
            yield Row(f"Write to the last of 50 watcher processes, p50, {store}", latency)
    for shape in () if bench.quick else ("mostly mail", "5,000 open"):
        location = await bench.board(shape, bench.medium)
        latency, _, size = await latency_and_idle(bench, location)
        work = f"Write to a watch line of {size / 1e6:.1f} MB, p50, {label(bench.medium)}, {shape}"
        yield Row(work, latency, target=0.015)
        yield Row("… piping it alone", await piping(bench, size))
