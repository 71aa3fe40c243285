"""What every question about a plan is told, laid out for the prompt cache.

What holds for the whole run goes with the prompt, so later passes and rounds read it from the cache. The plan is the
context, which the questions of one pass or round share.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pydantic import Field

from config.globs import pattern_error
from config.prompts.loader import prompt
from config.settings.model import Role
from jobs.contracts.requirements import Document
from jobs.model.citations import is_quoted
from jobs.model.fence import fence, fence_document
from jobs.model.question import A, ModelAnswer, Question
from jobs.model.sources import Sources
from jobs.plan.draft import Draft, Line
from jobs.plan.request import PlanRequest


class Spot(ModelAnswer, title="Spot"):
    description = "A line of the plan."

    path: str = Field(description="The `source` of the plan's block.")
    line: int
    quote: str = Field(description="That line's words, copied exactly.")

    def fault(self, draft: Draft) -> str | None:
        if not is_quoted(draft.text(self.path), self.line, self.quote):
            return f"the quote is not on line {self.line} of the plan's {self.path}"
        return f"line {self.line} is the review's own note" if self.find(draft).by == "note" else None

    def find(self, draft: Draft) -> Line:
        return draft.file(self.path)[self.line - 1]


class Rewrite(ModelAnswer, title="Rewrite"):
    description = "New text for a range of the plan's lines, by the numbers in the margin."

    path: str
    first_line: int
    last_line: int
    text: str = Field(description="Takes the place of the whole range, so repeat what is to stay. Empty removes it.")


def rewrites_fault(rewrites: Sequence[Rewrite], draft: Draft) -> str | None:
    for each in rewrites:
        if not 1 <= each.first_line <= each.last_line <= len(draft.file(each.path)):
            return f"the plan has no lines {each.first_line} to {each.last_line} in {each.path}"
    for one, other in pairwise(sorted(rewrites, key=lambda each: (each.path, each.first_line))):
        if one.path == other.path and other.first_line <= one.last_line:
            return f"two edits overlap at line {other.first_line} of {one.path}"
    return None


@dataclass(frozen=True)
class Briefing:
    request: PlanRequest
    standards: tuple[Document, ...]

    def task(self, name: str, *extra: str) -> str:
        request = self.request
        standards = (fence_document("standards", each) for each in self.standards)
        words = (fence_document("user-words", each) for each in request.user_words)
        focus = [fence("focus", request.focus)] if request.focus else []
        return "\n\n".join([prompt("plan/common", f"plan/{name}"), *extra, *standards, *words, *focus])

    def sources(self, draft: Draft) -> Sources:
        # The commit has only the submitted text, whose lines differ from those under review.
        own = (each for each in draft.paths if self.request.plan.in_repository and not pattern_error(each))
        documents = (*draft.documents, *self.standards, *self.request.user_words)
        return Sources(self.request.head, documents=documents, hidden=(*self.request.policy.ignore, *own))

    def question(
        self,
        task: str,
        answer: type[A],
        draft: Draft,
        item: str,
        check: Callable[[A], str | None],
        *,
        role: Role = "evaluator",
        with_tools: bool = True,
    ) -> Question[A]:
        sources = self.sources(draft) if with_tools else None
        return Question(
            prompt=task, answer=answer, context=shown(draft), item=item, role=role, sources=sources, check=check
        )


def shown(draft: Draft) -> tuple[str, ...]:
    return tuple(fence("plan", _numbered(draft.file(path)), path) for path in draft.paths)


def _numbered(lines: list[Line]) -> str:
    return "\n".join(f"{at:>5} {'+' if line.by == 'note' else ' '} {line.text}" for at, line in enumerate(lines, 1))
