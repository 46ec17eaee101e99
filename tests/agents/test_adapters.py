"""What every adapter promises, held against the real framework."""

import json
import re
import subprocess
import sys
from uuid import uuid4

import pytest

from tests.agents.claude_api import claude_api, keep_only_path_and_home
from tests.agents.frameworks import FRAMEWORKS, REMINDER, Script, drive, toolkit
from tests.cli.support import towerdo
from tests.one_setting import anyio_backend, location  # noqa: F401
from towerdo_async import InvalidInput, open_board
from towerdo_async.agents import TOOLS, Toolkit

LOOK = "tower_do_status", {}
every_framework = pytest.mark.parametrize("framework", FRAMEWORKS)
# The Claude Agent SDK cannot take a reminder back out of its context.
other_frameworks = pytest.mark.parametrize(
    "framework", [framework for framework in FRAMEWORKS if framework != "claude"]
)


@pytest.fixture(autouse=True)
def offline(home, monkeypatch):
    keep_only_path_and_home(monkeypatch)
    monkeypatch.chdir(home)


def task(action, **arguments):
    return "tower_do_task", {"action": action, **arguments}


@every_framework
async def test_a_model_works_under_its_identity_and_omitted_fields_are_kept(board, framework):
    await board.add("parse", "Parse", description="The header only")
    model = Script(
        task("update", tasks=[{"key": "parse", "priority": 0}]),
        task("next"),
        task("complete", key="parse", text="Parsed ✓", changedFiles=["a.py"]),
    )
    await drive(framework, toolkit(framework, board, "coder"), model)
    view = await board.view()
    done = view.tasks["parse"]
    assert (done.status, done.owner, done.changed_files) == ("completed", "coder", ("a.py",))
    assert (done.description, done.priority) == ("The header only", 0)
    assert view.result("parse") == "Parsed ✓"
    assert "The header only" in model.seen[2].reply
    assert not any(seen.is_error for seen in model.seen)
    schemas = model.seen[0].schemas
    assert schemas.keys() == TOOLS.keys()
    assert schemas["tower_do_task"]["required"] == ["action"]
    ours = TOOLS["tower_do_task"].schema(with_as=False, nullable=framework.startswith("lang"))
    assert schemas["tower_do_task"]["properties"] == ours["properties"]


@every_framework
async def test_refusals_reach_the_model_as_errors_and_the_run_goes_on(board, framework):
    await board.add("theirs", "A peer's", owner="peer")
    refused = [
        *[task("complete", key="theirs")] * 4,
        task("remove", key="theirs", **{"as": "tower"}),
        task("complete", key="theirs", **{"as": "peer"}),
        task("dance"),
        task("next", self=1, config=2, run_manager=3),
        ("tower_do", {}),
    ]
    model = Script(*refused, task("add", tasks=[{"key": "mine", "subject": "Mine"}]))
    await drive(framework, toolkit(framework, board, "coder"), model)
    assert [seen.is_error for seen in model.seen[1:]] == [True] * len(refused) + [False]
    assert 'belongs to "peer"' in model.seen[1].reply
    statuses = {key: row.status for key, row in (await board.view()).tasks.items()}
    assert statuses == {"theirs": "pending", "mine": "pending"}


@every_framework
async def test_a_call_in_another_spelling_gets_through(board, framework):
    model = Script(task("create", tasks='[{"id": 7, "title": "Sweep", "priority": "high"}]'))
    await drive(framework, toolkit(framework, board), model)
    assert (await board.view()).tasks["7"].priority == 1


async def test_the_tools_work_in_the_strict_mode_that_a_response_format_turns_on(board):
    from jsonschema import validate
    from langchain.agents import create_agent
    from langchain.agents.structured_output import ProviderStrategy
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.utils.function_calling import convert_to_openai_tool

    schemas = {}

    def filled(schema, given):
        """Every member, as strict mode demands."""
        assert schema["additionalProperties"] is False
        return {name: given.get(name) for name in schema["required"]}

    def calls():
        schema = schemas["tower_do_task"]
        row = filled(schema["properties"]["tasks"]["items"], {"key": "a", "priority": 0})
        for name, given in [
            task("update", tasks=[row]),
            task("next"),
            LOOK,
            ("tower_do_talk", {"action": "inbox"}),
        ]:
            validate(arguments := filled(schemas[name], given), schemas[name])
            yield AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": uuid4().hex}])
        yield AIMessage("{}")

    class ChatOpenAI(GenericFakeChatModel):
        def bind_tools(self, tools, **_):
            for tool in tools:
                function = convert_to_openai_tool(tool, strict=True)["function"]
                schemas[tool.name] = function["parameters"]
            return self

    await board.add("a", "First", description="Kept")
    agent = create_agent(
        ChatOpenAI(messages=calls()),
        middleware=[toolkit("langchain", board).middleware],
        response_format=ProviderStrategy({"title": "Answer", "type": "object"}),
    )
    messages = (await agent.ainvoke({"messages": "Go."}))["messages"]
    assert [m.status for m in messages if m.type == "tool"] == ["success"] * 4
    claimed = (await board.view()).tasks["a"]
    assert (claimed.status, claimed.priority, claimed.description) == ("in_progress", 0, "Kept")


