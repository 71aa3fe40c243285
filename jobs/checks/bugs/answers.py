"""The model's answers about bugs."""

from typing import Literal

from pydantic import Field

from jobs.model.citations import Citation
from jobs.model.question import ModelAnswer
from jobs.model.verify import Verification

Runner = Literal["pytest", "python", "vitest", "jest", "node", "go", "cargo"]


class SuspectedBug(ModelAnswer, title="Suspect"):
    code: Citation = Field(description="From `head`: the changed line that is at fault, or the next after a removal.")
    trigger: str = Field(description="One sentence: the input or the order of events that sets it off.")
    consequence: str = Field(description="One sentence: what then happens, and what should.")


class BugSearch(ModelAnswer, title="BugSearch"):
    description = "The suspected bugs of one kind in one part of a change. Most parts have none."

    suspects: list[SuspectedBug]


class Reproduction(ModelAnswer, title="Reproduction"):
    description = "One new test file that fails because of the bug."

    runner: Runner
    path: str = Field(description="From the repository's root. Placed and named so that the runner picks it up.")
    code: str


class BugVerification(Verification, title="BugVerification"):
    description = "Whether a suspected bug is real, and brought by this change."

    issue: str = Field(description="If confirmed, one or two sentences: what sets it off, and what goes wrong.")
    suggestion: str = Field(description="If confirmed, one sentence: the smallest change that mends it.")
    replacement: str | None = Field(description="The suspected line, mended and indented, if that alone is the cure.")
    promise: Citation | None = Field(description="From `head`: words or a caller that say what the code must do.")
    reproduction: Reproduction | None
