"""`towerdo demo`: a short run of a plan, by the real commands and a scripted agent."""

import os
import shlex
import shutil
import site
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
import click

from ..agents.hosts import HOSTS
from ..board import Board, open_board
from ..text.styled import Styled
from .event_loop import run
from .output import echo, json_bytes

PLAN: list[dict[str, object]] = [
    {"key": "price", "subject": "Add up the basket"},
    {"key": "tax", "subject": "Add tax", "depends_on": ["price"]},
    {"key": "receipt", "subject": "Print a receipt", "depends_on": ["price"]},
    {"key": "release", "subject": "Release 1.0", "depends_on": ["tax"], "approver": "tower"},
]
_PYTHON = shlex.quote(sys.executable)
_AGENT = shlex.quote(str(Path(__file__).with_name("demo_worker.py")))
PROJECT = {
    "agent.sh": f"exec {_PYTHON} -I {_AGENT}\n",
    "test.sh": f"[ ! -f test_tax.py ] || {_PYTHON} -B test_tax.py\n",
}


@click.command()
@click.option("--workers", type=click.IntRange(1, 16), default=3, help="How many. Default: 3.")
@click.option("--board", "location", metavar="PATH|URL", help="Keep the result in this new board.")
@click.option(
    "--as", "identity", default="planner", metavar="IDENTITY", help="Who writes the plan."
)
@click.option("--json", "as_json", is_flag=True, help="Print each event of the board as JSON.")
def demo(workers: int, location: str | None, identity: str, as_json: bool) -> None:
    """Watch scripted agents work a small plan, in a temporary repository and with no model.

    A check fails and is mended, an agent asks a question, a task waits for approval, and the
    report sums it up.

    \b
    Example:
      towerdo demo
    """
    if sys.platform == "win32":
        raise click.ClickException("the demo needs a POSIX system; run it under WSL")
    if not shutil.which("git"):
        raise click.ClickException("the demo needs git; install it, and run this again")
    with TemporaryDirectory(prefix="towerdo-demo-") as folder:
        run(_play(Path(folder), location, identity, workers, as_json))


async def _play(home: Path, location: str | None, planner: str, workers: int, quiet: bool) -> None:
    location = location or str(home / "board.jsonl")
    async with open_board(location, identity=planner) as board:
        if (await board.view()).tasks:
            raise click.ClickException(f"{board.location} has tasks; give the demo a new board")
        # A URL is passed whole, since `board.location` has no password.
        shell = _Shell(home, location if "://" in location else board.location, quiet)
        if not quiet:
            echo(Styled("# Four tasks and a scripted agent, in a temporary repository.", "dim"))
            await _story(board, shell, workers)
            return
        async with board.watch() as updates:
            await _story(board, shell, workers)
            last = (await board.view()).revision
            async for update in updates:
                click.echo(b"".join(json_bytes(event) + b"\n" for event in update.events), nl=False)
                if update.view.revision >= last:
                    break


async def _story(board: Board, shell: "_Shell", workers: int) -> None:
    await shell.make_project()
    await board.apply(PLAN)
    work = f"run --worktree -j {workers} --verify 'sh test.sh' -- sh agent.sh"
    await shell.towerdo(work, status=1)  # it ends with what it needs from a person
    await shell.towerdo("answer receipt Euros")
    await shell.towerdo("approve release")
    await shell.towerdo(work)
    await shell.towerdo("report")


class _Shell:
    """Runs commands with a home of their own, so that nothing of the user's is read or written."""

    def __init__(self, home: Path, location: str, quiet: bool) -> None:
        self._project, self._quiet = home / "shop", quiet
        foreign = ("GIT_", "TOWERDO_", "XDG_", *(host.marker for host in HOSTS.values()))
        self._environment = {
            "PGPASSFILE": os.path.expanduser("~/.pgpass"),
            **{name: value for name, value in os.environ.items() if not name.startswith(foreign)},
            "HOME": str(home),
            "PYTHONUSERBASE": site.getuserbase(),  # which would otherwise move with HOME
            "GIT_CONFIG_NOSYSTEM": "1",
            "TOWERDO_BOARD": location,
        }

    async def make_project(self) -> None:
        self._project.mkdir()
        for name, text in PROJECT.items():
            (self._project / name).write_text(text)
        git = ["git", "-c", "user.name=towerdo", "-c", "user.email=towerdo@localhost"]
        for step in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "Start"]):
            await self._run([*git, *step], 0)

    async def towerdo(self, line: str, *, status: int = 0) -> None:
        if not self._quiet:
            echo(Styled(f"$ towerdo {line}", "bold"))
        await self._run([sys.executable, "-P", "-m", "towerdo_async", *shlex.split(line)], status)

    async def _run(self, arguments: list[str], status: int) -> None:
        # With a terminal as its input, a command is a person's, and so may answer and approve.
        keyboard, terminal = os.openpty()
        process = await anyio.open_process(
            arguments,
            cwd=self._project,
            env=self._environment,
            stdin=terminal,
            stdout=subprocess.DEVNULL if self._quiet else None,
            stderr=None,
            start_new_session=True,
        )
        try:
            if await process.wait() != status:
                raise click.ClickException("a step of the demo failed; its error is above")
        finally:
            with anyio.CancelScope(shield=True):
                if process.returncode is None:
                    process.terminate()
                await process.wait()
            os.close(terminal)
            os.close(keyboard)
