"""Dependencies must exist, finish first and form no cycle. An old fault blocks nothing else."""

import pytest

from tests.support import lines, seed, upsert
from towerdo_async import BrokenDependency, DependencyCycle


def row(key, *depends_on, **fields):
    return {"key": key, "subject": "Text", "status": "pending", "dependsOn": depends_on, **fields}


async def test_dependency_must_be_on_the_board_or_in_the_same_write(board, refused):
    async with refused(BrokenDependency, '"a" is not on the board') as caught:
        await board.apply([row("b", "a")])
    assert caught.value.key == "b"
    await board.apply([row("b", "a"), row("a")])


async def test_task_cannot_start_or_finish_before_its_dependency(board, refused):
    await board.apply([row("a"), row("b", "a")])
    for write in (board.claim, board.complete, lambda key: board.update(key, status="in_progress")):
        async with refused(BrokenDependency, '"a" must be completed'):
            await write("b")
    await board.update("b", status="blocked")
    await board.apply([{"key": "b", "status": "completed"}, {"key": "a", "status": "completed"}])


async def test_dependency_stays_until_nothing_names_it(board, refused):
    await board.apply([row("a", status="completed"), row("b", "a", status="completed")])
    async with refused(BrokenDependency, "would be removed") as caught:
        await board.remove("a")
    assert caught.value.key == "b"
    async with refused(BrokenDependency):
        await board.replace([{"key": "b"}], base_revision=2)
    await board.apply([{"key": "b", "dependsOn": []}], remove=["a"])


async def test_dependency_reopens_only_while_nothing_has_started_on_it(board, refused):
    await board.apply([row("a", status="completed"), row("b", "a", status="in_progress")])
    async with refused(BrokenDependency):
        await board.update("a", status="pending")
    await board.release("b")
    await board.update("a", status="pending")
    assert [task.key for task in (await board.view()).ready] == ["a"]


async def test_cycle_is_refused_and_named(board, refused):
    async with refused(DependencyCycle):
        await board.apply([row("a", "b"), row("b", "a")])
    await board.apply([row("a"), row("b", "a"), row("c", "b"), row("d", "b", "c")])
    async with refused(DependencyCycle, '"a": depending on "c" closes a cycle .*→'):
        await board.update("a", depends_on=["c"])
    await board.apply([row("a", "c"), row("b")])


async def test_chain_deeper_than_the_stack_is_checked(board, tower):
    await tower.configure(max_open_tasks=2_000)
    await board.apply([row("t0")] + [row(f"t{n}", f"t{n - 1}") for n in range(1, 1_500)])
    with pytest.raises(DependencyCycle) as caught:
        await board.update("t0", depends_on=["t1499"])
    assert len(str(caught.value)) < 400


async def test_three_reasons_block_a_task_but_never_a_completed_one(board):
    await board.apply(
        [
            row("free"),
            row("waits", "free"),
            row("parked", status="blocked"),
            row("named", blockedBy=["review"]),
            row("done", status="completed", blockedBy=["review"]),
        ]
    )
    view = await board.view()
    assert [key for key in view.tasks if view.is_blocked(key)] == ["waits", "parked", "named"]
    assert (view.unresolved("waits"), view.unresolved("named")) == (["free"], [])


@pytest.fixture
async def broken(location, board):
    """What another writer may leave: a dangling dependency, a cycle, and a task ahead of one."""
    log = lines(
        upsert("dangling", dependsOn=["gone"]),
        upsert("egg", dependsOn=["hen"]),
        upsert("hen", dependsOn=["egg"]),
        upsert("ahead", dependsOn=["egg"], status="in_progress"),
    )
    await seed(location, log)
    return board


async def test_old_faults_block_no_other_work(broken):
    await broken.add("new", "Unrelated")
    assert (await broken.claim_next()).key == "new"
    await broken.complete("new")
    for key in ("dangling", "egg", "ahead"):
        await broken.update(key, subject="Edited")
    await broken.add("after", "Behind the cycle", depends_on=["egg"])
    view = await broken.view()
    await broken.replace(view.tasks.values(), base_revision=view.revision)
    assert await broken.claim_next() is None


async def test_old_faults_hide_no_new_one(broken, refused):
    await broken.add("after", "Behind the cycle", depends_on=["egg"])
    async with refused(DependencyCycle):
        await broken.update("hen", depends_on=["egg", "after"])
    async with refused(DependencyCycle):
        await broken.add("gone", "Back, in a loop", depends_on=["dangling"])
    async with refused(BrokenDependency):
        await broken.claim("dangling")
    async with refused(BrokenDependency):
        await broken.update("dangling", depends_on=["gone", "also-gone"])


async def test_old_faults_can_be_repaired(broken):
    await broken.add("gone", "Back", status="completed")
    await broken.update("egg", depends_on=[])
    assert [task.key for task in (await broken.view()).ready] == ["dangling", "egg"]