async def test_the_projects_hooks_give_claude_no_second_identity(board, home):
    from claude_agent_sdk import ClaudeAgentOptions, query

    assert towerdo("setup", "claude").ok
    await board.add("parse", "Parse")
    requests = []
    with claude_api(requests.append) as environment:
        base = ClaudeAgentOptions(env=environment, tools=[], setting_sources=["local"])
        async for _ in query(prompt="Go.", options=toolkit("claude", board, "coder").options(base)):
            pass
    assert set(re.findall(r"Task board for ([\w-]+)", json.dumps(requests))) == {"coder"}


async def test_claude_inherits_a_url_only_if_it_names_the_toolkits_board(database, monkeypatch):
    async with open_board(database) as board:

        def handed_on(inherited):
            monkeypatch.setenv("TOWERDO_BOARD", inherited)
            return toolkit("claude", board).options().env["TOWERDO_BOARD"]

        with_password = f"{board.location}&password=secret"
        assert handed_on(with_password) == with_password
        assert handed_on(board.location.replace("board=", "board=other")) == board.location
        assert handed_on("another.jsonl") == board.location


async def test_a_claude_subagent_is_refused_its_parents_mail(board):
    (before,) = toolkit("claude", board).options().hooks["PreToolUse"][0].hooks
    event = {"tool_name": "mcp__towerdo__tower_do_talk", "tool_input": {"action": "inbox"}}
    for agent, decision in [(None, None), ("helper", "deny")]:
        reply = await before(event | {"agent_id": agent}, None, None)
        assert reply["hookSpecificOutput"].get("permissionDecision") == decision


@pytest.mark.parametrize("framework", ["plain", "pydantic_ai", "openai"])
async def test_arguments_that_are_no_json_object_do_not_end_the_run(board, framework):
    broken = ['{"action": ', "[1]", "7", "not JSON"]
    model = Script(*[("tower_do_task", text) for text in broken], ("tower_do_status", ""))
    await drive(framework, toolkit(framework, board), model)
    assert [seen.is_error for seen in model.seen[1:]] == [True] * len(broken) + [False]


@every_framework
async def test_the_host_chooses_the_tools_and_whom_the_agent_may_act_as(board, framework):
    await board.add("theirs", "A peer's", owner="peer")
    kit = toolkit(framework, board, "coder", may_act_as=["peer"], only=["tower_do_task"])
    model = Script(*(task("claim", key="theirs", **{"as": name}) for name in ("tower", "peer")))
    await drive(framework, kit, model)
    assert list(model.seen[0].schemas) == ["tower_do_task"]
    assert "as" in model.seen[0].schemas["tower_do_task"]["properties"]
    assert [seen.is_error for seen in model.seen[1:]] == [True, False]
    assert (await board.view()).tasks["theirs"].owner == "peer"


async def test_a_tool_that_was_not_offered_cannot_be_called(board):
    await board.add("keep", "Keep")
    kit = Toolkit(board, only=["tower_do_status"])
    result = await kit.call("tower_do", {"tasks": [], "baseRevision": 1})
    assert result.is_error
    assert "use one of tower_do_status" in result.text
    assert list((await board.view()).tasks) == ["keep"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"may_act_as": "watchtower"}, "may_act_as must be a list"),
        ({"only": ["tower_do_tasks"]}, "use one of tower_do_task,"),
        ({"identity": "all"}, "pick another"),
    ],
)
async def test_a_bad_binding_is_refused_with_its_remedy(board, options, message):
    with pytest.raises(InvalidInput, match=message):
        Toolkit(board, **options)


def test_a_board_that_was_never_entered_is_refused(path):
    with pytest.raises(InvalidInput, match="async with open_board"):
        Toolkit(open_board(path))


