"""How a command fails: a line or two on stderr, inert and with no password in it."""

import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import click

from ..core.errors import BoardError, BudgetFull, NotOwner
from .output import Styled, echo_lines

_PASSWORD = r"(://[^\s:/@]*:)\S*(?=[@…])|([?&]\w*password=)[^\s&'\")]*"


class Failure(click.ClickException):
    def __init__(self, lines: list[str], exit_code: int = 1) -> None:
        # A URL given in the wrong place comes back in the complaint about it.
        self.lines = [re.sub(_PASSWORD, r"\1\2***", line) for line in lines]
        super().__init__("\n".join(self.lines))
        self.exit_code = exit_code  # type: ignore[misc]

    def show(self, file: IO[Any] | None = None) -> None:
        first, *rest = self.lines
        echo_lines([[Styled("Error: ", "red"), first], *([line] for line in rest)], err=True)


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
        raise Failure(_for_the_command_line(error)) from None
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
    except BrokenPipeError:
        _discard_output()  # whoever reads us has had enough
        raise SystemExit(0) from None
    except OSError as error:
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        raise Failure([str(error)]) from None


def _discard_output() -> None:
    """Or Python would complain when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _for_the_command_line(error: BoardError) -> list[str]:
    """The library words a remedy for Python. This gives the same one as a command."""
    text = str(error)  # matched at its end, since the middle may quote a user's own words
    if isinstance(error, BudgetFull) and (call := re.search(r" with configure\((\w+)=…\)$", text)):
        command = f"towerdo config {call[1].replace('_', '-')} NUMBER --as tower"
        return [text.removesuffix(call[0]), f"To raise it: {command}"]
    if isinstance(error, NotOwner) and '"tower"' in text:
        cause = text.removesuffix('; act as "tower" to do it')
        return [cause, "To do it as the supervisor, add --as tower."]
    if text.endswith("dependsOn in the same write"):
        return [text, f"To do that first: towerdo edit {error.key} --remove-depends-on KEY"]
    if text.endswith("drop_skipped (dropSkipped)"):
        return [text, "To drop them, add --drop-skipped; the archive keeps them."]
    return [re.sub("from the dashboard$", "from `towerdo finding list`", text)]
