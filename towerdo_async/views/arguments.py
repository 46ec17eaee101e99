"""Checks of the arguments that queries share."""

from collections.abc import Collection
from datetime import datetime, timedelta
from math import isfinite

from ..core import limits
from ..core.errors import InvalidInput
from ..core.patches import Moment
from ..core.text import quote, strings


def one_or_many(name: str, given: str | Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else strings(name, given)


def checked_limit(limit: int | None, name: str = "limit") -> int | None:
    if limit is not None and (type(limit) is not int or not 0 <= limit < 2**63):
        raise InvalidInput(f"is {quote(limit)}", "use a whole number, or None for all", field=name)
    return limit


def past_moment(name: str, moment: Moment | None, now: float) -> float | None:
    """In epoch milliseconds. A `timedelta` is how long ago."""
    if isinstance(moment, timedelta):
        return now - abs(moment.total_seconds()) * limits.SECOND
    if isinstance(moment, datetime) and moment.utcoffset() is not None:
        return moment.timestamp() * limits.SECOND
    if moment is None or (isinstance(moment, int | float) and isfinite(moment)):
        return moment
    raise InvalidInput(
        "has no time zone" if isinstance(moment, datetime) else f"is {quote(moment)}",
        "give an aware datetime, a timedelta for how long ago, or epoch milliseconds",
        field=name,
    )
