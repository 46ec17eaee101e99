"""Three ways to run `towerdo`: in this process, as a real one, and on a terminal.

Each takes the command's arguments, and `board=` in place of `--board`.
"""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import sys
import termios
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from click.testing import CliRunner

from towerdo_async.cli.app import app

COMMAND = [sys.executable, "-m", "towerdo_async"]
# Text that would clear the screen, set the title, reorder a line or style itself, if let through.
HOSTILE = "\x1b[2J\x1b]0;x\x07\x9b31m\u202e[bold red]x[/] [/oops]"
_COLOUR = r"\x1b\[\d+m"


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def ok(self):
        """Its output, given that it succeeded."""
        assert self.code == 0, self.err or self.out
        return self.out

    @property
    def json(self):
        return json.loads(self.ok)

    @property
    def refusal(self):
        """Its error, given that it failed with status 1 in a line or two."""
        assert self.code == 1, self
        assert 1 <= len(self.err.splitlines()) <= 2, self.err
        return self.err


def towerdo(*arguments, board=None, input=None, env=None):
    """Run it in this process, which is quick. It may be called from an async test."""

    def invoke():
        return CliRunner().invoke(
            app,
            list(map(str, arguments)),
            input=input,
            env=_settings(board, env),
            prog_name="towerdo",
            catch_exceptions=False,
        )

    with ThreadPoolExecutor(1) as thread:  # a command runs an event loop of its own
        result = thread.submit(invoke).result()
    return Ran(result.exit_code, result.stdout, result.stderr)


def start(*arguments, board=None, env=None, program=COMMAND, **options):
    """A real process, with text pipes unless `options` say otherwise."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | {"encoding": "utf-8"}
    environment = os.environ | _settings(board, env)
    return subprocess.Popen([*program, *map(str, arguments)], env=environment, **pipes | options)


def finish(process, input=None):
    out, err = process.communicate(input, timeout=60)
    return Ran(process.returncode, out, err)


def as_process(*arguments, input=None, **options):
    """Run it as a real process, to its end."""
    return finish(start(*arguments, **options), input)


def open_terminal(*arguments, columns=100, env=None, **options):
    """A real process on a terminal, and the descriptor to read its screen from and type into."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, columns, 0, 0))
    env = {"TERM": "xterm-256color", "NO_COLOR": "", "COLUMNS": "", "LINES": "", **(env or {})}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = start(*arguments, env=env, **streams | options)
    os.close(theirs)
    return process, ours


def read_terminal(terminal, until=None):
    """What it shows, up to the text `until` or else to the end."""
    data = b""
    with suppress(OSError):  # how Linux says that the other side has closed
        while (until is None or until.encode() not in data) and (more := os.read(terminal, 65536)):
            data += more
    return data.decode(errors="replace").replace("\r\n", "\n")


def on_terminal(*arguments, **options):
    """Run it on a terminal, to its end. `out` holds both streams, escapes included."""
    process, terminal = open_terminal(*arguments, **options)
    shown = read_terminal(terminal)
    os.close(terminal)
    return Ran(process.wait(60), shown, "")


def uncoloured(text):
    return re.sub(_COLOUR, "", text)


def is_inert(text):
    """Whether `text` holds nothing for a terminal to act on, apart from colour and layout."""
    return not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e]", uncoloured(text))


def _settings(board, env):
    return ({} if board is None else {"TOWERDO_BOARD": str(board)}) | (env or {})
