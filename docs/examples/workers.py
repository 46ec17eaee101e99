"""Three workers finish a small plan. One task fails once, and is tried again."""

import logging
import tempfile

import anyio

from towerdo_async import open_board
from towerdo_async.agents import Job, run_workers


async def work(job: Job) -> str:
    if job.task.key == "test" and job.attempt == 1:
        raise TimeoutError("the test runner hung")
    if job.last_error:
        print(f"{job.board.identity} retries {job.task.key} after {job.last_error}")
    return f"{job.task.key}({', '.join(map(str, job.results.values()))})"


async def main(folder: str) -> None:
    async with open_board(f"{folder}/board.jsonl", identity="builder") as board:
        await board.add("parse", "Parse the header")
        await board.add("test", "Test it", depends_on=["parse"])
        await board.add("docs", "Document it", depends_on=["parse"])
        await board.add("ship", "Ship it", depends_on=["test", "docs"])

        results = await run_workers(board, work, workers=3, retry_delay=0.1)
        print(results["ship"])


logging.getLogger("towerdo_async").setLevel("ERROR")  # a failed attempt is a warning
with tempfile.TemporaryDirectory() as folder:
    anyio.run(main, folder)
