"""Why a question got no answer."""

from typing import Literal

from jobs.contracts.findings import Undecided

Code = Literal["model-unavailable", "model-budget", "model-refused", "model-failed"]


class NoAnswerError(Exception):
    """Never leaves this package: callers get `undecided`. Only `model-unavailable` is worth asking again later."""

    def __init__(self, code: Code, reason: str) -> None:
        super().__init__(reason)
        self.undecided = Undecided(code=code, reason=reason)


def unavailable(cause: str) -> NoAnswerError:
    return NoAnswerError("model-unavailable", f"The model {cause}. Review again later.")
