"""One request and what came of it, in values that need no SDK."""

from dataclasses import dataclass, field
from typing import Any

from config.prices import Tokens
from jobs.model.faults import NoAnswerError
from jobs.model.question import Answer
from jobs.model.tools import Tool

Json = dict[str, Any]

OFF_SCHEMA = "schema_enforcement_failed"  # a stop reason


@dataclass(frozen=True)
class Request:
    model: str
    system: list[Json]
    messages: list[Json]
    answer: type[Answer]
    tools: tuple[type[Tool], ...]
    effort: str
    prompt_tokens: int  # never fewer than the API will count
    max_tokens: int


@dataclass(frozen=True)
class Reply:
    stop_reason: str
    content: list[Json]
    tokens: Tokens

    @property
    def text(self) -> str:
        """The answer. Earlier blocks may be remarks on the way to it."""
        texts = (block["text"] for block in reversed(self.content) if block["type"] == "text")
        return next(filter(str.strip, texts), "")

    @property
    def tool_calls(self) -> list[Json]:
        return [block for block in self.content if block["type"] == "tool_use"]


@dataclass(frozen=True)
class Failure:
    error: NoAnswerError
    tokens: Tokens = field(default_factory=Tokens)
    retry_after: float | None = None

    @property
    def may_pass(self) -> bool:
        return self.error.undecided.code == "model-unavailable"


def unavailable(cause: str) -> NoAnswerError:
    return NoAnswerError("model-unavailable", f"The model {cause}. Review again later.")
