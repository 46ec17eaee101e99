"""A task that can never start says so, wherever it is shown."""

import pytest

from tests.support import upsert
from towerdo_async.text.table_rows import task_note

CANCELLED = upsert("x", status="completed", stage="cancelled")
# Task "a" in each, and what is said of it.
STRANDED = {
    'blocker "x" is cancelled': [CANCELLED, upsert("a", blockedBy=["x"])],
    'dependency "x" is cancelled': [CANCELLED, upsert("a", dependsOn=["x"])],
    'dependency "x" is not on the board': [upsert("a", dependsOn=["x"])],
    'blocker "a" is the task itself': [upsert("a", blockedBy=["a"])],
    'blocker "x" is its own ancestor': [
        upsert("x", group=True),
        upsert("mid", parent="x"),
        upsert("a", parent="mid", blockedBy=["x"]),
    ],
    'blocker "x" is its own subtask': [upsert("a", blockedBy=["x"]), upsert("x", parent="a")],
    'blocker "x" waits for it in turn': [
        upsert("x", dependsOn=["a"]),
        upsert("a", blockedBy=["x"]),
    ],
}


@pytest.mark.parametrize("cause", STRANDED)
async def test_every_account_of_a_stranded_task_gives_the_cause(board, log, cause):
    log(*STRANDED[cause])
    said = f"can never start, since its {cause}"
    task = await board.task("a")
    assert (task.state, task.reason) == ("waiting", said)
    assert task_note(task, 0, progress=False).text == said
    assert said in await board.status(view="all")
    assert said in await board.status(task_key="a")
    assert {task.key: task.summary for task in (await board.report()).tasks}["a"] == said
    assert [(found.key, found.severity) for found in (await board.check()).found] == [
        ("a", "problem")
    ]


async def test_check_names_each_subtask_that_is_blocked_by_its_parent(board):
    await board.add("all", "Everything", group=True)
    await board.add_all(
        {"key": key, "subject": "Part", "parent": "all", "blocked_by": ["all"]} for key in "ab"
    )
    found = (await board.check()).found
    assert [(each.key, each.other, each.code) for each in found] == [
        (key, "all", "blocker_cycle") for key in "ab"
    ]
    assert "its own ancestor" in found[0].message


async def test_the_other_causes_of_a_wait_are_still_given(board, log):
    log(CANCELLED, upsert("b"), upsert("a", dependsOn=["b"], blockedBy=["x"]))
    assert task_note(await board.task("a"), 0).text.endswith("; waits for b; blocked by x")


async def test_an_optional_subtask_may_wait_for_its_parent(board):
    await board.add("top", "Top")
    await board.add("a", "Tidy up", parent="top", labels=["optional"], blocked_by=["top"])
    assert ((await board.task("a")).reason, (await board.check()).found) == (None, [])
    await board.complete("top")
    assert (await board.task("a")).state == "ready"
