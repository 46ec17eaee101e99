"""`python -m tests.stress --kills 1000 --stops 30`"""

import argparse
import asyncio
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks.server import Server
from tests.stress.campaign import Plan, run

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m tests.stress")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--stops", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--compact-every", type=float, default=2.0, metavar="SECONDS")
    parser.add_argument("--sabotage", choices=["lease", "tail"])
    parser.add_argument("--postgres", action="store_true", help="start a server, and use that")
    options = vars(parser.parse_args())
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        server = options.pop("postgres") and stack.enter_context(Server(durable=True))
        location = server.url() if server else str(folder / "board.jsonl")
        figures, broken = asyncio.run(run(Plan(folder, location, **options)))
    for name, value in (figures | {"broken promises": len(broken)}).items():
        print(f"{name}: {value:,}")
    sys.exit("\n".join(broken[:20]) or 0)
