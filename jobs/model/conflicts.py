"""Asks where a change contradicts the project's documents: its docs, or its decision records."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TypeVar

from pydantic import Field

from config.policy import GateCheckId
from config.prompts.loader import prompt
from config.text import plural, shorten, split_lines
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.requirements import Document
from jobs.model.fence import fence, fence_document
from jobs.model.model import Model
from jobs.model.prompt_input import PromptBlocks, listing, show_change, take_fitting
from jobs.model.question import A, ModelAnswer, Question
from jobs.model.sources import Sources, is_product_file
from jobs.model.verify import (
    TEXT_CHARACTERS,
    Citation,
    Verification,
    citation_errors,
    find_and_verify,
    join_errors,
)
from jobs.workspace.change import Change

_WORD = re.compile(r"\w{4,}")


class Conflict(ModelAnswer, title="Conflict"):
    statement: Citation = Field(description="The document's words, from `head`.")
    cause: Citation = Field(description="A line that the change adds (`head`) or removes (`base`).")
    issue: str = Field(description="One sentence: what the document says, and what the code now does.")


class ConflictVerification(Verification, title="ConflictVerification"):
    description = "Whether a suspected conflict is real."


C = TypeVar("C", bound=Conflict)


class ConflictJudge:
    """`topic` names the prompt that says what a conflict is, and `noun` is what that prompt calls a document."""

    def __init__(self, model: Model, sources: Sources, documents: Sequence[Document], *, topic: str, noun: str) -> None:
        assert sources.change
        self._model = model
        self._sources = sources
        self._change = sources.change
        self._paths = {document.source for document in documents}
        self._topic = topic
        self._noun = noun
        self._diffs = show_change(sources)
        self.documents = _show_documents(noun, documents, sources.change)

    def find(
        self,
        rule: GateCheckId,
        answer: type[A],
        item: str,
        *,
        conflicts: Callable[[A], Sequence[C]],
        suggest: Callable[[C], str],
        notes: Callable[[A], Sequence[str]] = lambda _: (),
        known: Collection[tuple[str | None, int | None]] = (),
    ) -> CheckResult:
        """One finding for each line of a document, except the paths and lines that are already `known`."""

        def new_conflicts(answers: list[A]) -> list[C]:
            found = (conflict for answer in answers for conflict in conflicts(answer))
            by_line = {(conflict.statement.path, conflict.statement.line): conflict for conflict in found}
            return [by_line[line] for line in sorted(by_line) if line not in known]

        question = Question(
            prompt=prompt(self._topic, f"{self._topic}-find"),
            answer=answer,
            context=self._diffs.blocks,
            item=item,
            sources=self._sources,
            check=lambda answer: join_errors(map(self._evidence_error, conflicts(answer))),
        )
        verified = find_and_verify(self._model, [question], claims=new_conflicts, verifiers=self._verifiers)
        findings = (self._finding(rule, conflict, suggest(conflict)) for conflict, _ in verified.confirmed)
        result = verified.result(findings, lambda conflict: (conflict.statement.place, conflict.issue))
        if isinstance(first := verified.answers[0], Undecided):
            return result
        counts = {"diff": self._diffs.omitted, self._noun: self.documents.omitted}
        omitted = " and ".join(plural(count, noun) for noun, count in counts.items() if count)
        size_note = [f"For their size, {omitted} were left for the model to look up."] if omitted else []
        return CheckResult.join([result, CheckResult(notes=(*notes(first), *size_note))])

    def _evidence_error(self, conflict: Conflict) -> str | None:
        statement = conflict.statement
        if statement.origin != "head" or statement.path not in self._paths:
            return f"{shorten(statement.path, 200)} is not one of the documents in question, cited as `head`"
        if not conflict.cause.is_changed(self._change):
            return f"the change neither adds nor removes {shorten(conflict.cause.place, 200)}"
        if not conflict.issue.strip():
            return "an issue is empty"
        return citation_errors((statement, conflict.cause), self._sources)

    def _verifiers(self, conflict: Conflict) -> Iterator[Question[ConflictVerification]]:
        issue = shorten(conflict.issue, TEXT_CHARACTERS)
        yield Question(
            prompt=prompt(self._topic, "gate/conflict-verify"),
            answer=ConflictVerification,
            context=self._diffs.blocks,
            item=fence("claim", f"Document: {conflict.statement}\nChange: {conflict.cause}\nClaim: {issue}"),
            sources=self._sources,
            check=lambda answer: answer.evidence_error(self._sources),
        )

    def _finding(self, rule: GateCheckId, conflict: Conflict, suggestion: str) -> Finding:
        statement = conflict.statement
        return Finding.of(
            rule,
            shorten(conflict.issue, TEXT_CHARACTERS),
            anchor=split_lines(self._change.head.text(statement.path) or "")[statement.line - 1],
            path=statement.path,
            line=statement.line,
            suggestion=suggestion,
            evidence=f"{statement}; {conflict.cause}",
        )


def _show_documents(kind: str, documents: Sequence[Document], change: Change) -> PromptBlocks:
    """Those that have most words in common with the change come first."""
    changed = _words(" ".join(f"{file.path} {change.patch(file, 0)}" for file in filter(is_product_file, change.files)))
    ranked = sorted(documents, key=lambda page: -len(changed & _words(page.text)) / (len(page.text) + 2000) ** 0.5)
    shown, omitted = take_fitting((document.source, fence_document(kind, document)) for document in ranked)
    return PromptBlocks((*shown, *([listing("not-shown", omitted)] if omitted else [])), len(omitted))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
