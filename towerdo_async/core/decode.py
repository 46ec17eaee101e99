"""Lines to events, a chunk at a time. Only a line that needs it takes the slow road."""

from collections.abc import Callable, Sequence
from typing import cast

import msgspec

from . import limits
from .events import Event, NonEvent, TaskEvent
from .fields import are_clean
from .lenient import read_line
from .records import Task

# Line by line, because `decode_lines` also accepts two values on a line and one across two.
_decode: Callable[[bytes], Event] = msgspec.json.Decoder(Event).decode
_SMALLEST_RUN = 4


def decode(lines: Sequence[bytes]) -> list[Event | NonEvent]:
    """One result for each line, in order."""
    if max(map(len, lines), default=0) > limits.LINE_BYTES:
        return [
            read_line(line) if len(line) > limits.LINE_BYTES else decode([line])[0]
            for line in lines
        ]
    results: list[Event | NonEvent] = []
    remaining = iter(lines)
    while len(results) < len(lines):
        try:
            results.extend(map(_decode, remaining))
        except (ValueError, RecursionError):
            results.append(read_line(lines[len(results)]))
    return _normalised(results, lines)


def _normalised(results: list[Event | NonEvent], lines: Sequence[bytes]) -> list[Event | NonEvent]:
    """`results`, with each task that is not as we would write it found by halving and reread."""
    tasks = [e.task for e in results if type(e) is TaskEvent and e.op == "upsert"]
    if not tasks or (all(tasks) and are_clean(cast(list[Task], tasks))):
        return results
    if len(tasks) <= _SMALLEST_RUN:
        pairs = zip(results, lines, strict=True)
        return [read_line(line) if type(e) is TaskEvent else e for e, line in pairs]
    half = len(results) // 2
    return _normalised(results[:half], lines[:half]) + _normalised(results[half:], lines[half:])
