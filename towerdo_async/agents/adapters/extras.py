"""Says which extra to install when a framework is missing."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f'this adapter needs the "{extra}" extra ({error}); in a checkout of towerdo-async, '
            f'run: pip install ".[{extra}]"',
            name=error.name,
        ) from error
