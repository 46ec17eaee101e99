"""Draws docs/growth.svg: cost against board size. It needs matplotlib."""

import asyncio
import tempfile
from functools import partial
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from benchmarks.baselines import refold
from benchmarks.cold import cold_view
from benchmarks.measure import Bench, label, medians
from benchmarks.warm import touch
from towerdo_async import open_board

SIZES = 1_000, 10_000, 100_000, 1_000_000
TICKS = {1e-5: "10 µs", 1e-4: "100 µs", 1e-3: "1 ms", 1e-2: "10 ms", 0.1: "100 ms", 1: "1 s"}


async def costs(bench, events):
    log, location = bench.pristine("team", events), await bench.board("team", events)
    async with open_board(location) as board:
        await board.add("probe", "Probe")
        works = [partial(touch, board), board.status, board.view]
        warm = await medians(works, 7, burst=30, before=lambda _: touch(board))
    works = [partial(refold, log), partial(cold_view, log), partial(cold_view, location)]
    cold = await medians(works, 5)
    names = ["refold with json.loads", "cold fold", "open from a checkpoint"]
    names += ["warm write", "warm dashboard", "warm view"]
    return dict(zip(names, cold + warm, strict=True))


def main():
    with tempfile.TemporaryDirectory(prefix="towerdo-benchmarks-") as folder:
        bench = Bench(folder, server=None, quick=False)
        points = [asyncio.run(costs(bench, events)) for events in SIZES]
    figure = Figure(figsize=(8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in points[0]:
        axes.loglog(SIZES, [point[name] for point in points], marker="o", label=name)
    axes.set_xticks(SIZES, map(label, SIZES))
    axes.set_yticks([*TICKS, 10], [*TICKS.values(), "10 s"])
    axes.set(xlabel="Events in the log", ylabel="Median time")
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "growth"}):
        blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(Path(__file__).parents[1] / "docs/growth.svg", metadata=blank)


if __name__ == "__main__":
    main()
