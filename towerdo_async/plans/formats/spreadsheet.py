"""Tasks in rows: CSV and TSV as spreadsheets save them, and the cells of any other table."""

import csv
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import islice
from typing import NamedTuple

from ...core.errors import InvalidInput
from ...core.spelling import boolean_meant, by_spelling, letters
from ...core.text import quote
from ..names import FIELD_NAMES, LIST_FIELDS
from ..plan import PLAN_VALUES, Plan, Wording, unreadable
from ..records import add_record, heading_for

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 30
_BLANKS = ("-", "--", "\u2013", "\u2014", "n/a", "#n/a", "none", "null", "[ ]", "☐", "⬜")
_TICKS = ("[x]", "✓", "✔", "☑", "✅")
# Of several columns for one field, the one that comes first here is used.
_COLUMNS = by_spelling(
    {
        "key": "key, issue key, id, task id, planning id, story id, ticket id, issue id, "
        "identifier, ticket, number, no, nr, ref, wbs, código, clave",
        "subject": "subject, title, task name, summary, task, name, story, user story, item, "
        "action, activity, título, tarea, tarefa, nombre, titre, tâche, Titel, Aufgabe",
        "description": "description, body, details, descripción, descrição, Beschreibung",
        "status": "status, state, estado, statut, état",
        "owner": "owner, assignee, assignees, assigned to, suggested owner, responsible, who, "
        "responsable, responsável, asignado, verantwortlich",
        "priority": "priority, prio, prioridad, prioridade, priorité, Priorität",
        "depends_on": "depends on, dependencies, depends, dependency, deps, predecessors, "
        "prerequisites, requires, after, depende de, dependencias, dépendances, Abhängigkeiten",
        "labels": "labels, label, tags, etiquetas",
        "parent": "parent, parent id, parent key, parent task, parent issue",
        "done": "done, completed, complete",
    }
)
_COLUMNS |= {letters(name): name for name in FIELD_NAMES if name not in ("approved", "result")}
_RANKS = {spelling: rank for rank, spelling in enumerate(_COLUMNS)}


class _Header(NamedTuple):
    separator: str
    line: int
    names: list[str]
    fields: dict[int, str]
    """By column."""


def recognises(text: str) -> bool:
    """Whether it begins with a header, before anything that a checklist would have."""
    head = re.split(r"\[[ xX]\]", text[:4000], maxsplit=1)[0]
    header = _find_header(head)
    return header is not None and len(header.fields) > 1 and header.separator != "|"


def read(text: str, plan: Plan) -> None:
    if sum(map(text.count, _SEPARATORS)) > PLAN_VALUES:
        raise unreadable(f"a plan may hold {PLAN_VALUES:,} cells", "split it")
    header = _find_header(text)
    if header is None:
        raise no_subject_column()
    _read_rows(_rows(text, header.separator, plan), header, plan)


def no_subject_column() -> InvalidInput:
    return unreadable("no column holds the subjects", 'head one "subject", "title" or "task"')


def fields_named(names: list[str]) -> set[str]:
    """The fields that a header with these cells has columns for."""
    return set(_fields(names).values())


def read_table(rows: list[tuple[int, list[str]]], plan: Plan) -> None:
    """`rows` have their line numbers, and the first is the header."""
    line, names = rows[0]
    _read_rows(rows, _Header("|", line, names, _fields(names)), plan)


def _read_rows(rows: Iterable[tuple[int, list[str]]], header: _Header, plan: Plan) -> None:
    plan.states_all_links = "depends_on" in header.fields.values()
    if kept := [n for at, n in enumerate(header.names) if n and at not in header.fields]:
        plan.assume("These columns are no fields, and are kept as text", *kept)
    for line, cells in rows:
        if line < header.line and not cells[0].lower().startswith("sep="):
            plan.skipped.append(line)
        elif line > header.line and cells != header.names:
            _read_row(line, cells, header, plan)
    if all(re.fullmatch(r"\d+\.0", item.id) for item in plan.items if item.id):
        for item in plan.items:
            item.id = item.id and item.id.removesuffix(".0")


