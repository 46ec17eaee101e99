"""Large plans: a warm call must cost the same with 100 open tasks as with 100,000."""

from contextlib import AsyncExitStack, ExitStack
from datetime import timedelta
from functools import partial
from itertools import count

from benchmarks.cold import cold_view
from benchmarks.measure import RAISED_BUDGET, Row, medians, timed
from benchmarks.processes import towerdo
from benchmarks.warm import tool
from towerdo_async import open_board, sync

DEPTH = 500
COMMANDS = "`status`", "`add`", "`next`", "Hook on a prompt", "Hook after an edit"
serial = count()


def row(key, **fields):
    return {"key": key, "subject": f"Do {key}", **fields}


def numbered(size, fields):
    return [row(f"t{number}", **fields(number)) for number in range(size)]


def nested(size):
    depth = min(DEPTH, size // 2)
    levels = [row(f"g{n}", group=True, parent=f"g{n - 1}" if n else "hub") for n in range(depth)]
    return levels + numbered(size - depth, lambda n: {"parent": f"g{n % depth}"})


# The tasks that each plan has beside the group "hub", under which the timed work is added.
PLANS = {
    "one huge group": lambda size: numbered(size, lambda _: {"parent": "hub"}),
    "deep nesting": nested,
    "wide fan-in": lambda size: numbered(size, lambda _: {"depends_on": ["hub"]}),
    "many labels": lambda size: numbered(size, lambda n: {"labels": [f"label-{n // 2}"]}),
    "many scheduled": lambda size: numbered(size, lambda n: {"not_before": timedelta(1, n)}),
    "many closed gates": lambda size: numbered(size, lambda _: {"approver": "ann"}),
    "many assigned": lambda size: numbered(size, lambda n: {"owner": f"agent-{n % 40}"}),
}


async def start(board, **fields):
    key = f"timed-{next(serial)}"
    await board.add(key, "A new task", parent="hub", labels=["timed"], **fields)
    if "approver" in fields:
        await board.approve(key)
    assert (await board.claim_next(labels=["timed"])).key == key
    return key


async def plain_cycle(board):
    await board.complete(await start(board, input={"n": 1}), result={"n": 2})


def blocking_cycle(board):
    key = board.add(f"timed-{next(serial)}", "A new task", parent="hub", labels=["timed"]).key
    assert board.claim_next(labels=["timed"]).key == key
    board.complete(key, result={"n": 2})


async def gated_cycle(board):
    key = await start(board, approver=board.identity, reviewer="critic")
    await board.complete(key, result="Done")
    await board.acting_as("critic").approve(key)


async def question_cycle(board):
    key = await start(board)
    await board.ask(key, "Which?", to="critic")
    await board.acting_as("critic").answer(key, "Neither")
    await board.cancel(key, "Not needed")


async def tool_cycle(board):
    key = f"timed-{next(serial)}"
    task = partial(tool, board, "tower_do_task")
    await task(action="add", tasks=[row(key, parent="hub", labels=["timed"])])
    await task(action="next", labels=["timed"])
    await task(action="complete", key=key, text="Done")


async def state(board):
    return (await board.view()).state("t7")


def touch(board):
    return board.update("keeper", subject=f"Take {next(serial)}")


OPERATIONS = {
    "`add`, `claim_next`, `complete`": plain_cycle,
    "`approve`, review": gated_cycle,
    "`ask`, `answer`, `cancel`": question_cycle,
    "`view().state`": state,
    "`needs`": lambda board: board.acting_as("tower").needs(limit=20),
    "`tasks`": lambda board: board.tasks(limit=20),
    "`task`": lambda board: board.task("t7"),
    "`status`": lambda board: board.status(),
    "`reminder`": lambda board: board.reminder(),
    "`tower_do_task`": tool_cycle,
}


async def write_plan(board, rows):
    for start in range(0, len(rows), 50_000):  # one write takes at most 100,000 new rows
        await board.apply(rows[start : start + 50_000])


async def compare(bench, plan, sizes):
    """The time of each operation, of writing the plan, opening it and each command, by size."""
    locations, times = [bench.blank() for _ in sizes], {}
    async with AsyncExitStack() as stack:
        boards, writing = [], []
        for size, location in zip(sizes, locations, strict=True):
            board = await stack.enter_async_context(open_board(location, identity="coder"))
            await board.acting_as("tower").configure(max_open_tasks=RAISED_BUDGET)
            rows = [row("hub", group=True), row("keeper", parent="hub"), *plan(size)]
            writing.append(await timed(partial(write_plan, board, rows)))
            boards.append(board)
        for name, work in OPERATIONS.items():
            works = [partial(work, board) for board in boards]
            times[name] = await medians(
                works, bench.rounds, burst=7, before=lambda n: touch(boards[n])
            )
    with ExitStack() as stack:
        boards = [stack.enter_context(sync.open_board(place)) for place in locations]
        works = [partial(blocking_cycle, board) for board in boards]
        times["`add`, `claim_next`, `complete` from the sync API"] = await medians(
            works, bench.rounds, burst=7
        )
    opening = await medians([partial(cold_view, location) for location in locations], 3)
    commands = {
        name: await medians([towerdo(bench, name, place) for place in locations], 1)
        for name in (() if bench.quick else COMMANDS)
    }
    return times, writing, opening, commands


async def run(bench):
    sizes = (5_000, 500, 100) if bench.quick else (100_000, 10_000, 100)
    large, medium, small = (f"{size:,}" for size in sizes)
    for shape, plan in PLANS.items():
        times, writing, opening, commands = await compare(bench, plan, sizes)
        name, worst = max(times.items(), key=lambda entry: entry[1][0] / entry[1][2])
        cycle = next(iter(times.values()))
        warm = f"at {small}", "within", 1.5, 8
        yield Row(f"{large} open, {shape}: a task's three writes", cycle[0], cycle[2], *warm)
        yield Row(f"… the worst of {len(times)} calls: {name}", worst[0], worst[2], *warm)
        yield Row("… writing the plan", *writing[:2], f"at {medium}", "within", 12)
        yield Row("… opening it", *opening[:2], f"at {medium}", "within", 12)
        if commands:
            name, worst = max(commands.items(), key=lambda entry: entry[1][0] / entry[1][1])
            work = f"… the worst of {len(commands)} commands: {name}"
            yield Row(work, *worst[:2], f"at {medium}", "within", 12)
        bench.tidy()
