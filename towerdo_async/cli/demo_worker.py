"""One worker process of `towerdo demo`. It works until its parent closes its input."""

import asyncio
import random
import sys

from ..board import open_board


async def work() -> None:
    async with open_board() as board:
        while task := await board.claim_next(wait=True):
            await asyncio.sleep(random.uniform(0.2, 0.5))
            await board.complete(task.key, changed_files=[f"src/{task.key}.py"])


async def main() -> None:
    working = asyncio.create_task(work())
    loop = asyncio.get_running_loop()
    loop.add_reader(sys.stdin, lambda: loop.remove_reader(sys.stdin) and working.cancel())
    await asyncio.wait([working])
    if not working.cancelled():
        working.result()


if __name__ == "__main__":
    asyncio.run(main())
