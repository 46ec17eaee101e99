"""The options of `add` and `edit`. Each field in `FIELDS` has one, chosen by its kind."""

from collections.abc import Callable
from typing import Any, BinaryIO

import click
import msgspec

from ..core import limits
from ..core.fields import FIELDS, Field
from ..core.records import STATUSES
from ..core.spelling import CANCELLED, priority_meant, status_meant
from ..core.text import quote
from .parameters import (
    all_keys,
    authors,
    read_text,
    split_commas,
    task_key,
    text_or_stdin,
    value_options,
)
from .shared_options import Callback
from .times import EXAMPLES, parse_time

LISTS = [field.name for field in FIELDS.values() if field.kind == "list"]


def _priority(text: str) -> int:
    meant = priority_meant(text)
    if isinstance(meant, str) or not 0 <= meant <= limits.LOWEST_PRIORITY:
        remedy = f"use 0 (first) to {limits.LOWEST_PRIORITY}, or a word such as high"
        raise ValueError(f"{quote(text)} is not a priority; {remedy}")
    return meant


class _Status(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        meant = status_meant(str(choice))
        if meant == CANCELLED:
            self.fail('that is not a status; use `towerdo cancel KEY "REASON"`', ctx=ctx)
        return meant


def _time(text: str) -> object:
    return text.strip() and parse_time(text)


def _keys(
    ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    return tuple(map(task_key, split_commas(ctx, parameter, values)))


_BY_KIND: dict[str, dict[str, Any]] = {
    "text": {},
    "key": {"metavar": "KEY", "type": task_key, "shell_complete": all_keys},
    "identity": {"metavar": "IDENTITY", "shell_complete": authors},
    "status": {"type": _Status(STATUSES)},
    "priority": {"metavar": "N", "type": _priority},
    "flag": {"default": None},
    "time": {"metavar": "TIME", "type": _time},
    "list": {"metavar": "TEXT", "multiple": True},
}
_BY_NAME: dict[str, dict[str, Any]] = {
    "description": {"callback": text_or_stdin},
    "depends_on": {"metavar": "KEY", "callback": _keys, "shell_complete": all_keys},
    "labels": {"metavar": "NAME", "callback": split_commas},
    "scope": {"metavar": "GLOB"},
    "changed_files": {"metavar": "FILE"},
}
_OPTION_NAMES = {"labels": "label", "changed_files": "changed"}
_LETTERS = {"description": "-d", "priority": "-p", "owner": "-o", "status": "-s", "labels": "-l"}
_MORE_HELP = {
    "description": '; "-" reads stdin',
    "input": '; "-" reads stdin',
    "priority": f", or a word such as high. A new task has {limits.DEFAULT_PRIORITY}",
    "not_before": f", such as {EXAMPLES}",
}


def option_name(field: str) -> str:
    return _OPTION_NAMES.get(field, field.replace("_", "-"))


def field_options(*, editing: bool) -> Callable[[Callback], Callback]:
    """`add` takes its subject as an argument. `edit` can also add to a list and remove from it."""
    options = []
    for field in FIELDS.values():
        name = option_name(field.name)
        flag = f"--{name}/--no-{name}" if field.kind == "flag" and editing else f"--{name}"
        help = f"{field.help}{_MORE_HELP.get(field.name, '')}."
        if field.kind == "json":
            options.append(value_options(flag, read=_json_text, metavar="JSON", help=help))
        elif editing or field.name != "subject":
            letter = [_LETTERS[field.name]] if field.name in _LETTERS else []
            options.append(_option(field, *letter, flag, field.name, help=help))
    for listed in LISTS if editing else ():
        for verb in ("add", "remove"):
            flag = f"--{verb}-{option_name(listed)}"
            help = f"{verb.title()} one, and keep the rest."
            options.append(_option(FIELDS[listed], flag, f"{verb}_{listed}", help=help))

    def decorate(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


def _option(field: Field, *names: str, help: str) -> Any:
    settings = _BY_KIND[field.kind] | _BY_NAME.get(field.name, {})
    return click.option(*names, help=help, is_flag=field.kind == "flag" or None, **settings)


def given_fields(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were used. An empty string in a list is how one asks for no entries."""
    given: dict[str, Any] = {
        name: list(filter(None, value)) if isinstance(value, tuple) else value
        for name, value in options.items()
        if value not in (None, ())
    }
    for name, text in given.items():
        if name in FIELDS and FIELDS[name].kind == "json":
            given[name] = _json(f"--{option_name(name)}", text) if text else None
    return given


def _json_text(stream: BinaryIO) -> str:
    # More than a value may hold, since indentation is not stored.
    if not (text := read_text(stream, 8 * limits.VALUE_BYTES)).strip():
        raise click.BadParameter('it is empty; give JSON, or "" to clear the field')
    return text


def _json(option: str, text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except RecursionError:
        raise click.UsageError(f"{option} is nested too deeply; flatten it") from None
    except ValueError as error:
        remedy = """give a value such as '{"page": 3}', or '"text"' with both kinds of quotes"""
        raise click.UsageError(f"{option} is not JSON ({error}); {remedy}") from None
