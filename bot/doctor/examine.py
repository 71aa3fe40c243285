"""All checks, in order. One that breaks is a failure, and the others still run."""

from collections.abc import Callable, Iterable, Iterator

from bot.doctor.diagnosis import Diagnosis
from bot.doctor.machine import check_git, check_sandbox
from bot.doctor.model import check_model
from bot.doctor.service import check_app, check_queue
from config.errors import UsageError
from jobs.queue.reasons import without_secrets

_CHECKS: dict[str, Callable[[], Iterable[Diagnosis]]] = {
    "git": check_git,
    "sandbox": check_sandbox,
    "redis": check_queue,
    "credentials": check_app,
    "model": check_model,
}


def examine() -> Iterator[Diagnosis]:
    for name, check in _CHECKS.items():
        try:
            yield from check()
        except UsageError as error:
            yield Diagnosis(name, "fail", "A setting or a program cannot be used.", str(error))
        except Exception as error:  # noqa: BLE001
            cure = "Mend any failure above first. If this one stays, it is a fault of verdictbot: please report it."
            found = without_secrets(f"The check broke off. {type(error).__name__}: {error}")
            yield Diagnosis(name, "fail", found, cure)
