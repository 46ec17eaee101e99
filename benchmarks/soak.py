"""A million operations on one open board, and what the process holds afterwards."""

import asyncio
import gc
import sys

import psutil

from benchmarks.measure import Row
from towerdo_async import open_board

LANES = 40


async def lane(board, key, operations):
    for _ in range(operations // 4):
        await board.claim(key)
        await board.view()
        await board.release(key)
        await board.unread()


async def follow(updates):
    async for _ in updates:
        pass


def held():
    gc.collect()
    process = psutil.Process()
    return {
        "blocks of memory": sys.getallocatedblocks(),
        "descriptors": process.num_fds(),
        "threads": process.num_threads(),
        "tasks": len(asyncio.all_tasks()),
    }


async def run(bench):
    total = 20_000 if bench.quick else 1_000_000
    for store in bench.stores:
        opening = open_board(bench.blank(store), identity="tower")
        async with opening as board, board.watch() as updates:
            following, keys = asyncio.create_task(follow(updates)), [f"k{n}" for n in range(LANES)]
            await board.apply({"key": key, "subject": key, "status": "pending"} for key in keys)
            marks = []
            for share in [total // 10] * 11:  # the first warms up
                await asyncio.gather(*(lane(board, key, share // LANES) for key in keys))
                await board.compact()
                await asyncio.sleep(0.2)
                marks.append(held())
            following.cancel()
        for unit, before in marks[0].items():
            work = f"Held after {total:,} operations, {store}"
            yield Row(work, marks[-1][unit], before, "before", "within", None, 1.5, unit)
