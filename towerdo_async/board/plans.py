"""Plans in and out."""

import os
import re
from functools import partial
from pathlib import Path
from typing import get_args

from anyio import to_thread

from ..core.board_state import BoardState, Decision
from ..core.errors import InvalidInput, NotOwner
from ..core.fields import clean_key
from ..core.records import Task
from ..core.spelling import key_meant
from ..core.text import one_of, well_formed
from ..core.view import View
from ..plans.options import (
    ExportFormat,
    Imported,
    PlanFormat,
    PlanOrder,
    ReadOptions,
    format_named_by,
)
from .base import BoardBase

# Has a line break, begins like a checklist or JSON, or is empty.
_PLAN_TEXT = re.compile(r"(?s:.*\n)|\s*(?:[-*+] ?\[|\{\s*\"|\[\s*[{\]])|\Z")


class Plans(BoardBase):
    async def import_plan(
        self,
        source: str | bytes | os.PathLike[str],
        *,
        format: PlanFormat | None = None,
        update: bool = False,
        dry_run: bool = False,
        prefix: str = "",
        order: PlanOrder = "auto",
        tag: str | None = None,
        encoding: str = "utf-8",
    ) -> Imported:
        """Add the tasks of a plan, all or none, and say what was assumed.

        `source` is a file, a folder or the plan itself. A `str` is the plan if it has a line break
        or begins like one. A `Path` is always a path, and `bytes` are always the plan.

        `update` also overwrites the text and links of tasks that are on the board, and never
        reopens one. `prefix` goes before each key, to keep two plans apart. `order` is `"auto"` for
        the format's own, `"strict"` for line by line, or `"none"` for written dependencies only.
        `tag` picks one of task-master's. An `InvalidInput` lists every error in the plan.
        """
        from ..core.rules import imports
        from ..plans.importing import account, prepare

        one_of("format", format or "json", get_args(PlanFormat))
        one_of("order", order, get_args(PlanOrder))
        prefix = f"{clean_key(key_meant(prefix), 'prefix').rstrip('-')}-" if prefix else ""
        if isinstance(source, str) and _PLAN_TEXT.match(source):
            source, encoding = well_formed(source).encode(), "utf-8"
        origin = source if isinstance(source, bytes) else Path(source)
        options = ReadOptions(format, tag, encoding, prefix, order)
        view = await self._query(lambda board, _: View(board))
        try:
            prepared = await to_thread.run_sync(
                prepare, origin, options, view.tasks, abandon_on_cancel=True
            )
            problems = prepared.plan.problems

            def rule(board: BoardState, caller: str) -> Decision[imports.Intake]:
                return imports.take_in(board, caller, prepared.rows, problems, update=update)

            if dry_run or problems:  # with problems, only to add the board's own to them
                _, intake = await self._query(rule)
            else:
                intake = await self._commit(rule)
        except (InvalidInput, NotOwner) as error:
            where = f" from {origin}" if isinstance(origin, Path) else ""
            error.about = ": ".join(filter(None, [f"nothing was imported{where}", error.about]))
            raise
        return account(prepared, intake, prefix, update=update, dry_run=dry_run)

    async def export_plan(
        self,
        to: str | os.PathLike[str] | None = None,
        *,
        format: ExportFormat | None = None,
        only_open: bool = False,
        force: bool = False,
    ) -> str:
        """The tasks as a plan that `import_plan` reads back. Also writes it to the file `to`.

        The format is JSON unless `format` or the file's name says otherwise. `only_open` leaves out
        closed tasks and the links to them. `force` replaces a file that exists.
        """
        from ..plans.exporting import plan_text, save

        form = format or (format_named_by(to) if to else None) or "json"
        one_of("format", form, get_args(ExportFormat))

        def in_order_added(board: BoardState, _caller: str) -> tuple[View, list[Task]]:
            board.require_thread()
            rows = (board.work.open if only_open else board.rows).values()
            return View(board), [row.task for row in sorted(rows, key=lambda row: row.slot)]

        view, tasks = await self._query(in_order_added)
        text = await to_thread.run_sync(plan_text, view, tasks, form)
        if to is not None:
            await to_thread.run_sync(partial(save, os.fspath(to), text, self.location, force=force))
        return text
