"""Warm work does not grow with history. Counted in lines of Python run, which noise cannot move."""

import sys
import threading

import pytest

from benchmarks.boards import write_board
from towerdo_async import open_board
from towerdo_async.core.fold import TakesLong
from towerdo_async.core.rules import claims, findings, mail, tasks
from towerdo_async.views.completed import Completed, Receipts
from towerdo_async.views.conflicts import Conflicts
from towerdo_async.views.digest import digest
from towerdo_async.views.glance import reminder
from towerdo_async.views.status import StatusRequest, render_status

NEW = {"key": "new", "subject": "Text", "dependsOn": ["task-0"]}
WORK = {
    "dashboard": lambda scene, by: render_status(scene, by, StatusRequest()),
    "filtered": lambda scene, by: render_status(scene, by, StatusRequest(owner="nobody")),
    "reminder": reminder,
    "digest": digest,
    "add": lambda scene, by: tasks.add(scene, by, [NEW]),
    "next": lambda scene, by: claims.claim_next(scene, by, (), False),
    "send": lambda scene, by: mail.send(scene, by, "all", "Subject", "Body", None),
    "inbox": lambda scene, by: mail.page(scene, by, False, 20),
    "old mail": lambda scene, by: mail.page(scene, by, True, 20),
    "finding": lambda scene, by: findings.file(scene, by, "bug", "A", "B", "low", None, None),
}


def warm_costs(scene, caller):
    costs = dict.fromkeys(WORK, 0)
    for name, work in WORK.items():

        def count(*_, name=name):
            costs[name] += 1
            return count

        work(scene, caller)
        earlier = sys.gettrace()
        sys.settrace(count)
        try:
            work(scene, caller)
        finally:
            sys.settrace(earlier)
    return costs


@pytest.mark.parametrize("shape", ["team", "mostly mail"])
async def test_five_times_the_history_costs_about_the_same(tmp_path, shape):
    costs = []
    for events in (8_000, 40_000):
        write_board(tmp_path / str(events), shape, events)
        async with open_board(tmp_path / str(events), read_only=True) as board:
            costs.append(await board.acting_as("coder-1").ask(warm_costs))
    small, large = costs
    assert {
        name: (small[name], large[name]) for name in WORK if large[name] > 2 * small[name]
    } == {}


async def test_small_answer_builds_no_index_of_history(board, monkeypatch):
    await board.add("done", "Text", status="completed", changed_files=["a.py"])
    await board.add("open", "Text", scope=["*.py"])
    for index in (Completed, Receipts):
        monkeypatch.setattr(index, "__init__", lambda *_: pytest.fail("an index was built"))
    await board.reminder()
    await board.digest()
    await board.status(task_key="done")
    await board.ask(lambda scene, _: len(Conflicts(scene, overlaps=False)))


async def test_only_a_short_status_is_rendered_on_the_event_loop(board, monkeypatch):
    threads = []

    def recording(*arguments):
        text = render_status(*arguments)
        threads.append(threading.current_thread())
        return text

    async def inline_twice(**options):
        for _ in range(2):
            await board.status(**options)
        return [thread is threading.current_thread() for thread in threads[-2:]]

    monkeypatch.setattr("towerdo_async.views.status.render_status", recording)
    await board.add("a", "Text", scope=["src/**"])
    assert await inline_twice() == [False, True]  # the first builds indexes
    assert await inline_twice(view="all") == [False, False]
    await board.add("b", "Text", scope=["docs/**"])
    assert await inline_twice() == [False, True]  # a new scope meets every receipt
    await board.add("c", "Text", status="completed", changed_files=list(map(str, range(100))))
    assert await inline_twice() == [False, True]  # and a long receipt every scope

    assert await inline_twice(task_key="a") == [True, True]
    await board.note("a", "x\n" * 5_000)
    assert await inline_twice(task_key="a") == [False, False]

    for key in "xyz":
        await board.add(key, "Text", scope=[f"src/m{number}*" for number in range(20)])
    assert await inline_twice() == [False, False]
    await board.acting_as("tower").configure(max_open_tasks=100)
    rows = [{"key": f"k{number}", "subject": "Text", "status": "pending"} for number in range(60)]
    await board.apply(rows, remove=["x", "y", "z"])
    assert await inline_twice() == [False, False]
    with pytest.raises(TakesLong):
        board.engine.store.recall(lambda scene: scene.row("mistyped"))
