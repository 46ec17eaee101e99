"""How a command fails: a line or two on stderr, inert and with no password in it."""

import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import click

from ..core.errors import BoardError

_PASSWORD = r"(://[^\s:/@]*:)\S*(?=[@…])|([?&]\w*password=)[^\s&'\")]*"


def without_password(text: str) -> str:
    """A URL given in the wrong place comes back in the complaint about it."""
    return re.sub(_PASSWORD, r"\1\2***", text)


class Failure(click.ClickException):
    def __init__(self, lines: list[str], exit_code: int = 1) -> None:
        self.lines = list(map(without_password, lines))
        super().__init__("\n".join(self.lines))
        self.exit_code = exit_code  # type: ignore[misc]

    def show(self, file: IO[Any] | None = None) -> None:
        from ..text.styled import Styled
        from .output import echo_lines

        first, *rest = self.lines
        echo_lines([[Styled("Error: ", "red"), first], *([line] for line in rest)], err=True)


def worded(error: BoardError) -> Failure:
    """`error` in the terms of the command that is running."""
    from .remedies import refusal_lines

    context = click.get_current_context(silent=True)
    command = context.command if context else None
    if context and context.invoked_subcommand and isinstance(command, click.Group):
        command = command.get_command(context, context.invoked_subcommand)  # it has already ended
    return Failure(refusal_lines(error, command))


@contextmanager
def as_failures(usage_status: int = 2) -> Iterator[None]:
    try:
        yield
    except (Failure, click.exceptions.NoArgsIsHelpError):
        raise
    except click.UsageError as error:
        more = [f"See `{error.ctx.command_path} --help`."] if error.ctx else []
        if isinstance(error, click.NoSuchOption) and not error.possibilities:
            more = [f'Put "--" before text that begins with "-". {"".join(more)}']
        raise Failure([" ".join(error.format_message().split()), *more], usage_status) from None
    except click.ClickException as error:
        raise Failure(error.format_message().split("\n"), error.exit_code) from None
    except BoardError as error:
        raise worded(error) from None
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    except BrokenPipeError:
        discard_output()  # the reader has left, as `head` does
        raise SystemExit(0) from None
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            discard_output()
        raise Failure([str(error)]) from None


def discard_output() -> None:
    """For a broken stdout, which Python would complain of when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
