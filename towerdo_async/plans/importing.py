"""The steps from a plan's source to the rows of one write, and the account of what they assumed."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..core.records import Task
from ..core.rules.imports import Intake, PlanRow, refusal
from ..text.words import brief
from .keys import assign_keys
from .links import link
from .options import Imported, ReadOptions
from .plan import Item, Plan
from .reading import read_plan
from .rows import rows_of


class Prepared(NamedTuple):
    plan: Plan
    rows: list[PlanRow]


def prepare(source: Path | bytes, options: ReadOptions, stored: Mapping[str, Task]) -> Prepared:
    """`stored` has the board's tasks, which the plan may name or already stand for."""
    plan = read_plan(source, options)
    if plan.problems and not plan.items:
        raise refusal(plan.problems)
    assign_keys(plan, stored, options.prefix)
    waits = link(plan, stored, options.prefix, options.order)
    return Prepared(plan, list(rows_of(plan, waits, stored)))


def account(
    prepared: Prepared, intake: Intake, prefix: str, *, update: bool, dry_run: bool
) -> Imported:
    plan, change = prepared.plan, intake.change
    unchanged = len(prepared.rows) - len(change.added) - len(change.updated)
    if update and (unchanged or change.updated):
        added = set(change.added)
        if unnamed := [item for item in plan.items if not item.id and item.key in added]:
            plan.assume("A line with no id is a new task, even if it rewords an old one", *unnamed)
    for what, keys in intake.assumed.items():
        plan.assume(what, *keys)
    if absent := [key for key in intake.absent if key.startswith(prefix)]:
        plan.assume("What is open on the board and not in the plan stays as it is", *absent)
    return Imported(
        revision=change.revision,
        added=change.added,
        updated=change.updated,
        unchanged=unchanged,
        skipped_lines=plan.skipped,
        dry_run=dry_run,
        format=plan.format,
        ready=intake.ready,
        assumed=[_assumption(what, about) for what, about in plan.assumed.items()],
        unresolved=list(dict.fromkeys(plan.unresolved)),
    )


def _assumption(what: str, about: list[Item | str | int]) -> str:
    if not about:
        return what
    names = list(dict.fromkeys(one.key if isinstance(one, Item) else str(one) for one in about))
    if isinstance(about[0], int):
        return f"{what}: {'lines' if len(names) > 1 else 'line'} {brief(names, 100)}"
    return f"{what}: {brief(names, 100)}"
