"""`towerdo hook`. Its status is 0 whatever happens: a host takes 2 to mean "block the prompt"."""

import os
import sys
import threading

import click
import msgspec

from ..agents.hooks import answer, read_payload
from ..agents.hosts import HOSTS
from ..core.text import inert
from .errors import without_password
from .event_loop import run
from .shared_options import board_options

# The user waits for a hook, so an unreachable database or a stalled disk must not hold it up.
DEADLINE_SECONDS = 5.0


class HookCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            _complain(f"{error.format_message()} See `towerdo hook --help`.")
            ctx.exit(0)


@click.command(cls=HookCommand)
@click.argument("host", type=click.Choice(list(HOSTS)), required=False, metavar="[HOST]")
@board_options
def hook(host: str | None, location: str | None, identity: str | None) -> None:
    """Answer a coding agent's hook event, read as JSON from standard input.

    Prints the reminder, new mail, the digest, a scope advisory or a message at a stop, as the
    event calls for, and otherwise nothing. It only reads the board and always exits with 0.
    HOST is claude, codex or gemini, and `towerdo setup` has it run this.

    \b
    Examples:
      echo '{"hook_event_name": "UserPromptSubmit"}' | towerdo hook claude
    """
    deadline = threading.Timer(DEADLINE_SECONDS, _give_up)
    deadline.daemon = True
    deadline.start()
    event = reply = None
    try:
        event = read_payload(sys.stdin.buffer.read())
        reply = run(answer(event, HOSTS.get(host or ""), location, identity))
    except Exception as error:
        complaint = _complain(str(error))
        if event and event.moment == "prompt":  # the user should hear, but not at each tool call
            reply = {"systemMessage": complaint}
    finally:
        deadline.cancel()
    if reply:
        click.echo(msgspec.json.encode(reply))


def _complain(problem: str) -> str:
    complaint = f"towerdo hook: {inert(without_password(problem))}"
    click.echo(complaint, err=True)
    return complaint


def _give_up() -> None:
    _complain(f"gave up after {DEADLINE_SECONDS:g} s; check the board with `towerdo doctor`")
    os._exit(0)
