"""Warm work does not grow with the board. Counted in lines of Python, which noise cannot move."""

import sys

import pytest

from benchmarks.boards import write_board
from tests.support import lines, upsert
from towerdo_async import open_board
from towerdo_async.core.rules import claims, findings, mail, tasks
from towerdo_async.text.briefing import briefing
from towerdo_async.text.glance import reminder, widget
from towerdo_async.text.news import news
from towerdo_async.text.occasion import Occasion, Told
from towerdo_async.text.status import StatusRequest, render_status
from towerdo_async.text.tree import tree_lines
from towerdo_async.views.conflicts import Conflicts
from towerdo_async.views.digest import digest
from towerdo_async.views.fold_order import ClosedTasks
from towerdo_async.views.graph import graph
from towerdo_async.views.receipts import Receipts
from towerdo_async.views.report import report
from towerdo_async.views.stats import stats
from towerdo_async.views.task_detail import task_detail

NEW = {"key": "new", "subject": "Text", "dependsOn": ["task-0"]}
WORK = {
    "dashboard": lambda state, by: render_status(state, by, StatusRequest()),
    "filtered": lambda state, by: render_status(state, by, StatusRequest(owner="nobody")),
    "reminder": reminder,
    "digest": digest,
    "add": lambda state, by: tasks.add(state, by, [NEW]),
    "next": lambda state, by: claims.claim_next(state, by, claims.Want()),
    "send": lambda state, by: mail.send(state, by, "all", "Subject", "Body", None),
    "inbox": lambda state, by: mail.page(state, by, False, 20),
    "old mail": lambda state, by: mail.page(state, by, True, 20),
    "finding": lambda state, by: findings.file(state, by, "bug", "A", "B", "low", None, None),
}


def warm_costs(state, caller, works=WORK):
    costs = dict.fromkeys(works, 0)
    for name, work in works.items():

        def count(*_, name=name):
            costs[name] += 1
            return count

        work(state, caller)
        earlier = sys.gettrace()
        sys.settrace(count)
        try:
            work(state, caller)
        finally:
            sys.settrace(earlier)
    return costs


@pytest.mark.parametrize("shape", ["team", "mostly mail"])
async def test_five_times_the_history_costs_about_the_same(tmp_path, shape):
    costs = []
    for events in (8_000, 40_000):
        write_board(tmp_path / str(events), shape, events)
        async with open_board(tmp_path / str(events), read_only=True) as board:
            costs.append(await board.acting_as("coder-1")._query(warm_costs))
    small, large = costs
    assert {
        name: (small[name], large[name]) for name in WORK if large[name] > 2 * small[name]
    } == {}


async def test_small_answer_builds_no_index_of_history(board, monkeypatch):
    await board.add("done", "Text", status="completed", changed_files=["a.py"])
    await board.add("open", "Text", scope=["*.py"])
    for index in (ClosedTasks, Receipts):
        monkeypatch.setattr(index, "__init__", lambda *_: pytest.fail("an index was built"))
    await board.reminder()
    await board.digest()
    await board.status(task_key="done")
    await board._query(lambda state, _: len(Conflicts(state, overlaps=False)))


TOLD = {
    **{name: WORK[name] for name in ("dashboard", "reminder", "digest")},
    "widget": lambda state, by: widget(state, by, None),
    "claim": lambda state, by: briefing(state, by, "held"),
    "reply": lambda state, by: news(state, by, Occasion(), Told()),
    "edit": lambda state, by: news(state, by, Occasion("tool", ["src/m7/a.py"]), Told()),
    "compaction": lambda state, by: news(state, by, Occasion("compaction"), Told()),
}
OPEN_TASKS = {
    "the caller's": lambda n: {"owner": "coder-1", "scope": [f"src/m{n}"]},
    "waiting for it": lambda n: {"dependsOn": ["held"]},
    "peers'": lambda n: {"owner": f"peer-{n}", "scope": [f"**/test_{n}.py"]},
    "one group": lambda n: {"parent": "all", "scope": ["src/**"]},
}


@pytest.mark.parametrize("shape", OPEN_TASKS)
async def test_five_times_the_open_tasks_cost_a_model_the_same(tmp_path, shape):
    held = {"owner": "coder-1", "status": "in_progress", "scope": ["src/**"], "dependsOn": ["all"]}
    costs = []
    for size in (1_000, 5_000):
        rows = (upsert(f"t{n}", **OPEN_TASKS[shape](n)) for n in range(size))
        path = tmp_path / str(size)
        path.write_bytes(lines(upsert("all", group=True), upsert("held", **held), *rows))
        async with open_board(path, identity="coder-1", read_only=True) as board:
            costs.append(await board._query(lambda state, by: warm_costs(state, by, TOLD)))
    small, large = costs
    assert [name for name in TOLD if large[name] > 1.2 * small[name]] == []


WHOLE_BOARD = {
    "stats": lambda state, _: stats(state, "group", None),
    "report": lambda state, _: report(state, "board", None),
    "graph": lambda state, _: list(tree_lines(graph(state, [], False))),
}
PLANS = {
    "one group": lambda n: {"parent": "top"},
    "deep": lambda n: {"parent": f"t{n - 1}" if n % 20 else "top", "group": n % 20 < 19},
    "a chain": lambda n: {"dependsOn": [f"t{n - 1}" if n else "top"]},
    "fan-out": lambda n: {"dependsOn": ["top"]},
}


async def costs_by_size(tmp_path, shape, works):
    """On a plan, and on one five times as large."""
    costs = []
    for size in (200, 1_000):
        path = tmp_path / str(size)
        rows = (upsert(f"t{n}", **PLANS[shape](n)) for n in range(size))
        path.write_bytes(lines(upsert("top"), *rows))
        async with open_board(path, read_only=True) as board:
            costs.append(await board._query(lambda state, by: warm_costs(state, by, works)))
    return costs


@pytest.mark.parametrize("shape", PLANS)
async def test_reports_cost_in_step_with_the_plan(tmp_path, shape):
    small, large = await costs_by_size(tmp_path, shape, WHOLE_BOARD)
    assert [name for name in WHOLE_BOARD if large[name] > 5.2 * small[name]] == []


@pytest.mark.parametrize("shape", ["one group", "fan-out"])
async def test_one_task_costs_the_same_however_many_hang_on_it(tmp_path, shape):
    works = {"task": lambda state, _: task_detail(state, "top")}
    small, large = await costs_by_size(tmp_path, shape, works)
    assert large["task"] < 1.2 * small["task"]
