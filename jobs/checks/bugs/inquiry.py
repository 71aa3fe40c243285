"""The questions put to the model. None of them holds a word of the author's about the change."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from config.prompts.loader import prompt
from config.text import shorten
from jobs.checks.bugs.answers import BugSearch, BugVerification, Suspect
from jobs.checks.bugs.reproduce import reproduction_error
from jobs.contracts.findings import Undecided
from jobs.model.citations import Citation, citations_fault
from jobs.model.fence import fence
from jobs.model.material import Sheet
from jobs.model.model import Model
from jobs.model.overview import listing, show_instructions
from jobs.model.question import Question
from jobs.model.sources import Sources
from jobs.workspace.change import Change

TEXT_CHARACTERS = 500

_CONCURRENT = re.compile(
    r"async|await|promise|thread|lock|mutex|atomic|concurren|process|transaction|timeout|interval|spawn|sync\."
    r"|\b(?:go|chan|global|static)\b",
    re.I,
)
_LINES_FROM_AN_EDIT = 3


def lenses_for(part: Sequence[Sheet]) -> list[str]:
    """Code in which nothing runs at the same time is not searched for races."""
    return ["logic", "security", *(["concurrency"] if any(_CONCURRENT.search(it.text) for it in part) else [])]


@dataclass(frozen=True)
class Inquiry:
    model: Model
    change: Change
    sheets: Sequence[Sheet]  # the code that is searched
    sources: Sources  # its documents are the trusted instructions

    def search(self, part: Sequence[Sheet], lens: str) -> list[Suspect] | Undecided:
        answer = self.model.ask(
            Question(
                prompt=prompt("bugs/bugs", "bugs/find"),
                answer=BugSearch,
                context=(*show_instructions(self.sources), *(sheet.fenced for sheet in part)),
                item=prompt(f"bugs/lens-{lens}"),
                sources=self.sources,
                check=self._search_fault,
            )
        )
        if isinstance(answer, Undecided):
            return answer
        return [each for each in answer.suspects if self._is_at_an_edit(each.code)]

    def verify(self, suspect: Suspect) -> BugVerification | Undecided:
        words = (f"Line: {suspect.code}", f"Set off by: {suspect.trigger}", f"Consequence: {suspect.consequence}")
        claim = fence("claim", "\n".join(shorten(each, TEXT_CHARACTERS) for each in words))
        sheets = self._sheets_of(suspect.code.path)
        sheet = next((each for each in sheets if f"\n{suspect.code.line:>5} " in f"\n{each.text}"), sheets[0])
        return self.model.ask(
            Question(
                prompt=prompt("bugs/bugs", "bugs/verify"),
                answer=BugVerification,
                context=(*show_instructions(self.sources), self._changed_files()),
                item=f"{sheet.fenced}\n\n{claim}",
                role="verifier",
                sources=self.sources,
                check=self._verification_fault,
            )
        )

    def _changed_files(self) -> str:
        rows = [f"{file.status} {file.path}" for file in self.change.files if self.sources.shows(file.path)]
        return listing("changed-files", rows)

    def _sheets_of(self, path: str) -> list[Sheet]:
        return [sheet for sheet in self.sheets if sheet.file.path == path]

    def _is_at_an_edit(self, code: Citation) -> bool:
        """Near enough, since a bug may be a line that was taken away."""
        if not self._sheets_of(code.path):
            return False
        file, margin = self.change.by_path[code.path], _LINES_FROM_AN_EDIT
        return any(hunk.new.start - margin <= code.line < hunk.new.stop + margin for hunk in file.hunks)

    def _search_fault(self, found: BugSearch) -> str | None:
        if any(each.code.origin != "head" for each in found.suspects):
            return "cite each suspect from `head`: for a removed line, the one that now follows its place"
        return citations_fault((each.code for each in found.suspects), self.sources)

    def _verification_fault(self, answer: BugVerification) -> str | None:
        if (fault := answer.fault(self.sources)) or answer.outcome != "confirmed":
            return fault
        if not answer.issue.strip():
            return "`confirmed` needs an `issue`"
        if answer.promise and answer.promise.origin not in ("head", "document"):
            return "a `promise` must still stand: cite it from `head` or `document`"
        test_fault = reproduction_error(answer.reproduction, self.change) if answer.reproduction else None
        return citations_fault([answer.promise] if answer.promise else [], self.sources) or test_fault