@other_frameworks
async def test_every_third_call_has_one_reminder_and_the_history_none(board, framework):
    await board.add("open", "Still open")
    model = Script(*[LOOK] * 6)
    history = await drive(framework, toolkit(framework, board), model)
    assert model.reminders == [0, 0, 1, 0, 0, 1, 0]
    assert REMINDER not in history


async def test_claude_is_not_given_a_second_copy_of_a_reminder(board):
    await board.add("open", "Still open")
    model = Script(*[LOOK] * 6, task("claim", key="open"), LOOK, LOOK)
    await drive("claude", toolkit("claude", board), model)
    assert model.reminders == [0, 0, 1, 1, 1, 1, 1, 1, 1, 2]


async def test_claude_is_reminded_again_after_a_compaction(board):
    await board.add("open", "Still open")
    model = Script(LOOK, LOOK)
    await drive("claude", toolkit("claude", board), model, prompts=["Go.", "/compact", "Go on."])
    assert model.reminders == [0, 0, 1, 1]


async def test_pydantic_ai_is_reminded_once_after_a_compaction(board):
    from pydantic_ai.messages import CompactionPart, ModelRequest, ModelResponse, TextPart

    await board.add("open", "Still open")
    history = [ModelRequest([CompactionPart("So far")]), ModelResponse([TextPart("Noted.")])]
    model = Script(LOOK, LOOK, LOOK)
    await drive("pydantic_ai", toolkit("pydantic_ai", board), model, history=history)
    assert model.reminders == [1, 0, 0, 1]


async def test_openai_is_reminded_once_after_a_compaction(board):
    await board.add("open", "Still open")
    history = [{"type": "compaction", "id": "cmp_1", "encrypted_content": "opaque"}]
    model = Script(LOOK, LOOK, LOOK)
    await drive("openai", toolkit("openai", board), model, history=history)
    assert model.reminders == [1, 0, 0, 1]


async def test_langchain_is_reminded_after_each_summary(board):
    from langchain.agents.middleware import SummarizationMiddleware
    from langchain_core.language_models.fake_chat_models import FakeListChatModel

    await board.add("open", "Still open")
    summarise = SummarizationMiddleware(
        FakeListChatModel(responses=["So far"]), trigger=("messages", 7), keep=("messages", 2)
    )
    model = Script(*[LOOK] * 5)
    await drive("langchain", toolkit("langchain", board), model, middleware=[summarise])
    assert model.reminders == [0, 0, 1, 1, 0, 1]


async def test_claude_options_keep_what_the_caller_set(board):
    from claude_agent_sdk import ClaudeAgentOptions, HookMatcher

    own, server = HookMatcher(), {"command": "other"}
    base = ClaudeAgentOptions(
        allowed_tools=["Read"], mcp_servers={"other": server}, hooks={"PreCompact": [own]}
    )
    kit = toolkit("claude", board, only=["tower_do_status"])
    options = kit.options(base)
    assert options.allowed_tools == ["Read", "mcp__towerdo__tower_do_status"]
    assert options.mcp_servers["other"] is server
    assert options.hooks["PreCompact"][0] is own
    assert (base.allowed_tools, base.hooks) == (["Read"], {"PreCompact": [own]})
    with pytest.raises(InvalidInput, match="does not have that name"):
        kit.options(options)


async def test_a_langchain_tool_called_without_await_says_how_to_run_it(board):
    with pytest.raises(NotImplementedError, match="ainvoke"):
        toolkit("langchain", board).tools[0].invoke({})


def run_python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


def test_the_plain_framework_loads_no_framework():
    script = (
        "from towerdo_async.agents import *; import sys, json; print(json.dumps([*sys.modules]))"
    )
    loaded = set(json.loads(run_python(script).stdout))
    assert "towerdo_async.workers" in loaded
    optional = {"pydantic", "pydantic_ai", "agents", "langchain_core", "claude_agent_sdk", "mcp"}
    assert not loaded & optional


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("openai", "agents", "openai"),
        ("langchain", "langchain", "langchain"),
        ("claude", "claude_agent_sdk", "claude"),
    ],
)
def test_a_missing_framework_names_the_install_command(module, package, extra):
    hide = f"import sys; sys.modules[{package!r}] = None"
    failed = run_python(f"{hide}; import towerdo_async.agents.adapters.{module}")
    assert f'pip install ".[{extra}]"' in failed.stderr.splitlines()[-1]
