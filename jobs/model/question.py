"""One thing to ask a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from config.settings.model import Role
from jobs.model.sources import Sources


class Answer(BaseModel):
    """The base of answer types. Their docstrings and field descriptions are sent to the model.

    The API takes no recursion, no `dict` fields and few optional ones: make every field required. In a `Literal`, put
    the choice that claims least first. Ask for conclusions: a field for the model's reasoning can bring a refusal.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)


A = TypeVar("A", bound=Answer)


@dataclass(frozen=True, kw_only=True)
class Question(Generic[A]):
    """Pass all text that others wrote through `fence`. Put in no commit id or timing: an answer is kept by its inputs.

    Questions that differ only in `item` and `check` share one entry of the prompt cache.
    """

    prompt: str  # the task, from `config.prompts`; the ground rules on fences and citations are put before it
    answer: type[A]
    item: str
    context: tuple[str, ...] = ()
    role: Role = "evaluator"
    sources: Sources | None = None  # what the tools read; with None there are no tools
    # Says what is wrong with an answer, such as a false citation. The model is told, and has one more try.
    check: Callable[[A], str | None] | None = None
    effort: Literal["low", "medium", "high"] = "medium"
    max_tokens: int = 12_000  # for each reply, thinking included

    def fault_in(self, answer: A) -> str | None:
        return self.check(answer) if self.check else None
