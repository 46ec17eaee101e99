"""From what a caller sent for one task to the row that it asks for."""

from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any, TypedDict

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import asdict, replace

from .. import fields, limits
from ..errors import InvalidInput
from ..records import Status, Task
from ..text import quote


class TaskPatch(Struct, frozen=True, rename="camel"):
    """A row for `apply` or `replace`. A field left out is kept; None, "" or [] clears it."""

    key: str
    subject: str | UnsetType = UNSET
    status: Status | UnsetType = UNSET
    description: str | UnsetType | None = UNSET
    owner: str | UnsetType | None = UNSET
    depends_on: Collection[str] | UnsetType = UNSET
    scope: Collection[str] | UnsetType = UNSET
    changed_files: Collection[str] | UnsetType = UNSET
    blocked_by: Collection[str] | UnsetType = UNSET
    priority: int | UnsetType = UNSET
    labels: Collection[str] | UnsetType = UNSET


class TaskFields(TypedDict, total=False):
    """The optional keyword arguments of `add` and `update`."""

    status: Status
    description: str | None
    owner: str | None
    depends_on: Collection[str]
    scope: Collection[str]
    changed_files: Collection[str]
    blocked_by: Collection[str]
    priority: int
    labels: Collection[str]


TaskInput = TaskPatch | Task | Mapping[str, Any]

_WIRE_NAMES = dict(zip(Task.__struct_encode_fields__, Task.__struct_fields__, strict=True))
_NAMES = {name: name for name in Task.__struct_fields__} | _WIRE_NAMES
_BLANK = Task(key="", subject="", status="pending", depends_on=(), blocked_by=(), updated_at=0)


def task_list(tasks: Iterable[TaskInput]) -> list[TaskInput]:
    """`tasks` as a list. Text or one mapping is refused: an empty one would empty the board."""
    if isinstance(tasks, str | bytes | Mapping) or not isinstance(tasks, Iterable):
        raise InvalidInput(f"tasks must be a list of tasks, not {quote(tasks)}; put them in a list")
    return list(tasks)


class Patch:
    """A request for one task, with its key and the types of its fields checked."""

    def __init__(self, row: TaskInput) -> None:
        if isinstance(row, TaskPatch | Task):
            row = asdict(row)
        elif not isinstance(row, Mapping):
            raise InvalidInput(f"a task must be a mapping with a key, not {quote(row)}")
        self.key = fields.KEY.clean(row.get("key"))
        try:
            self.given = _typed(row)
        except InvalidInput as error:
            raise self._named(error) from None

    def onto(self, old: Task | None) -> Task:
        """The row that results, still with the old `updated_at`."""
        try:
            if old is None:
                for name in ("subject", "status"):
                    if name not in self.given:
                        raise InvalidInput(f"a new task needs a {name}; give one")
            values = fields.clean_fields(self.given)
            if values.get("status", "completed") != "completed":
                values.setdefault("changed_files", ())  # reopening voids the receipt
            task = replace(old or _BLANK, key=self.key, **values)
            fields.check_coherent(task)
        except InvalidInput as error:
            keep = old is not None and str(error).endswith(("shorten it", "drop some"))
            hint = ", or leave it out to keep what is stored" if keep else ""
            raise self._named(error, hint) from None
        return task

    def _named(self, error: InvalidInput, hint: str = "") -> InvalidInput:
        return InvalidInput(f'task "{self.key}": {error}{hint}', key=self.key)


def _typed(row: Mapping[str, Any]) -> dict[str, Any]:
    given = {}
    for spelling, value in row.items():
        name = _NAMES.get(spelling)
        if name is None:
            known = ", ".join(TaskPatch.__struct_encode_fields__)
            raise InvalidInput(f"{quote(spelling)} is not a field; the fields are {known}")
        if value is UNSET or name in ("key", "updated_at"):
            continue
        if name in given:
            raise InvalidInput(f"{name} is given in two spellings; keep one")
        if name in fields.LISTS:
            value = strings(spelling, () if value is None else value)
        elif name in ("description", "owner") and not isinstance(value, str | None):
            raise InvalidInput(f"{name} must be text, not {type(value).__name__}")
        given[name] = value
    return given


def strings(name: str, values: object, limit: int = limits.RAW_LIST_ENTRIES) -> list[str]:
    """`values` as a list of text. A bare string is refused: it would be read letter by letter."""
    if not isinstance(values, list | tuple | Set):
        raise InvalidInput(f"{name} must be a list of text, not {quote(values)}; put it in a list")
    if len(values) > limit:
        raise InvalidInput(f"{name} has over {limit:,} entries; drop some")
    for value in values:
        if not isinstance(value, str):
            raise InvalidInput(f"{name} must be a list of text, and it holds {quote(value)}")
    return sorted(values) if isinstance(values, Set) else list(values)
