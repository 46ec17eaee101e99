"""A pydantic-ai agent finishes a task. The model is scripted, so this runs offline."""

import asyncio
import tempfile

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from towerdo_async import open_board
from towerdo_async.agents.adapters.pydantic_ai import Toolkit

script = [
    ToolCallPart("tower_do_task", {"action": "next"}),
    ToolCallPart("tower_do_task", {"action": "complete", "key": "parse", "text": "Parsed"}),
    TextPart("Done."),
]
model = FunctionModel(lambda _messages, _info: ModelResponse([script.pop(0)]))


async def main(folder: str) -> None:
    async with open_board(f"{folder}/board.jsonl") as board:
        await board.add("parse", "Parse the header")

        kit = Toolkit(board, "coder")
        agent = Agent(model, capabilities=[kit.capability])
        await agent.run("Take the next task and finish it.")

        print("parse:", (await board.view()).result("parse"))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
