"""Has the model read the added lines for broken project conventions, and for mistakes that no syntax tree shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from config.policy import Policy
from config.prompts.loader import prompt
from config.text import plural, shorten, split_lines
from jobs.context.context import ReviewContext
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding, Undecided
from jobs.contracts.verdict import FileReading
from jobs.model.fence import fence, numbered
from jobs.model.model import Model
from jobs.model.prompt_input import DiffChunk, SkippedFile, batch_chunks, show_instructions, split_change
from jobs.model.question import ModelAnswer, Question
from jobs.model.sources import Sources
from jobs.model.verify import (
    TEXT_CHARACTERS,
    Citation,
    Verification,
    citation_errors,
    find_and_verify,
    join_errors,
)
from jobs.workspace.change import Change

_STATED_RULES = ("convention", "import-boundary")
_SURROUNDING_LINES = 25


class SuspectedViolation(ModelAnswer, title="Fault"):
    rule: Literal[
        "convention", "import-boundary", "missing-await", "missing-error-return", "swallowed-error", "dead-code"
    ]
    code: Citation = Field(description="The added line that is at fault.")
    stated_rule: Citation | None = Field(description="For `convention` and `import-boundary`: the project's words.")
    issue: str = Field(description="One sentence: what is wrong, and what comes of it.")
    suggestion: str = Field(description="One sentence: the smallest change that mends it.")

    @property
    def broken_rule(self) -> Citation | None:
        return self.stated_rule if self.rule in _STATED_RULES else None

    @property
    def key(self) -> tuple[str, int, str, str]:
        return self.code.path, self.code.line, self.rule, self.broken_rule.place if self.broken_rule else ""


class ConventionsAnswer(ModelAnswer, title="ChangeReading"):
    description = "The faults in one part of a change. Most parts have none."

    faults: list[SuspectedViolation]


class ViolationVerification(Verification, title="FaultVerification"):
    description = "Whether a suspected fault is real."


def run(context: ReviewContext, model: Model) -> CheckResult:
    change, policy = context.change, context.policy
    # Without the commands' results, an answer about one batch does not depend on the others.
    judge = _ConventionsJudge(change, policy, Sources.of(change, policy, documents=context.inputs.instructions))
    chunks, skipped = split_change(change, policy.ignore)
    batches = batch_chunks([chunk for chunk in chunks if chunk.file.added_lines])
    if batches:
        context.progress(f"Reading the change in {plural(len(batches), 'part')}")
    verified = find_and_verify(
        model, map(judge.question, batches), claims=judge.claims, verifiers=judge.verifiers, progress=context.progress
    )

    unread = {chunk.file.path: "it gains no lines" for chunk in chunks if not chunk.file.added_lines}
    unread |= {file.path: file.reason for file in skipped}
    for batch, answer in zip(batches, verified.answers, strict=True):
        if isinstance(answer, Undecided):
            unread |= {chunk.file.path: f"the model gave no usable answer ({answer.code})" for chunk in batch}
    paths = (file.path for file in change.files)
    findings = (judge.finding(violation) for violation, _ in verified.confirmed)
    return replace(
        verified.result(findings, lambda violation: (violation.code.place, violation.issue)),
        undecided=(*(_unread_code(file) for file in skipped if file.is_unread_code), *verified.errors),
        files=tuple(FileReading(path=path, read=path not in unread, reason=unread.get(path)) for path in paths),
    )


def _unread_code(file: SkippedFile) -> Undecided:
    cause = f"The model could not read `{file.path}`: {file.reason}."
    return Undecided(code="unread-source", reason=f"{cause} If it needs no review, add it to `ignore` in the policy.")


@dataclass(frozen=True)
class _ConventionsJudge:
    change: Change
    policy: Policy
    sources: Sources  # its documents are the trusted instructions

    def question(self, batch: Sequence[DiffChunk]) -> Question[ConventionsAnswer]:
        return Question(
            prompt=prompt("review/faults", "review/faults-find"),
            answer=ConventionsAnswer,
            context=show_instructions(self.sources),
            item="\n\n".join(chunk.fenced for chunk in batch),
            sources=self.sources,
            check=lambda answer: join_errors(map(self._evidence_error, answer.faults)),
        )

    def claims(self, answers: list[ConventionsAnswer]) -> list[SuspectedViolation]:
        found = (violation for answer in answers for violation in answer.faults if self.policy.is_on(violation.rule))
        by_key = {violation.key: violation for violation in found if self._is_new(violation.code)}
        return [by_key[key] for key in sorted(by_key)]

    def verifiers(self, violation: SuspectedViolation) -> Iterator[Question[ViolationVerification]]:
        code, rule = violation.code, violation.broken_rule
        first = max(code.line - _SURROUNDING_LINES, 1)
        excerpt = numbered(self._lines(code)[first - 1 : code.line + _SURROUNDING_LINES], first)
        claim = f"Rule: {violation.rule}\nAdded line: {code}\nClaim: {shorten(violation.issue, TEXT_CHARACTERS)}"
        claim += f"\nStated at: {rule}" if rule else ""
        yield Question(
            prompt=prompt("review/faults", "review/faults-verify"),
            answer=ViolationVerification,
            context=show_instructions(self.sources),
            item=fence("excerpt", excerpt, code.path) + "\n\n" + fence("claim", claim),
            sources=self.sources,
            check=lambda answer: answer.evidence_error(self.sources),
        )

    def finding(self, violation: SuspectedViolation) -> Finding:
        # Whole lines of the sources, so that neither the wording nor the length of a quote changes the id.
        code = self._lines(violation.code)[violation.code.line - 1]
        rule = violation.broken_rule
        issue = shorten(violation.issue, TEXT_CHARACTERS)
        return Finding.of(
            violation.rule,
            f'{issue} {rule.place} says: "{shorten(rule.quote, TEXT_CHARACTERS)}"' if rule else issue,
            anchor=code + (self._lines(rule)[rule.line - 1] if rule else ""),
            path=violation.code.path,
            line=violation.code.line,
            suggestion=shorten(violation.suggestion, TEXT_CHARACTERS) or None,
            evidence=shorten(code, TEXT_CHARACTERS),
        )

    def _evidence_error(self, violation: SuspectedViolation) -> str | None:
        if violation.rule not in _STATED_RULES:
            return violation.code.error_in(self.sources)
        # The author can edit the head's copy of the instructions.
        if violation.stated_rule is None or violation.stated_rule.origin != "document":
            return f"`{violation.rule}` needs its rule cited from an instructions block, as `document`"
        return citation_errors((violation.code, violation.stated_rule), self.sources)

    def _is_new(self, code: Citation) -> bool:
        """Added, and not merely moved or indented within its file."""
        if not code.is_added(self.change):
            return False
        file = self.change.by_path[code.path]
        old, new = split_lines(self.change.old_text(file)), self._lines(code)
        words = new[code.line - 1].split()
        removed = sum(old[number - 1].split() == words for number in file.removed_lines)
        return file.status == "renamed" or removed < sum(new[at - 1].split() == words for at in file.added_lines)

    def _lines(self, citation: Citation) -> list[str]:
        return split_lines(self.sources.text(citation.origin, citation.path) or "")
