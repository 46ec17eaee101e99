"""The board's own JSON and JSON Lines, and any plain list of tasks that is like them."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...core.fields import wire_name
from ...core.records import Task
from ...core.rules.imports import IN_REVIEW
from ...core.spelling import CANCELLED
from ...text.words import brief
from ...views.tasks import ListedTask
from ..jsontext import Record, json_text
from ..names import FIELD_NAMES
from ..plan import Plan, Wording, unreadable
from ..records import add_record

# The board works these out for itself.
_DERIVED = {
    wire_name(name)
    for name in (*Task.__struct_fields__, *ListedTask.__struct_fields__)
    if name not in FIELD_NAMES
}


def read(records: list[Record], plan: Plan) -> None:
    plan.states_all_links = False
    for line, record in records:
        if record.get("kind") in ("task", "message", "finding", "compact") and "at" in record:
            raise unreadable("this is a board's log and not a plan", "use `towerdo copy`", line)
        if "key" in record and "updatedAt" in record:  # as a board prints it, in `list --json`
            state = record.get("state") or record.get("stage")
            record = {name: value for name, value in record.items() if name not in _DERIVED}
            record |= {"status": state} if state in (CANCELLED, IN_REVIEW) else {}
        item = add_record(plan, line, record, wording=Wording.FIELD, is_exact=True)
        if len(records) == 1 and record and not (item.id or item.fields):
            cause = f"this is neither a task nor a list of them: it has only {brief(list(record))}"
            raise unreadable(cause, 'give a task a "subject", and call their list "tasks"', line)


def write(rows: Iterable[Mapping[str, Any]]) -> str:
    lines = ",\n".join(f"  {_json(row)}" for row in rows)
    return f"[\n{lines}\n]\n" if lines else "[]\n"


def write_lines(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(f"{_json(row)}\n" for row in rows)


def _json(row: Mapping[str, Any]) -> str:
    return json_text({wire_name(name): value for name, value in row.items()})
