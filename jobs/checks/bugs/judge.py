"""The questions about bugs. None of them shows the author's description of the change."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.prompts.loader import prompt
from config.text import shorten
from jobs.checks.bugs.answers import BugSearch, BugVerification, SuspectedBug
from jobs.checks.bugs.reproduce import reproduction_error
from jobs.model.chunks import DiffChunk, batch_chunks
from jobs.model.citations import Citation, citation_errors
from jobs.model.fence import fence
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


@dataclass(frozen=True)
class BugJudge:
    change: Change
    chunks: Sequence[DiffChunk]  # the code that is searched
    sources: Sources  # its documents are the trusted instructions

    def questions(self) -> Iterator[Question[BugSearch]]:
        """One for each batch and kind of bug. Code in which nothing runs at the same time is not searched for races."""
        for batch in batch_chunks(self.chunks):
            is_concurrent = any(_CONCURRENT.search(chunk.text) for chunk in batch)
            for kind in ("logic", "security", *(["concurrency"] if is_concurrent else [])):
                yield Question(
                    prompt=prompt("bugs/bugs", "bugs/find"),
                    answer=BugSearch,
                    context=(*show_instructions(self.sources), *(chunk.fenced for chunk in batch)),
                    item=prompt(f"bugs/lens-{kind}"),
                    sources=self.sources,
                    check=self._search_error,
                )

    def claims(self, answers: list[BugSearch]) -> list[SuspectedBug]:
        return list(dict.fromkeys(bug for answer in answers for bug in answer.suspects if self._is_near_edit(bug.code)))

    def verifiers(self, bug: SuspectedBug) -> Iterator[Question[BugVerification]]:
        lines = (f"Line: {bug.code}", f"Set off by: {bug.trigger}", f"Consequence: {bug.consequence}")
        claim = fence("claim", "\n".join(shorten(line, TEXT_CHARACTERS) for line in lines))
        chunks = self._chunks_of(bug.code.path)
        chunk = next((chunk for chunk in chunks if f"\n{bug.code.line:>5} " in f"\n{chunk.text}"), chunks[0])
        changed = listing("changed-files", [f"{file.status} {file.path}" for file in self.sources.changed_files])
        yield Question(
            prompt=prompt("bugs/bugs", "bugs/verify"),
            answer=BugVerification,
            context=(*show_instructions(self.sources), changed),
            item=f"{chunk.fenced}\n\n{claim}",
            sources=self.sources,
            check=self._verification_error,
        )

    def _chunks_of(self, path: str) -> list[DiffChunk]:
        return [chunk for chunk in self.chunks if chunk.file.path == path]

    def _is_near_edit(self, code: Citation) -> bool:
        """Not only on an added line, since the bug may be that a line was removed."""
        if not self._chunks_of(code.path):
            return False
        file, margin = self.change.by_path[code.path], _LINES_FROM_AN_EDIT
        return any(hunk.new.start - margin <= code.line < hunk.new.stop + margin for hunk in file.hunks)

    def _search_error(self, answer: BugSearch) -> str | None:
        if any(bug.code.origin != "head" for bug in answer.suspects):
            return "cite each suspect from `head`: for a removed line, the one that now follows its place"
        return citation_errors((bug.code for bug in answer.suspects), self.sources)

    def _verification_error(self, answer: BugVerification) -> str | None:
        if (error := answer.evidence_error(self.sources)) or answer.outcome != "confirmed":
            return error
        if not answer.issue.strip():
            return "`confirmed` needs an `issue`"
        if answer.promise and answer.promise.origin not in ("head", "document"):
            return "a `promise` must still stand: cite it from `head` or `document`"
        test_error = reproduction_error(answer.reproduction, self.change) if answer.reproduction else None
        return citation_errors([answer.promise] if answer.promise else [], self.sources) or test_error
