"""What all questions to the model about one plan share, and the answer types that several of them use.

What is the same for the whole run goes in the prompt, so that later passes and rounds read it from the prompt cache.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pydantic import Field

from config.globs import pattern_error
from config.prompts.loader import prompt
from config.settings.model import Role
from jobs.contracts.findings import Undecided
from jobs.contracts.requirements import Document
from jobs.ecosystems.files import ProjectFiles
from jobs.model.connect import NO_MODEL
from jobs.model.fence import fence, fence_document
from jobs.model.model import Model
from jobs.model.question import A, ModelAnswer, Question
from jobs.model.sources import Sources
from jobs.model.verify import is_quoted
from jobs.plan.document import PlanRequest
from jobs.plan.draft import Draft, DraftEdit, DraftLine


class PlanCitation(ModelAnswer, title="Spot"):
    description = "A line of the plan."

    path: str = Field(description="The `source` of the plan's block.")
    line: int
    quote: str = Field(description="That line's words, copied exactly.")

    def error_in(self, draft: Draft) -> str | None:
        if not is_quoted(draft.text(self.path), self.line, self.quote):
            return f"the quote is not on line {self.line} of the plan's {self.path}"
        return f"line {self.line} is the review's own note" if self.line_in(draft).by == "note" else None

    def line_in(self, draft: Draft) -> DraftLine:
        return draft.file(self.path)[self.line - 1]


class Rewrite(ModelAnswer, title="Rewrite"):
    description = "New text for a range of the plan's lines, by the numbers in the margin."

    path: str
    first_line: int
    last_line: int
    text: str = Field(description="Takes the place of the whole range, so repeat what is to stay. Empty removes it.")

    def as_edit(self, draft: Draft) -> DraftEdit:
        return draft.replacing(self.path, self.first_line, self.last_line, self.text, "revision")


def rewrite_error(rewrites: Sequence[Rewrite], draft: Draft) -> str | None:
    for rewrite in rewrites:
        if not 1 <= rewrite.first_line <= rewrite.last_line <= len(draft.file(rewrite.path)):
            return f"the plan has no lines {rewrite.first_line} to {rewrite.last_line} in {rewrite.path}"
    for first, second in pairwise(sorted(rewrites, key=lambda rewrite: (rewrite.path, rewrite.first_line))):
        if first.path == second.path and second.first_line <= first.last_line:
            return f"two edits overlap at line {second.first_line} of {first.path}"
    return None


@dataclass(frozen=True)
class PlanContext:
    request: PlanRequest
    standards: tuple[Document, ...]
    files: ProjectFiles
    model: Model | None

    def ask(self, question: Question[A]) -> A | Undecided:
        return self.model.ask(question) if self.model else NO_MODEL

    def ask_all(self, questions: Iterable[Question[A]]) -> list[A | Undecided]:
        return self.model.ask_all(questions) if self.model else [NO_MODEL for _ in questions]

    def sources(self, draft: Draft) -> Sources:
        # The commit has only the submitted text, whose lines differ from those under review.
        plan_paths = (path for path in draft.paths if self.request.plan.in_repository and not pattern_error(path))
        documents = (*draft.documents, *self.standards, *self.request.user_words)
        return Sources(self.request.head, documents=documents, hidden=(*self.request.policy.ignore, *plan_paths))

    def question(
        self,
        prompt_name: str,
        answer: type[A],
        draft: Draft,
        item: str,
        check: Callable[[A], str | None],
        *,
        appendix: Sequence[str] = (),
        role: Role = "evaluator",
        with_tools: bool = True,
    ) -> Question[A]:
        standards = (fence_document("standards", document) for document in self.standards)
        words = (fence_document("user-words", document) for document in self.request.user_words)
        focus = [fence("focus", self.request.focus)] if self.request.focus else []
        task = "\n\n".join([prompt("plan/common", f"plan/{prompt_name}"), *appendix, *standards, *words, *focus])
        plan = tuple(fence("plan", _numbered(draft.file(path)), path) for path in draft.paths)
        sources = self.sources(draft) if with_tools else None
        return Question(prompt=task, answer=answer, context=plan, item=item, role=role, sources=sources, check=check)


def _numbered(lines: list[DraftLine]) -> str:
    return "\n".join(f"{at:>5} {'+' if line.by == 'note' else ' '} {line.text}" for at, line in enumerate(lines, 1))
