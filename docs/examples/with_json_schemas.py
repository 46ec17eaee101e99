"""The loop for any other framework, or none. The model is scripted, so this runs offline."""

import asyncio
import tempfile

from towerdo_async import open_board
from towerdo_async.agents import Toolkit

script = [
    ("tower_do_task", '{"action": "next"}'),
    ("tower_do_task", '{"action": "complete", "key": "parse", "text": "Parsed"}'),
]


async def model(messages: list[str], tools: list[dict]) -> tuple[str, str] | None:
    return script.pop(0) if script else None


async def main(folder: str) -> None:
    async with open_board(f"{folder}/board.jsonl") as board:
        await board.add("parse", "Parse the header")

        kit = Toolkit(board, "coder")
        history = ["Take the next task and finish it."]
        while True:
            reminder = await kit.reminder()  # for this call alone: it stays out of the history
            call = await model([*history, reminder] if reminder else history, kit.schemas)
            if call is None:
                break
            result = await kit.call(*call)
            history.append(f"Error: {result.text}" if result.is_error else result.text)

        print("parse:", (await board.view()).result("parse"))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
