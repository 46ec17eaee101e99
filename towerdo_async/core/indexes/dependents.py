"""Which tasks depend on a key, whether or not that key is on the board."""

from ..fold import Fold
from ..records import TaskRow


class Dependents:
    def __init__(self, fold: Fold) -> None:
        self.of: dict[str, dict[str, None]] = {}
        for key, row in fold.tasks.rows.items():
            if row.task.depends_on:
                self._move(key, None, row)
        fold.tasks.listeners.append(self._move)

    def _move(self, key: str, old: TaskRow | None, new: TaskRow | None) -> None:
        before = old.task.depends_on if old else ()
        after = new.task.depends_on if new else ()
        if before == after:
            return
        for dependency in before:
            del self.of[dependency][key]
            if not self.of[dependency]:
                del self.of[dependency]
        for dependency in after:
            self.of.setdefault(dependency, {})[key] = None