def _rows(text: str, separator: str, plan: Plan) -> Iterator[tuple[int, list[str]]]:
    """Those that are not empty, each with the line where it begins."""
    lines, line = [*StringIO(text), "\n"], 1
    # An unclosed quote takes in the rest of the file, and with it the empty line added here.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if reader.line_num == len(lines) and any(cells):
                plan.refuse(line, "a quotation mark here is never closed; close it")
            elif any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        plan.refuse(
            line, f"this is not CSV ({error}); look for a quotation mark that is not closed"
        )


def _find_header(text: str) -> _Header | None:
    """A title may name a field too, as may a cell, so this is the first of the widest rows."""
    head = text[: 64 << 10]
    headers = [
        _Header(separator, line, names, fields)
        for separator in _SEPARATORS
        for line, names in islice(_rows(head, separator, Plan()), _ROWS_ABOVE_HEADER)
        if "subject" in (fields := _fields(names)).values()
    ]
    return max(headers, key=_likelihood, default=None)


def _likelihood(header: _Header) -> tuple[bool, int, int]:
    return len(header.fields) > 2, sum(map(bool, header.names)), -header.line


def _fields(names: list[str]) -> dict[int, str]:
    spellings = ["number" if name == "#" else letters(name.split("(")[0]) for name in names]
    known = [at for at, spelling in enumerate(spellings) if spelling in _COLUMNS]
    fields: dict[int, str] = {}
    for at in sorted(known, key=lambda at: _RANKS[spellings[at]]):
        name = _COLUMNS[spellings[at]]
        if name in LIST_FIELDS or name not in fields.values():
            fields[at] = name
    if "subject" not in fields.values():
        return {at: "subject" if name == "description" else name for at, name in fields.items()}
    return fields


def _read_row(line: int, cells: list[str], header: _Header, plan: Plan) -> None:
    if any(cells[len(header.names) :]):
        remedy = f"quote or escape text that has a {quote(header.separator)}"
        plan.refuse(line, f"this row has more cells than the header; {remedy}")
        return
    record: dict[str, str] = {}
    text: list[tuple[str, str]] = []
    for at, cell in enumerate(cells):
        name = header.fields.get(at)
        if not cell or (name != "subject" and cell.lower() in _BLANKS):
            continue
        if name is None:
            text.append((heading_for(header.names[at]) or f"Column {at + 1}", cell))
        else:
            record[name] = f"{record[name]}, {cell}" if name in record else cell
    is_total = re.match(r"(?:grand )?totals?\b(?::|$)", next(filter(None, cells)), re.I)
    if is_total or ("subject" not in record and sum(map(bool, cells)) == 1):
        plan.skipped.append(line)
        return
    if "status" in header.fields.values():
        record.setdefault("status", "pending")  # which lifts an earlier import's hold
    done = record.pop("done", "")
    item = add_record(plan, line, record, wording=Wording.FIELD)
    is_done = boolean_meant(done) is True or done.lower() in ("x", "done") or _is_tick(done)
    if is_done or _is_tick(record.get("status", "")):
        item.fields["status"] = "completed"
    elif done and boolean_meant(done) is not False:
        text.append(("Done", done))
        plan.assume('A "done" cell that is neither yes nor no is kept as text', item)
    if "group" in record and not isinstance(boolean_meant(record["group"]), bool):
        text.append(("Group", item.fields.pop("group")))
    for heading, cell in text:
        item.add_text(heading, cell)
        if letters(heading) in ("issueid", "id"):  # Jira names a parent by this
            item.aliases += (cell,)


def _is_tick(cell: str) -> bool:
    return cell.lower().rstrip("\ufe0f") in _TICKS
