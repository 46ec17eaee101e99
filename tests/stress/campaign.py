"""Starts the actors, kills and stops them at random, and gathers the evidence."""

import asyncio
import json
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from tests.stress import actors, checker
from towerdo_async import BoardError, open_board
from towerdo_async.store import is_database
from towerdo_async.store.file import lease

_spawner = multiprocessing.get_context("forkserver")
_spawner.set_forkserver_preload([actors.__name__, "anyio._backends._asyncio", "watchfiles"])


@dataclass
class Plan:
    folder: Path
    location: str
    kills: int
    stops: int = 0
    seed: int = 1
    workers: int = 4
    pause: float = 0.004
    compact_every: float = 0.5
    sabotage: str | None = None


async def run(plan):
    """The figures of a campaign, and every promise that it found broken."""
    chance, serial, everyone = random.Random(plan.seed), count(), []

    def start(role):
        name = f"{role.__name__}{next(serial)}"
        process = _spawner.Process(target=actors.main, args=(role, plan, name), name=name)
        process.start()
        everyone.append(process)
        return process, role

    async def at_work(process):
        journal = plan.folder / f"{process.name}.journal"
        async with asyncio.timeout(120):  # a worker that can never write must not hang the run
            while process.is_alive() and not (journal.exists() and journal.stat().st_size):
                await asyncio.sleep(0.005)

    async with open_board(plan.location, identity="tower") as board:
        await board.configure(max_open_tasks=actors.BUDGET)
        await board.acting_as("reader").add("counter", "0", status="blocked")
        try:
            watchers = [start(actors.watcher)[0] for _ in range(2)]
            if not is_database(plan.location):
                start(actors.stranger)
            victims = [start(actors.worker) for _ in range(plan.workers)] + [
                start(actors.compactor)
            ]
            faults = chance.sample(
                ["kill"] * plan.kills + ["stop"] * plan.stops, plan.kills + plan.stops
            )
            recoveries, with_lease = [0.0], Counter()
            for fault in faults:
                spot = chance.randrange(len(victims))
                process, role = victims[spot]
                if role is actors.worker:
                    await at_work(process)
                await board.view()  # so that the recovery is timed, and not our own catching up
                await asyncio.sleep(chance.random() * 0.05)
                with_lease[fault] += _freeze(
                    process, plan, chance.random() < 0.5 or fault == "stop"
                )
                if fault == "stop":
                    await asyncio.sleep(actors.STALE_SECONDS + 2 * lease.CONFIRM_SECONDS)
                    os.kill(process.pid, signal.SIGCONT)
                    continue
                process.kill()
                killed = time.monotonic()
                with suppress(*[BoardError] if plan.sabotage else []):
                    await board.note("counter", "The next write")
                recoveries.append(time.monotonic() - killed)
                process.join()
                (plan.folder / f"{process.name}.dead").touch()
                victims[spot] = start(role)
            (plan.folder / "over").touch()
            for process in everyone[len(watchers) :]:
                await asyncio.to_thread(process.join, 60)
            await board.add("end", "The end", status="completed")
            for process in watchers:
                await asyncio.to_thread(process.join, 2 if plan.sabotage else 120)
            failed = [p.name for p in everyone if p.exitcode not in (0, -signal.SIGKILL)]
        finally:
            for process in everyone:
                process.kill()

    async with open_board(plan.location, read_only=True) as board:
        view, events = await board.view(), await checker.history(board)
    journals = [
        json.loads(line)
        for path in plan.folder.glob("*.journal")
        for line in path.read_bytes().split(b"\n")[:-1]
    ]
    broken = list(checker.violations(events, journals, view, actors.fingerprint(view)))
    kinds = Counter(kind for kind, _, _ in journals)
    figures = {
        "events": len(events),
        "acknowledged": sum(kinds[k] for k in ("wrote", "claimed", "completed", "counted"))
        + len({value for kind, _, value in journals if kind == "read"}),
        "claims": kinds["claimed"],
        "compactions": kinds["compacted"],
        "kills": plan.kills,
        "kills of a lease holder": with_lease["kill"],
        "stops": plan.stops,
        "stops of a lease holder": with_lease["stop"],
        "slowest write after a kill, ms": round(max(recoveries) * 1000),
    }
    return figures, broken + [f"{name} failed or hung" for name in failed]


def _freeze(process, plan, aim):
    """Stop `process`, and say whether it holds the lease. With `aim`, try for such a moment."""
    victim, folder = psutil.Process(process.pid), f"{plan.location}.lock"

    def is_holding(file):
        details = Path(f"/proc/{process.pid}/fdinfo/{file.fd}")
        return os.path.dirname(file.path) == folder and " WRITE " in details.read_text()

    for _ in range(100 if aim and not is_database(plan.location) else 1):
        victim.resume()
        time.sleep(random.random() / 1000)
        victim.suspend()
        while victim.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
            time.sleep(0)
        if any(map(is_holding, victim.open_files())):
            return True
    return False
