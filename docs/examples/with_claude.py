"""A Claude Agent SDK agent finishes a task. The SDK has no fake model: set ANTHROPIC_API_KEY."""

import asyncio
import tempfile

from claude_agent_sdk import ClaudeAgentOptions, query

from towerdo_async import open_board
from towerdo_async.agents.adapters.claude import Toolkit


async def main(folder: str) -> None:
    async with open_board(f"{folder}/board.jsonl") as board:
        await board.add("parse", "Parse the header")

        kit = Toolkit(board, "coder")
        options = kit.options(ClaudeAgentOptions(tools=[], setting_sources=[], max_turns=8))
        prompt = 'Take the next task and complete it with the result "Parsed".'
        async for _message in query(prompt=prompt, options=options):
            pass

        print("parse:", (await board.view()).result("parse"))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
