"""One attempt at one task: the command, the check, the review and the merge, in that order."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import anyio
from anyio.to_thread import run_sync

from ...core.board_state import BoardState, Decision
from ...core.errors import StorageError
from ...core.gates import lacks_review
from ...core.records import Task
from ...core.rules import runner as rules
from ...text.words import brief
from ..commits import commit_patiently
from ..exits import AttemptFailed, StopWorkers
from ..job import Job
from .branch import TaskBranch
from .breakage import BrokenSetup
from .files import TaskFiles, locked
from .git import GitError
from .output import OutputFile
from .processes import end_leftovers
from .prompt import prompt_for
from .repository import TASK_BRANCHES, Repository
from .run import Run
from .steps import Failure, StepFailed, Steps


class _NothingMoreToDo(Exception):
    """The command, or someone else, has settled the task, or it waits for something."""


async def attempt(run: Run, job: Job) -> None:
    """The body that the workers run."""
    files = TaskFiles(job.board.location, job.task.key)
    try:
        files.make_directory()
        # An agent may still be ending after it gave the task back, or its runner was killed.
        async with locked(files.lock) as lock:
            await run_sync(end_leftovers, files.running)
            await _Attempt(run, job, files, lock).run()
    except (BrokenSetup, StorageError) as error:
        raise StopWorkers(error) from None


class _Attempt:
    def __init__(self, run: Run, job: Job, files: TaskFiles, lock: int) -> None:
        self._run, self._job, self._key = run, job, job.task.key
        self._is_finished = job.task.stage == "finished"
        # Work that is only to be merged adds to the output of the attempt that did it.
        number = max(files.last_output_number() + (not self._is_finished), 1)
        self._steps = Steps(run, job, files, OutputFile(files.output(number)))
        self._branch = run.repository and TaskBranch(
            run, run.repository.holding(lock), job.task, files, self._steps
        )

    async def run(self) -> None:
        steps = self._steps
        steps.tell("merging" if self._is_finished else "started", self._job.task.subject)
        try:
            try:
                await self._work()
            except StepFailed as failed:
                await self._stop_if_broken(failed)
                steps.say(failed.failure.text.partition("\n")[0])
                steps.tell("failed", failed.failure.text)
                raise AttemptFailed(failed.failure.text) from None
        except (anyio.get_cancelled_exc_class(), BrokenSetup):
            steps.say("stopped")
            steps.tell("ended", "stopped")
            raise
        state = await self._job.board._query(self._state)
        steps.say(state.replace("_", " "))
        steps.tell("ended", state)

    async def _work(self) -> None:
        try:
            if self._branch and self._run.repository:
                await self._work_on(self._branch, self._run.repository)
            else:
                await self._work_in_place()
        except (GitError, OSError) as error:
            raise StepFailed(Failure(str(error)), "git") from None
        except _NothingMoreToDo:
            return

    async def _work_in_place(self) -> None:
        branch = self._job.task.branch or ""
        if self._job.task.held and branch.startswith(TASK_BRANCHES):
            raise BrokenSetup(
                f'task "{self._key}" has work on {branch} that is not merged',
                "run with worktrees",
                code="needs_worktree",
                key=self._key,
            )
        if not self._is_finished:
            await self._command(self._run.directory, [])
        await self._commit(rules.require_review if self._run.review else rules.go_on)
        if failure := await self._steps.verify(self._run.directory):
            raise StepFailed(failure, "verify")
        self._run.streaks["verify"].succeeded()
        await self._commit(rules.pass_gates)
        await self._commit(rules.close)

    async def _work_on(self, branch: TaskBranch, repository: Repository) -> None:
        claimed = self._job.task
        await branch.choose_name(lambda name: self._commit(rules.record_work, name, None))
        if self._is_finished and (merge := await branch.earlier_merge()) and claimed.commit:
            return await self._close(branch, claimed.commit, merge)
        await branch.open()
        if not self._is_finished:
            await self._commit(rules.record_work, branch.name, None)
            await self._command(branch.path, await branch.catch_up())
        await self._commit(rules.require_review if self._run.review else rules.go_on)
        commit = await branch.commit()
        task = await self._commit(rules.record_work, branch.name, commit)
        await branch.require_mergeable()
        if lacks_review(task):
            await branch.checked_merge(commit)  # so that nobody reviews work that fails
            await self._commit(rules.pass_gates)
        async with locked(repository.merge_lock):
            while True:
                checked = await branch.checked_merge(commit)
                await self._commit(rules.pass_gates)
                with anyio.CancelScope(shield=True):
                    if await branch.land(checked):
                        return await self._close(branch, commit, checked.commit)
                self._steps.say(f"{branch.into} has moved, so the merge is made again")

    async def _close(self, branch: TaskBranch, commit: str, merge: str | None) -> None:
        self._steps.say(f"merged into {branch.into} as {merge}" if merge else "nothing to merge")
        self._run.streaks["git"].succeeded()
        # Removed first: after the task is closed, no run would come back for what a kill left.
        try:
            await branch.remove(commit, merge)
        except (GitError, OSError) as error:
            self._steps.say(f"could not remove {branch.path}: {error}")
        await self._commit(rules.close_merged, branch.into, merge, await branch.receipt(merge))

    async def _command(self, directory: Path, conflicts: list[str]) -> None:
        """Run the command, and finish the task if it ends well or has completed the task itself."""
        run, job, branch = self._run, self._job, self._branch
        seen = await job.board._query(partial(rules.subtasks_done, key=self._key))
        launch = run.command.launch(directory, await prompt_for(run, job, conflicts))
        reader, before = run.command.reader(), branch and await branch.tip()
        try:
            if branch:
                await branch.replace_files(launch.files)
            failure = await self._steps.command(launch, reader, directory)
            is_finished = (await self._commit(rules.after_command, seen)).stage == "finished"
            if failure is None or is_finished:
                run.streaks["command"].succeeded()
                # An agent's last message is worth having even if it completed the task by a tool.
                is_result = failure is None and (run.command.is_agent or not is_finished)
                await self._commit(rules.finish, reader.result() if is_result else None)
                return
        finally:
            job.record(**reader.usage)
            with anyio.CancelScope(shield=True):
                after = branch and await branch.commit()
        if remedy := reader.setup_remedy(failure.text):
            self._stop(failure, [self._key], remedy)
        # A command that changed files did start, so its failure is not the set-up's.
        raise StepFailed(failure, "command" if after == before else None)

    async def _stop_if_broken(self, failed: StepFailed) -> None:
        step, failure = failed.step, failed.failure
        if step is None:
            return
        streak = self._run.streaks[step]
        if not streak.has_succeeded and (failure.could_not_run or step == "prepare"):
            keys: list[str] | None = [self._key]
        elif step == "verify" and self._job.attempt == 1:
            keys = None  # many a first try fails its check, and the next mends it
        else:
            keys = streak.failed(self._key, failure.text)
        if keys is None:
            return
        remedy = "mend that" if len(keys) == 1 else "mend that or cancel those tasks"
        if step == "verify" and self._branch:
            if not await self._branch.fails_without_task():
                return
            remedy = f"it fails on {self._branch.into} alone too, so mend that or the check"
        for key in keys:
            await commit_patiently(self._job.board, partial(rules.excuse, key=key))
        self._stop(failure, keys, remedy)

    def _state(self, board: BoardState, _caller: str) -> str:
        return board.state(self._key) if board.find(self._key) else "removed"

    def _stop(self, failure: Failure, keys: list[str], remedy: str) -> NoReturn:
        summary = failure.text.partition("\n")[0]
        raise BrokenSetup(
            f"the set-up looks broken, so the run has stopped: for {brief(keys)}, {summary}",
            f"{remedy}, and run again",
            key=self._key,
        )

    async def _commit(self, rule: Callable[..., Decision[Task | None]], *arguments: Any) -> Task:
        """Apply `rule` to our task, provided that this attempt still holds it."""

        def if_held(board: BoardState, caller: str) -> Decision[Task | None]:
            if not self._job._holds(board):
                return [], None
            return rule(board, caller, self._key, *arguments)

        if task := await commit_patiently(self._job.board, if_held):
            return task
        raise _NothingMoreToDo
