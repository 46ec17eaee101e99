"""Timing side by side, the boards to time on, and one row of the report."""

import gc
import inspect
import os
import shutil
import sys
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import median

from benchmarks.boards import write_board
from towerdo_async import open_board

RAISED_BUDGET = 1_000_000


@dataclass
class Row:
    """`ours` beside `reference`. A `target` or `guard` is a bound on `ratio`, or on `ours` alone.

    `sense` is "faster" (reference / ours, at least), "of" (ours / reference, at least), "within"
    (ours / reference, at most) or "under" (ours, at most).
    """

    work: str
    ours: float
    reference: float | None = None
    against: str = ""
    sense: str = "within"
    target: float | None = None
    guard: float | None = None
    unit: str = "s"

    @property
    def ratio(self):
        if self.reference is None:
            return self.ours
        return self.reference / self.ours if self.sense == "faster" else self.ours / self.reference

    def meets(self, bound):
        if bound is None:
            return True
        return self.ratio >= bound if self.sense in ("faster", "of") else self.ratio <= bound

    def __str__(self):
        reference = ratio = target = ""
        if self.reference is not None:
            reference = f"{self._amount(self.reference)} {self.against}"
            ratio = f"{self.ratio:,.{0 if self.ratio >= 100 else 2}f}x"
            ratio += " faster" * (self.sense == "faster")
        if self.target is not None:
            bound = self._amount(self.target) if self.reference is None else f"{self.target:,g}x"
            target = f"{'≥' if self.sense in ('faster', 'of') else '≤'} {bound}"
            target += "" if self.meets(self.target) else " **missed**"
        return f"| {self.work} | {self._amount(self.ours)} | {reference} | {ratio} | {target} |"

    def _amount(self, value):
        if self.unit != "s":
            return f"{value:,.{0 if value >= 100 or type(value) is int else 1}f} {self.unit}"
        scale, unit = (1e6, "µs") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
        return f"{value * scale:.3g} {unit}"


async def timed(work):
    started = time.perf_counter()
    result = work()
    if inspect.isawaitable(result):
        result = await result
    return time.perf_counter() - started  # before `result` is freed


async def medians(works, rounds, *, burst=1, before=None):
    return [median(times) for times in await _samples(works, rounds, burst, before)]


async def fastest(works, rounds):
    """A busy host only ever adds time, so the least is steadier than the median."""
    return [min(times) for times in await _samples(works, rounds)]


async def _samples(works, rounds, burst=1, before=None):
    """The times of each work. They take turns, so that noise falls on all alike."""
    samples = [[] for _ in works]
    for _ in range(rounds):
        for index, work in enumerate(works):
            if burst == 1:
                gc.collect()
            for _ in range(burst):
                if before:
                    await timed(lambda index=index: before(index))
                samples[index].append(await timed(work))
    return samples


def label(events):
    return f"{events // 10**6}M" if events >= 10**6 else f"{events // 1000}k"


def python(*arguments):
    return [sys.executable, *map(str, arguments)]


class Bench:
    """One run's sizes and scratch space."""

    def __init__(self, folder, server, quick):
        self.folder, self.server, self.quick = Path(folder), server, quick
        self.small = 1_000
        self.medium, self.large = (20_000, 50_000) if quick else (100_000, 1_000_000)
        self.rounds = 3 if quick else 7
        self.stores = ["file", "PostgreSQL"] if server else ["file"]
        self._serial = count()
        # As in any installed package, processes run from compiled modules.
        self.environment = os.environ | {"HOME": str(self.folder)}
        self.environment["PYTHONPYCACHEPREFIX"] = str(self.folder / "compiled")
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def pristine(self, shape, events):
        """A generated log, never written to and with no checkpoint."""
        path = self.folder / f"{shape} {events}.jsonl"
        if not path.exists():
            write_board(path, shape, events)
        return path

    def blank(self, store="file"):
        name = f"board-{next(self._serial)}"
        if store != "file":
            return self.server.url(name)
        (self.folder / "boards" / name).mkdir(parents=True)
        return str(self.folder / "boards" / name / "board.jsonl")

    async def board(self, shape, events, store="file"):
        """A new board with that history, and a budget that is out of the way."""
        location = self.blank(store)
        if store == "file":
            shutil.copyfile(self.pristine(shape, events), location)
            os.sync()
        async with open_board(location, identity="tower") as board:
            if store != "file":
                async with open_board(self.pristine(shape, events), read_only=True) as source:
                    await source.copy_to(location)
            await board.configure(max_open_tasks=RAISED_BUDGET, max_open_findings=RAISED_BUDGET)
        return location

    def tidy(self):
        shutil.rmtree(self.folder / "boards", ignore_errors=True)
