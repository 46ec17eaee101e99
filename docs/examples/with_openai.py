"""An OpenAI Agents SDK agent finishes a task. The model is scripted, so this runs offline."""

import asyncio
import tempfile

from agents import Agent, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call

from towerdo_async import open_board
from towerdo_async.agents.adapters.openai import Toolkit

finish = {"action": "complete", "key": "parse", "text": "Parsed"}
model = ScriptedModel(
    [
        [function_call("tower_do_task", {"action": "next"}, call_id="1")],
        [function_call("tower_do_task", finish, call_id="2")],
        [assistant_message("Done.")],
    ]
)


async def main(folder: str) -> None:
    async with open_board(f"{folder}/board.jsonl") as board:
        await board.add("parse", "Parse the header")

        kit = Toolkit(board, "coder")
        agent = Agent("coder", model=model, tools=kit.tools)
        config = RunConfig(call_model_input_filter=kit.with_reminder, tracing_disabled=True)
        await Runner.run(agent, "Take the next task and finish it.", run_config=config)

        print("parse:", (await board.view()).result("parse"))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
