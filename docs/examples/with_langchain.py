"""A LangChain agent finishes a task. The model is scripted, so this runs offline."""

import asyncio
import tempfile

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage

from towerdo_async import open_board
from towerdo_async.agents.adapters.langchain import Toolkit


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, tools, **options):
        return self


def call(**args: str) -> AIMessage:
    return AIMessage("", tool_calls=[{"name": "tower_do_task", "args": args, "id": args["action"]}])


script = [call(action="next"), call(action="complete", key="parse", text="Parsed")]
model = ScriptedModel(responses=[*script, AIMessage("Done.")])


async def main(folder: str) -> None:
    async with open_board(f"{folder}/board.jsonl") as board:
        await board.add("parse", "Parse the header")

        kit = Toolkit(board, "coder")
        agent = create_agent(model, middleware=[kit.middleware])
        await agent.ainvoke({"messages": "Take the next task and finish it."})

        print("parse:", (await board.view()).result("parse"))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))
