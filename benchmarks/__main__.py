"""Prints the tables of benchmarks/README.md."""

import argparse
import asyncio
import sys
import tempfile
from contextlib import ExitStack

from benchmarks import (
    briefings,
    cold,
    compaction,
    history,
    plans,
    processes,
    soak,
    warm,
    watch,
    writes,
)
from benchmarks.measure import Bench
from benchmarks.server import Server, programs

SUITES = {
    "cold": ("Cold", cold.run),
    "warm": ("Warm", warm.run),
    "plans": ("Large plans", plans.run),
    "briefings": ("What a model is told", briefings.run),
    "history": ("Reports, graphs and history", history.run),
    "writes": ("Writes", writes.run),
    "compaction": ("Compaction", compaction.run),
    "watch": ("Watching", watch.run),
    "processes": ("Commands and hooks", processes.run),
    "agents": ("MCP and a model's context", processes.run_agents),
    "postgres": ("PostgreSQL", writes.run_postgres),
    "soak": ("Leaks", soak.run),
}


async def report(bench, names):
    """Print each suite's table, and return the rows that are past their guards, by suite."""
    failed = {}
    for name in names:
        title, run = SUITES[name]
        if name == "postgres" and not bench.server:
            print(f"\n### {title}\n\nSkipped: PostgreSQL is not installed.")
            continue
        print(f"\n### {title}\n\n| Work | Ours | Beside | Ratio | Target |\n|---|---|---|---|---|")
        async for row in run(bench):
            print(row, flush=True)
            if not row.meets(row.guard):
                failed.setdefault(name, []).append(row)
        bench.tidy()
    return failed


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument(
        "--guard",
        action="store_true",
        help="use small sizes, and exit 1 if a ratio is far worse than documented in two runs",
    )
    options = parser.parse_args()
    if unknown := set(options.suites) - SUITES.keys():
        parser.error(f"there is no suite {unknown.pop()}; use {', '.join(SUITES)}")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="towerdo-benchmarks-"))
        server = programs() and stack.enter_context(Server(durable=True))
        bench = Bench(folder, server, options.guard)
        failed = asyncio.run(report(bench, options.suites or SUITES))
        if options.guard and failed:  # a busy host can spoil one run, but slow code fails both
            print(f"\nPast a guard, and so run once more: {', '.join(failed)}")
            failed = asyncio.run(report(bench, failed))
    if options.guard and failed:
        rows = [row for rows in failed.values() for row in rows]
        sys.exit("\n".join(f"Past its guard of {row.guard:g}: {row}" for row in rows))


if __name__ == "__main__":
    main()
