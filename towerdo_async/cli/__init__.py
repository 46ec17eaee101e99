"""The `towerdo` command."""

import gc
import io
import os
import sys

# Start-up makes many objects and no garbage, so at Python's default it is searched in vain.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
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
    finally:
        gc.freeze()  # spares the exit a search for cycles among everything that was imported
