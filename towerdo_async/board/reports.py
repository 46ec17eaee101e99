"""What the work came to: totals, and the report of a run."""

from typing import TYPE_CHECKING

from ..core.patches import Moment
from ..views.arguments import past_moment
from .base import BoardBase

if TYPE_CHECKING:
    from ..views.report import Report
    from ..views.stats import Stats, StatsBy


class Reports(BoardBase):
    async def stats(self, by: "StatsBy" = "label", *, since: Moment | None = None) -> "Stats":
        """Counts, waiting and running time and summed usage, by `label`, `worker` or `group`.

        A task counts under each of its labels, and under each group that it is in. By worker, an
        attempt counts for whoever made it. `since` is an aware `datetime`, a `timedelta` for how
        long ago, or epoch milliseconds: it leaves out tasks and attempts that ended before then.
        """
        from ..views.stats import stats

        return await self._query(
            lambda board, _: stats(board, by, past_moment("since", since, board.now))
        )

    async def report(self, *, since: Moment | None = None) -> "Report":
        """What needs a person, what became of each task, and the time and usage that it took.

        `since` is as for `stats`. `report_page` makes a web page of the result.
        """
        from ..views.report import report

        return await self._query(
            lambda board, _: report(board, self.location, past_moment("since", since, board.now))
        )
