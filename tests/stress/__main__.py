"""`python -m tests.stress --kills 1000 --stops 30`"""

import argparse
import asyncio
import math
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.server import Server
from tests.stress.actors import SABOTAGES
from tests.stress.campaign import run
from tests.stress.plan import Plan

# Each killed process is replaced by one that folds the whole board, so a board that lasted for
# 1,000 kills would spend most of its time on that.
KILLS_FOR_ONE_BOARD = 250
FAULTS = ("kills", "stops", "jumps", "restores")


def parse_options():
    parser = argparse.ArgumentParser(prog="python -m tests.stress")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--stops", type=int, default=3)
    parser.add_argument("--jumps", type=int, help="of the clock; by default one in 20 kills")
    parser.add_argument(
        "--restores", type=int, help="of an older database; by default one in 200 kills"
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--compact-every", type=float, default=2.0, metavar="SECONDS")
    parser.add_argument("--sabotage", choices=SABOTAGES)
    parser.add_argument("--postgres", action="store_true", help="start a server, and use that")
    options = vars(parser.parse_args())
    on_postgres = options["postgres"]
    if not on_postgres and (options["restores"] or options["sabotage"] == "conflicts"):
        parser.error("--restores and --sabotage conflicts need --postgres")
    defaults = {"jumps": options["kills"] // 20, "restores": on_postgres * options["kills"] // 200}
    return options | {name: count for name, count in defaults.items() if options[name] is None}


def on_a_new_board(*, postgres, **options):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        server = stack.enter_context(Server(durable=True)) if postgres else None
        location = server.url() if server else str(folder / "board.jsonl")
        return asyncio.run(run(Plan(folder, location, **options), server))


def main():
    options, began = parse_options(), time.monotonic()
    boards = max(math.ceil(options["kills"] / KILLS_FOR_ONE_BOARD), 1)
    totals, broken = Counter(), []
    for number in range(boards):
        share = {name: len(range(number, options[name], boards)) for name in FAULTS}
        figures, found = on_a_new_board(**options | share | {"seed": options["seed"] + number})
        for name, value in figures.items():
            is_worst_case = name.startswith("slowest")
            totals[name] = max(totals[name], value) if is_worst_case else totals[name] + value
        broken += found
        print(f"board {number + 1} of {boards}: {len(found)} broken promises", flush=True)
    for name, value in {**totals, "seconds": round(time.monotonic() - began)}.items():
        print(f"{name}: {value:,}")
    sys.exit("\n".join(broken[:20]) or 0)


if __name__ == "__main__":
    main()
