"""Whether the plan is laid out so that it can be followed. Advisory: it never changes the result."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from pydantic import Field

from config.text import sentences
from jobs.contracts.findings import Undecided
from jobs.contracts.plan import QuestionAnswer
from jobs.formats.markdown import Heading, Item, Paragraph, parse
from jobs.model.fence import fence
from jobs.model.question import ModelAnswer
from jobs.plan.context import PlanContext, Rewrite, rewrite_error
from jobs.plan.draft import Draft
from jobs.plan.safe_edits import apply_rewrites

_MIN_STEPS = 3
_MAX_PARAGRAPH_SENTENCES = 5
_STEP_HEADING = re.compile(r"(?:(?:step|task|phase) )?\d+\b", re.I)
_STEPS_HEADING = re.compile(r"\b(?:steps|tasks|implementation)\b", re.I)


class Organisation(ModelAnswer, title="Organisation"):
    description = "How well the plan is laid out."

    status: Literal["PASS", "NEEDS_UPDATE"]
    reason: str = Field(description="One sentence.")
    edits: list[Rewrite]


def check_organisation(context: PlanContext, draft: Draft) -> tuple[QuestionAnswer, Draft]:
    if _count_steps(draft) < _MIN_STEPS:
        return QuestionAnswer(status="N/A", note="The plan has fewer than three steps."), draft
    problems = " ".join(list(_layout_problems(draft))[:5])
    item = fence("lookup", problems or "Numbering, headings and paragraph length are in order.")
    question = context.question(
        "organisation", Organisation, draft, item, lambda answer: rewrite_error(answer.edits, draft), with_tools=False
    )
    answer = context.ask(question)
    if isinstance(answer, Undecided):
        note = problems or "Numbering, headings and paragraph length are in order. No model judged the rest."
        return QuestionAnswer(status="NEEDS_UPDATE" if problems else "UNDECIDED", note=note), draft
    if answer.status == "PASS":
        return QuestionAnswer(status="NEEDS_UPDATE" if problems else "PASS", note=problems or answer.reason), draft
    revised, refusals = apply_rewrites(draft, answer.edits)
    return QuestionAnswer(status="NEEDS_UPDATE", note=f"{answer.reason} {refusals}".strip()), revised


def _count_steps(draft: Draft) -> int:
    count = 0
    for path in draft.paths:
        is_among_steps = False
        for block in parse(draft.text(path)):
            if isinstance(block, Heading):
                is_among_steps = bool(_STEPS_HEADING.search(block.text))
                count += bool(_STEP_HEADING.match(block.text))
            elif isinstance(block, Item):
                count += is_among_steps or block.number is not None or block.checked is not None
    return count


def _layout_problems(draft: Draft) -> Iterator[str]:
    if not any(draft.layout(path).headings for path in draft.paths):
        yield "The plan has no headings."
    for path in draft.paths:
        origins = {number: line.origin for number, line in enumerate(draft.file(path), 1) if line.by == "author"}
        blocks = [block for block in parse(draft.text(path).replace("\r", " ")) if block.line in origins]
        items = [block for block in blocks if isinstance(block, Item)]
        numbers = [(item.number, item.line) for item in items if item.number is not None]
        for (before, _), (number, line) in pairwise(numbers):
            if number not in (1, before + 1):
                yield f"Step {number} follows step {before} ({path}:{origins[line]})."
        for block in blocks:
            if isinstance(block, Paragraph) and len(sentences(block.text)) > _MAX_PARAGRAPH_SENTENCES:
                yield f"A paragraph runs past five sentences ({path}:{origins[block.line]})."
