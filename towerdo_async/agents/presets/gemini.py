"""Gemini CLI, which is headless when its input is not a terminal."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ...core.errors import InvalidInput
from ...workers.runner.breakage import BrokenSetup
from ...workers.runner.command import Launch, Reader
from ..hosts import GEMINI
from ..setup import changed
from ..setup.edit import edit_of
from ..setup.entries import set_server
from .base import SERVER_COMMAND, Event, EventReader, Preset, call_line, reply_lines


class Gemini(Preset):
    host = GEMINI

    def launch(self, directory: Path, prompt: str) -> Launch:
        # It has no option that adds a server, so ours goes into the worktree's settings.
        name = GEMINI.project_files.servers
        # Removed first, since the project's entry may name another board or identity.
        steps = [partial(set_server, host=GEMINI, command=c) for c in (None, SERVER_COMMAND)]
        try:
            settings = edit_of(directory / name, partial(changed, directory / name, steps)).after
        except InvalidInput as error:
            raise BrokenSetup(error.cause, "mend the file, commit it and run again") from None
        approval = self.unless_given(("--approval-mode", "auto_edit"), "-y", "--yolo")
        return Launch(
            self.command_line(*approval, "--output-format", "stream-json"),
            prompt,
            # In a folder that it does not trust it edits nothing, and starts no server.
            # --skip-trust takes effect only after the settings are read.
            {"GEMINI_CLI_TRUST_WORKSPACE": "true"},
            {name: settings or b""},
        )

    def reader(self) -> Reader:
        return _GeminiReader()


class _GeminiReader(EventReader):
    signed_out = r"(?i)auth method|authenticat|api key not valid|GEMINI_API_KEY"
    sign_in = "run `gemini` once to log in, or set GEMINI_API_KEY"

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []

    def read(self, event: Event) -> Iterator[str]:
        if event["type"] == "message":
            if event["role"] == "assistant":
                self._pieces.append(event["content"])
            return
        if self._pieces:  # a message comes in pieces, and any other event ends it
            self.message, self._pieces = "".join(self._pieces), []
            yield self.message
        if event["type"] == "tool_use":
            yield call_line(event["tool_name"], event["parameters"])
        elif event["type"] == "tool_result":
            yield from reply_lines(event.get("output") or event.get("error", {}).get("message"))
        elif event["type"] == "error":
            yield event["message"]
        elif event["type"] == "result":
            if event["status"] != "success":
                self.error = event.get("error", {}).get("message", event["status"])
            self.count_tokens(event["stats"]["input_tokens"], event["stats"]["output_tokens"])
