"""Finding tasks, findings and mail by the words in them."""

from collections.abc import Collection
from typing import NamedTuple

from ..core.records import Finding, Message, Task
from ..core.text import strings


class Search(NamedTuple):
    """Phrases that must all occur, in any letter case."""

    phrases: tuple[str, ...] = ()

    @classmethod
    def of(cls, wanted: str | Collection[str]) -> "Search":
        """Text is split into words. Each entry of a list is one phrase."""
        phrases = wanted.split() if isinstance(wanted, str) else strings("search", wanted)
        return cls(tuple(phrase.casefold() for phrase in phrases))

    def finds(self, *texts: str | None) -> bool:
        if not self.phrases:
            return True
        text = "\n".join(filter(None, texts)).casefold()
        return all(phrase in text for phrase in self.phrases)

    def finds_task(self, task: Task) -> bool:
        texts = task.key, task.subject, task.description, task.owner
        return self.finds(*texts, *task.labels, *task.scope)

    def finds_finding(self, finding: Finding) -> bool:
        people = finding.filed_by, finding.owner
        return self.finds(finding.id, finding.title, finding.summary, finding.location, *people)

    def finds_message(self, mail: Message) -> bool:
        return self.finds(mail.sender, mail.to, mail.subject, mail.body, mail.task_key)
