"""Durations and moments as people type them. A moment without a zone is in local time."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

from ..core import limits
from ..core.text import quote

EXAMPLES = '2h, 18:00, "tomorrow 9am", friday or "2030-01-31 09:00"'

_UNITS = {"w": 7 * limits.DAY, "d": limits.DAY, "h": limits.HOUR, "m": limits.MINUTE}
_UNITS |= {"s": limits.SECOND, "ms": 1}
_UNIT = r"(ms|weeks?|days?|hours?|hrs?|minutes?|mins?|seconds?|secs?|[wdhms])"
_AMOUNT = rf"(\d{{1,7}}(?:\.\d+)?)\s*{_UNIT}\s*"

_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_DAY = r"today|tomorrow|\d{4}-\d\d-\d\d|" + "|".join(f"{day}|{day[:3]}" for day in _WEEKDAYS)
_CLOCK = r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>am|pm)?"
_NAMED_TIMES = {"noon": "12:00", "midnight": "00:00"}


def parse_duration(text: str) -> timedelta:
    """Read "90s", "1h30m" or "2 days". It serves as a click `type=`."""
    spelled = text.strip().lower()
    if not re.fullmatch(f"(?:{_AMOUNT}){{1,6}}", spelled):
        raise ValueError(
            f"{quote(text)} is not a duration; give a number and a unit, such as 90s, 15m, 6h or 7d"
        )
    amounts = re.findall(_AMOUNT, spelled)
    sizes = (float(number) * (_UNITS.get(unit) or _UNITS[unit[0]]) for number, unit in amounts)
    return timedelta(milliseconds=sum(sizes))


def exact_duration(milliseconds: int) -> str:
    """The form that `parse_duration` reads back unchanged."""
    unit = next(unit for unit, size in _UNITS.items() if milliseconds % size == 0)
    return f"{milliseconds // _UNITS[unit]}{unit}"


def parse_time(text: str, now: datetime | None = None) -> datetime | timedelta | int:
    """A delay, a local or zoned moment, or epoch milliseconds. It serves as a click `type=`.

    A delay stays one, so that the board's own clock decides when it ends.
    """
    spelled = " ".join(text.lower().split())
    if spelled == "now":
        return timedelta()
    if re.fullmatch("[0-9]{10}|[0-9]{13}", spelled):  # as `date +%s` prints it, or --json
        return int(spelled) * (limits.SECOND if len(spelled) == 10 else 1)
    with suppress(ValueError):
        return parse_duration(spelled.removeprefix("in ").removeprefix("+"))
    with suppress(ValueError, OverflowError, OSError):
        moment = _day_and_clock(spelled, now or datetime.now())
        return (moment or datetime.fromisoformat(spelled.upper().replace(" UTC", "Z"))).astimezone()
    raise ValueError(f"{quote(text)} is not a time; give one such as {EXAMPLES}")


def _day_and_clock(spelled: str, now: datetime) -> datetime | None:
    """A time of day or a weekday by itself means the next one."""
    for name, clock in _NAMED_TIMES.items():
        spelled = spelled.replace(name, clock)
    found = re.fullmatch(f"(?:(?P<day>{_DAY})(?: |$))?(?:(?:at )?{_CLOCK})?", spelled)
    found = found or re.fullmatch(f"(?:at )?{_CLOCK} (?P<day>{_DAY})", spelled)
    if not spelled or not found:
        return None
    day, repeats_after = _day(found["day"], now.date())
    moment = datetime.combine(day, _clock(found) if found["hour"] else time())
    return moment if moment > now else moment + timedelta(repeats_after)


def _day(name: str | None, today: date) -> tuple[date, int]:
    """The day, and after how many days that name means another."""
    if name is None:
        return today, 1
    if name == "today":
        return today, 0
    if name == "tomorrow":
        return today + timedelta(days=1), 0
    for number, weekday in enumerate(_WEEKDAYS):
        if weekday.startswith(name):
            return today + timedelta((number - today.weekday()) % 7), 7
    return date.fromisoformat(name), 0


def _clock(found: re.Match[str]) -> time:
    hour, half = int(found["hour"]), found["half"]
    if not (1 <= hour <= 12 if half else found["minute"]):
        raise ValueError("a bare number could be an hour of either half of the day, or a delay")
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    return time(hour, int(found["minute"] or 0))
