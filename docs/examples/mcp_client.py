"""Work through a plan over MCP, as a coding agent does."""

import asyncio
import sys
import tempfile

from mcp import Client, StdioServerParameters


async def main(board: str) -> None:
    arguments = ["-m", "towerdo_async", "mcp", "--board", board, "--as", "coder"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:
        for call in (
            {"action": "add", "tasks": [{"key": "parse", "subject": "Parse the header"}]},
            {"action": "next"},
            {"action": "complete", "key": "parse", "text": "See src/header.py"},
        ):
            reply = await client.call_tool("tower_do_task", call)
            print(reply.content[0].text)
        dashboard = await client.read_resource("towerdo://board")
        print(dashboard.contents[0].text)


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(f"{folder}/board.jsonl"))
