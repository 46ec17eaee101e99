"""Markdown that no other tool wrote. What `write` gives renders as text, and reads back whole."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..jsontext import json_text
from ..markdown.boxes import numbered_lines
from ..markdown.escapes import as_entry, escaped
from ..markdown.outline import Document, read_outline
from ..markdown.tables import Rows, tables_of
from ..plan import Plan
from . import spreadsheet


def read(document: Document, plan: Plan) -> None:
    plan.states_all_links = False
    read_outline(document, plan)
    if not plan.items:
        plan.start_again()
        _read_without_boxes(document, plan)


def _read_without_boxes(document: Document, plan: Plan) -> None:
    """The plan is then a table or a numbered list."""
    tables = list(filter(None, tables_of(document.lines)))
    best = max(tables, key=_task_columns, default=None)
    document.boxes = numbered_lines(document.lines)
    # Beside a list, a table of names and descriptions is more likely a glossary.
    if best and _task_columns(best) > (1 if document.boxes else 0):
        _read_tables([table for table in tables if table[0][1] == best[0][1]], document, plan)
        return
    if tables and not document.boxes:
        raise spreadsheet.no_subject_column()
    plan.assume("With no checkbox, each numbered line is a task. The numbers set no order")
    read_outline(document, plan)


def _task_columns(table: Rows) -> int:
    fields = spreadsheet.fields_named(table[0][1])
    return len(fields - {"description"}) if "subject" in fields else 0


def _read_tables(tables: list[Rows], document: Document, plan: Plan) -> None:
    rows = [row for table in tables for row in table]
    spreadsheet.read_table(rows, plan)
    used = {number for number, _ in rows} | {table[0][0] + 1 for table in tables}
    used |= {heading.number for heading in document.headings}
    plan.skipped += [
        line.number for line in document.lines if line.text and line.number not in used
    ]
    plan.skipped.sort()
    if len(tables) > 1:
        plan.assume("The tables are read as one, and the headings between them mean nothing")


def write(rows: Iterable[Mapping[str, Any]]) -> str:
    return "".join(f"{line}\n" for row in rows for line in _lines(row))


def _lines(row: Mapping[str, Any]) -> Iterator[str]:
    mark = "x" if row["status"] == "completed" else " "
    yield f"- [{mark}] `{row['key']}`: {escaped(row['subject'])}"
    for name, value in row.items():
        in_box = name == "status" and value in ("pending", "completed")
        if name not in ("key", "subject", "description") and not in_box:
            yield f"  - {name.replace('_', ' ')}: {_written(name, value)}".rstrip(" ")
    for line in row["description"].split("\n") if "description" in row else ():
        yield f"  > {escaped(line)}".rstrip(" ")


def _written(name: str, value: Any) -> str:
    if name in ("input", "result"):
        return "`" + json_text(value).replace("`", "\\u0060") + "`"
    if isinstance(value, list | tuple):
        return ", ".join(map(as_entry, value))
    return json_text(value) if isinstance(value, bool) else escaped(str(value))
