"""What the critic is asked, whichever model it is."""

from collections.abc import Callable, Sequence
from typing import Literal

from pydantic import Field

from jobs.contracts.findings import Undecided
from jobs.model.fence import fence
from jobs.model.question import ModelAnswer, Question
from jobs.plan.briefing import Briefing, Spot
from jobs.plan.draft import Draft

MAX_POINTS = 15


class Objection(ModelAnswer, title="Objection"):
    description = "One fault of the plan."

    severity: Literal["Suggestion", "Moderate", "Critical"]
    issue: str = Field(description="What is wrong and what would come of it. It must make sense by itself.")
    proposal: str = Field(description="The smallest change to the plan that mends it.")
    at: Spot
    files: list[str] = Field(description="The repository's files that bear on it.")


class Liberty(ModelAnswer, title="Liberty"):
    description = "A choice in the plan that only the user may make."

    kind: Literal["exemption", "restriction", "scope_cut"]
    choice: str = Field(description="One sentence on what the plan decides.")
    at: Spot
    user_words: str = Field(description="Words from a `user-words` block that make this very choice. Else empty.")


class Critique(ModelAnswer, title="Critique"):
    description = "All that you hold against the plan."

    objections: list[Objection]
    liberties: list[Liberty]


Critic = Callable[[Question[Critique]], Critique | Undecided]


def critic_question(briefing: Briefing, draft: Draft, too_elaborate: Sequence[str]) -> Question[Critique]:
    def fault(critique: Critique) -> str | None:
        spots = [*(each.at for each in critique.objections), *(each.at for each in critique.liberties)]
        if len(critique.objections) > MAX_POINTS or len(critique.liberties) > MAX_POINTS:
            return f"give at most {MAX_POINTS} objections and {MAX_POINTS} liberties, the gravest first"
        return "; ".join(found for each in spots if (found := each.fault(draft))) or None

    item = "\n\n".join(["Review the plan.", *(fence("set-aside", each) for each in too_elaborate)])
    return briefing.question(briefing.task("critic"), Critique, draft, item, fault)
