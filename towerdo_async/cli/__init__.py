"""The `towerdo` command."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress


def main() -> None:
    # Start-up and a fold make many objects and no garbage. A command that lasts turns it back on.
    gc.disable()
    status: list[int] = []
    atexit.register(_exit_at_once, status)  # first, so that it runs last
    try:
        _dispatch()
    except SystemExit as end:
        if isinstance(end.code, int):
            status.append(end.code)
        raise


def _exit_at_once(status: list[int]) -> None:
    """Skips the interpreter's slow freeing of every module and every row."""
    if status:
        with suppress(OSError, ValueError):  # the interpreter's own exit then reports it
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status[0])


def _dispatch() -> None:
    from .app import app
    from .errors import Failure

    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # it was closed, as by `>&-`
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every locale can spell a board
    try:
        app(prog_name="towerdo")
    except Exception as error:
        if os.environ.get("TOWERDO_DEBUG"):
            raise
        remedy = "This is a fault in towerdo; set TOWERDO_DEBUG=1 to see where."
        Failure([repr(error), remedy]).show()
        sys.exit(1)
