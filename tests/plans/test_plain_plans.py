"""Plans with no checkbox: numbered lists, tables, and JSON that has its own name for the list."""

import json

import pytest

from tests.plans.samples import LIST, TABLE
from tests.plans.support import ready, refusal, said, tasks_of


async def test_a_numbered_list_is_a_plan(planner):
    account = await planner.import_plan(LIST)
    pending = {"status": "pending"}
    assert await tasks_of(planner) == {
        "dig": pending | {"subject": "Dig", "description": "- two feet"},
        "pour": pending | {"subject": "Pour", "dependsOn": ["dig"]},
        "mix": pending | {"subject": "Mix", "parent": "pour"},
        "level": pending | {"subject": "Level", "parent": "pour", "dependsOn": ["mix"]},
    }
    assert account.skipped_lines == [1] and "each numbered line is a task" in said(account)


async def test_a_numbered_list_may_be_renumbered(planner):
    await planner.import_plan("1. Dig\n2. Pour\n")
    await planner.complete("dig")
    account = await planner.import_plan("1. Mark\n2. Dig\n3. Pour\n")
    assert (account.added, account.unchanged) == (["mark"], 2)


async def test_a_number_that_two_lists_have_names_neither_entry(planner):
    account = await planner.import_plan("# In\n1. A\n2. B (after 1)\n# Out\n1. C\n")
    assert (await ready(planner), account.unresolved) == (["a", "b", "c"], ['b: "1"'])


async def test_beside_a_checkbox_lists_and_tables_are_no_tasks(planner):
    assert (await planner.import_plan(f"{LIST}\n{TABLE}\n- [ ] Sweep\n")).added == ["sweep"]


async def test_a_table_is_a_plan(planner):
    account = await planner.import_plan(TABLE)
    assert await tasks_of(planner) == {
        "t1": {"subject": "Dig", "status": "completed"},
        "t2": {"subject": "Pour `a|b`", "status": "pending", "dependsOn": ["t1"]},
    }
    assert account.skipped_lines == [3, 4, 5]


async def test_tables_with_one_header_are_one_plan(planner):
    table = "Task | Done\n--- | ---\n{} | {}\n".format
    account = await planner.import_plan(f"# In\n{table('A', '[x]')}# Out\n{table('B', '[ ]')}")
    assert (account.added, await ready(planner)) == (["a", "b"], ["b"])
    assert "headings between them" in said(account)


async def test_a_glossary_does_not_hide_a_numbered_list(planner):
    plan = "| Name | Description |\n|-|-|\n| Pad | A footing |\n\n1. Dig\n"
    assert (await planner.import_plan(plan)).added == ["dig"]


@pytest.mark.parametrize(("name", "is_ready"), [("phases", ["a", "b"]), ("epics", ["a", "b", "c"])])
async def test_json_may_have_its_tasks_in_phases_or_epics(planner, name, is_ready):
    groups = [{"name": "In", "tasks": [{"title": "A"}, "B"]}, {"name": "Out", "tasks": ["C"]}]
    plan = json.dumps({"name": "House", name: groups})
    assert (await planner.import_plan(plan)).added == ["in", "a", "b", "out", "c"]
    assert (await ready(planner), (await planner.import_plan(plan)).unchanged) == (is_ready, 5)


@pytest.mark.parametrize(
    ("ids", "key", "awaited"), [((1, 2, 3), "3", "1"), ((1, 1, 2), "phase-2.2", "phase-2.1")]
)
async def test_a_phases_number_is_not_a_tasks(planner, ids, key, awaited):
    first, second, last = ({"id": number, "title": "T"} for number in ids)
    phases = [
        {"id": 1, "tasks": [first]},
        {"id": 2, "dependencies": [1], "tasks": [second, last | {"dependencies": [1]}]},
    ]
    await planner.import_plan(json.dumps({"phases": phases}))
    tasks = await tasks_of(planner)
    assert (tasks["phase-2"]["dependsOn"], tasks[key]["dependsOn"]) == (["phase-1"], [awaited])


@pytest.mark.parametrize("name", ["steps", "todos", "items"])
async def test_json_may_have_another_name_for_its_tasks(planner, name):
    account = await planner.import_plan(json.dumps({"title": "House", name: [{"title": "Dig"}]}))
    assert account.added == ["dig"] and f'entries of "{name}"' in said(account)


async def test_json_with_no_task_in_sight_is_told_where_they_go(planner):
    error = await refusal(planner, '{"roadmap": {"q1": ["Dig"]}}')
    assert "only roadmap" in error and 'call their list "tasks"' in error


async def test_a_status_may_be_a_tick_or_an_empty_box(planner):
    await planner.import_plan("| Task | Status |\n|-|-|\n| A | ✅ |\n| B | ⬜ |\n")
    assert (await tasks_of(planner))["a"]["status"] == "completed" and await ready(planner) == ["b"]


@pytest.mark.parametrize(
    ("plan", "remedy"),
    [("| What | When |\n|-|-|\n| Dig | May |\n", 'head one "subject"'), ("Task\nDig\n", "format")],
)
async def test_rows_that_cannot_be_read_are_refused_with_a_remedy(planner, plan, remedy):
    assert remedy in await refusal(planner, plan)


@pytest.mark.parametrize("before", ["Plan: ", "\x1b[32m"])
async def test_text_before_a_header_does_not_shift_the_columns(planner, before):
    plan = f"# Shed\n\n{before}| ID | Task | After |\n|-|-|-|\n| T1 | Dig | - |\n"
    assert "line 3: this table's header has more cells" in await refusal(planner, plan)
