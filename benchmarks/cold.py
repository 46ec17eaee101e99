"""Opening a board: time, the longest stall of the event loop, and memory."""

import asyncio
import shutil
import subprocess
import time
from functools import partial
from statistics import median

from benchmarks.baselines import refold
from benchmarks.boards import SHAPES
from benchmarks.floors import unchecked_fold
from benchmarks.measure import Row, fastest, label, medians, python
from towerdo_async import open_board

# The fold's guard is close to its usual ratio, so a median of few rounds would trip it by chance.
GUARD_ROUNDS = 15

PEAK = """
import asyncio, sys
from towerdo_async import open_board
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) * 1024
async def view(path):
    async with open_board(path, read_only=True) as board:
        await board.view()
asyncio.run(view(sys.argv[1] + ".absent"))
before = peak()
asyncio.run(view(sys.argv[1]))
print(peak() - before)
"""


async def cold_view(location):
    async with open_board(location, read_only=True) as board:
        return await board.view()


async def longest_stall(location):
    folding, longest = asyncio.ensure_future(cold_view(location)), 0
    while not folding.done():
        asleep = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - asleep - 0.001)
    return longest


async def compacted(bench, events):
    location, copy = await bench.board("team", events), bench.folder / "compacted.jsonl"
    async with open_board(location, identity="tower") as board:
        await board.compact()
    return shutil.copyfile(location, copy)


async def run(bench):
    size = label(bench.medium)
    logs = {shape: bench.pristine(shape, bench.medium) for shape in SHAPES}
    logs["freshly compacted"] = await compacted(bench, bench.medium)
    for shape, path in logs.items():
        saved = shutil.copyfile(path, bench.blank())
        async with open_board(saved) as board:  # a writer leaves a checkpoint
            await board.view()
        works = [partial(cold_view, path), partial(cold_view, saved), partial(refold, path)]
        timing = fastest(works, GUARD_ROUNDS) if bench.quick else medians(works, bench.rounds)
        fold, load, theirs = await timing
        guard = 0.8 if shape in ("40 keys", "100-file receipts") else 1.2
        yield Row(f"Cold fold, {size}, {shape}", fold, theirs, "refold", "faster", guard=guard)
        yield Row("… from its checkpoint", load, theirs, "refold", "faster", guard=1.5)
        bench.tidy()

    tenth = bench.large // 10
    for shape in ["team"] if bench.quick else SHAPES:
        paths = [bench.pristine(shape, events) for events in (bench.large, tenth)]
        times = await medians([partial(cold_view, path) for path in paths], 3)
        work = f"Cold fold, {label(bench.large)}, {shape}"
        yield Row(work, *times, f"at {label(tenth)}", "within", 12, 25)
        if shape == "mostly mail":  # it keeps the most
            times = await medians([partial(unchecked_fold, path) for path in paths], 3)
            yield Row("… decoding and keeping its rows alone", *times, f"at {label(tenth)}")
        if shape not in ("team", "40 keys"):
            paths[0].unlink()

    stall = median([await longest_stall(logs["team"]) for _ in range(bench.rounds)])
    yield Row(f"Longest event-loop stall in a cold fold, {size}", stall, target=0.02, guard=0.2)

    def megabytes(shape, events):
        command = python("-c", PEAK, bench.pristine(shape, events))
        return int(subprocess.check_output(command, env=bench.environment)) / 1e6

    for shape in ("team", "non-ASCII", "mostly mail", "100-file receipts"):
        used = megabytes(shape, bench.medium), logs[shape].stat().st_size / 1e6
        yield Row(f"Peak memory, {size}, {shape}", *used, "file", "within", 2, 2, "MB")
    used = [max(megabytes("40 keys", events), 1) for events in (bench.large, tenth)]
    work = f"Peak memory, {label(bench.large)}, 40 keys"
    yield Row(work, *used, f"at {label(tenth)}", "within", 1.5, 3, "MB")
