"""`Board.tasks`, `task`, `people` and `overview`."""

import random
from contextlib import suppress
from datetime import timedelta

import pytest

from tests.support import NOW, lines, mark_live, upsert
from towerdo_async import BoardError, InvalidInput, open_board
from towerdo_async.core.limits import MINUTE, QUICK_ROWS
from towerdo_async.core.records import STATES


async def keys(board, *search, **filters):
    return " ".join(task.key for task in await board.tasks(*search, **filters))


async def test_tasks_are_filtered_and_ordered(board, clock):
    await board.add("g", "Group", group=True, labels=["x"])
    await board.add("a", "Parse the header", parent="g", owner="ann")
    await board.add("b", "Lex", parent="g", priority=0)
    await board.add("c", "Later", not_before=timedelta(hours=1))
    await board.add("d", "Dropped", parent="g")
    await board.add("e", "Running")
    await board.cancel("d", "No need")
    await board.claim("e")
    assert await keys(board) == "e b a g c"
    assert await keys(board, closed=True, limit=9) == "e b a g c d"
    assert await keys(board, state=["scheduled", "cancelled"]) == "c d"
    assert await keys(board, state="done") == ""
    assert await keys(board, status="blocked") == "g c"
    assert await keys(board, owner="ann") == await keys(board, "HEADER parse") == "a"
    assert await keys(board, ["header parse"]) == ""
    assert await keys(board, owner=[None], labels="x") == "b g"
    assert await keys(board, parent="g", closed=True) == "b a d"
    assert await keys(board, limit=2) == "e b"


@pytest.mark.parametrize("filters", [{"state": "late"}, {"limit": -1}, {"parent": "nothing"}])
async def test_a_filter_that_could_match_nothing_is_refused(board, filters):
    with pytest.raises(InvalidInput):
        await board.tasks(**filters)


async def test_a_task_has_what_holds_it_and_the_results_that_it_builds_on(board):
    await board.add("g", "Group", group=True)
    await board.add_all({"key": f"p{n}", "subject": "Part", "parent": "g"} for n in range(25))
    await board.add("top", "Top", depends_on=["g"])
    await board.add("mid", "Middle", parent="top")
    await board.add("leaf", "Leaf", parent="mid", input={"n": 1})
    assert (await board.task("leaf")).held_by == "top"
    for n in range(25):
        await board.complete(f"p{n}", result=str(n))
    leaf, group = await board.task("leaf"), await board.task("g")
    assert (leaf.state, leaf.held_by, leaf.input) == ("ready", None, {"n": 1})
    assert leaf.dependency_results == {f"p{n}": str(n) for n in range(20)}
    assert (len(group.subtasks), group.progress.done, group.needed_by) == (20, 25, ["top"])


async def test_describe_gives_the_state_of_the_version_that_it_is_given(board):
    added = await board.add("a", "A")
    claimed = await board.claim("a")
    await board.remove("a")
    assert [task.state for task in await board.describe([added, claimed])] == ["ready", "running"]


async def test_people_and_presence_agree_on_who_is_live(path, clock):
    names = "fresh", "late", "me", "quiet"
    path.write_bytes(lines(*(upsert(name, owner=name, by=name) for name in names)))
    mark_live(path, "fresh", NOW)
    mark_live(path, "late", NOW - 3 * MINUTE)
    async with open_board(path, identity="me", clock=clock) as board:
        for rows in (await board.people(), await board.presence()):
            assert {row.identity for row in rows if row.live} == {"fresh", "me"}


async def test_an_open_board_lists_as_a_fresh_one_does(path, clock):
    """The sorted lists are kept up to date through every kind of write."""
    chance = random.Random(7)

    async def listings(board):
        filters = [{}, {"owner": "ann"}, {"owner": [None]}, {"labels": "x"}, {"parent": "t0"}]
        found = [await keys(board, **each) for each in filters]
        return found, [await board.acting_as(name).needs() for name in ("tower", "ann")]

    def fields():
        other = f"t{chance.randrange(12)}"
        choices = {
            "priority": [0, 2, 4],
            "owner": ["ann", None],
            "labels": [["x"], []],
            "parent": ["t0", None],
            "depends_on": [[other], []],
            "approver": ["ann", None],
            "reviewer": ["ann", None],
            "not_before": [timedelta(seconds=5), None],
        }
        return {name: chance.choice(choices[name]) for name in chance.sample(list(choices), 2)}

    seen = set()
    async with open_board(path, identity="tower", clock=clock) as board:
        await board.add_all({"key": f"t{n}", "subject": "T"} for n in range(12))
        await board.configure(live_window=1000)
        bot = board.acting_as("bot")
        writes = [
            *[lambda key: board.update(key, **fields())] * 3,
            *(bot.claim, bot.complete, bot.complete, board.approve, board.retry),
            lambda key: board.update(key, status="pending"),
            lambda key: board.fail(key, "No"),
            lambda key: board.ask(key, "Why", to="ann"),
            lambda key: board.answer(key, "So"),
            lambda key: board.cancel(key, "No"),
        ]
        for step in range(300):
            clock.now += 100
            with suppress(BoardError):
                await chance.choice(writes)(f"t{chance.randrange(12)}")
            if step % 10 == 0:
                async with open_board(path, read_only=True, clock=clock) as fresh:
                    assert await listings(board) == await listings(fresh)
                seen.update(task.state for task in await board.tasks(closed=True))
    assert seen == set(STATES)


async def test_a_long_list_of_dependents_follows_the_writes(board):
    waiting = [f"t{n:03}" for n in range(2 * QUICK_ROWS)]
    await board.add("top", "Top")
    await board.add_all({"key": key, "subject": "T", "depends_on": ["top"]} for key in waiting)
    assert (await board.task("top")).needed_by == waiting
    await board.cancel("t000", "No need")
    await board.update("t001", depends_on=[], blocked_by=["top"])
    await board.update("t002", subject="Renamed")
    await board.add("first", "First", depends_on=["top"])
    assert (await board.task("top")).needed_by == ["first", *waiting[2:]]
