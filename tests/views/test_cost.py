"""Warm work does not grow with history. Counted in lines of Python run, which noise cannot move."""

import sys
import threading

import pytest

from benchmarks.boards import write_board
from towerdo_async import open_board
from towerdo_async.core.rules import claims, findings, mail, tasks
from towerdo_async.views.completed import Completed, Receipts
from towerdo_async.views.conflicts import Conflicts
from towerdo_async.views.dashboard import Dashboard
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


async def test_only_a_short_dashboard_is_rendered_on_the_event_loop(board, monkeypatch):
    threads, render = [], Dashboard.render

    def recording(*arguments, **options):
        text = render(*arguments, **options)
        threads.append(threading.current_thread())
        return text

    async def is_inline(**options):
        await board.status(**options)
        return threads[-1] is threading.current_thread()

    monkeypatch.setattr(Dashboard, "render", recording)
    await board.add("first", "Text", scope=["src/**"])
    assert [await is_inline(), await is_inline()] == [False, True]  # the first builds indexes
    assert not await is_inline(view="all")
    await board.add("second", "Text", scope=["docs/**"])
    assert [await is_inline(), await is_inline()] == [False, True]  # a new scope meets all receipts
    await board.acting_as("tower").configure(max_open_tasks=100)
    await board.apply({"key": f"k{n}", "subject": "Text", "status": "pending"} for n in range(60))
    assert [await is_inline(), await is_inline()] == [False, False]
