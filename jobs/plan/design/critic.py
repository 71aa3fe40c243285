"""What the critic is asked, whichever model it is."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from jobs.contracts.findings import Undecided
from jobs.model.fence import fence
from jobs.model.question import ModelAnswer, Question
from jobs.plan.context import PlanCitation, PlanContext
from jobs.plan.draft import Draft

MAX_FINDINGS = 15


# The titles, descriptions and field names here are sent to the model, and cached answers depend on them.
class CriticFinding(ModelAnswer, title="Objection"):
    description = "One fault of the plan."

    severity: Literal["Suggestion", "Moderate", "Critical"]
    issue: str = Field(description="What is wrong and what would come of it. It must make sense by itself.")
    proposal: str = Field(description="The smallest change to the plan that mends it.")
    at: PlanCitation
    files: list[str] = Field(description="The repository's files that bear on it.")


class ScopeChoice(ModelAnswer, title="Liberty"):
    description = "A choice in the plan that only the user may make."

    kind: Literal["exemption", "restriction", "scope_cut"]
    choice: str = Field(description="One sentence on what the plan decides.")
    at: PlanCitation
    user_words: str = Field(description="Words from a `user-words` block that make this very choice. Else empty.")


class Critique(ModelAnswer, title="Critique"):
    description = "All that you hold against the plan."

    objections: list[CriticFinding]
    liberties: list[ScopeChoice]


Critic = Callable[[Question[Critique]], Critique | Undecided]


def critic_question(context: PlanContext, draft: Draft, too_elaborate: Sequence[str]) -> Question[Critique]:
    def check(critique: Critique) -> str | None:
        findings, choices = critique.objections, critique.liberties
        if max(len(findings), len(choices)) > MAX_FINDINGS:
            return f"give at most {MAX_FINDINGS} objections and {MAX_FINDINGS} liberties, the gravest first"
        citations = [*(finding.at for finding in findings), *(choice.at for choice in choices)]
        return "; ".join(error for citation in citations if (error := citation.error_in(draft))) or None

    item = "\n\n".join(["Review the plan.", *(fence("set-aside", proposal) for proposal in too_elaborate)])
    return context.question("critic", Critique, draft, item, check)
