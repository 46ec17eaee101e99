"""Times in the past: the options that name one, and how one is printed."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

import click

from ..core import limits
from ..core.text import quote
from .times import parse_duration

EXAMPLES = 'an age such as 8h, a time such as 22:00, or a date such as "2026-03-01 14:30"'


def parse_past(text: str) -> datetime | timedelta:
    """How long ago, the last time that the clock read so, or a date: local unless it has a zone."""
    with suppress(ValueError):
        return parse_duration(text.lower().removesuffix("ago"))
    with suppress(ValueError):
        now, clock = datetime.now(), datetime.strptime(text.strip(), "%H:%M").time()
        today = datetime.combine(now, clock)
        return (today if today <= now else today - timedelta(days=1)).astimezone()
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.strip().upper()).astimezone()
    raise ValueError(f"{quote(text)} is not a time; give {EXAMPLES}")


def local_time(milliseconds: float) -> str:
    return _local_second(milliseconds // limits.SECOND)


@lru_cache(maxsize=1)
def _local_second(seconds: float) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))
    except (OverflowError, OSError, ValueError):
        return f"{seconds:g} s after 1970"  # any finite number folds as a time


since_option = click.option(
    "--since",
    type=parse_past,
    metavar="WHEN",
    help=f"From this time on: {EXAMPLES}.",
)
until_option = click.option("--until", type=parse_past, metavar="WHEN", help="Before this time.")
