"""All checks, in order. One that crashes counts as failed, and the others still run."""

from collections.abc import Callable, Iterable, Iterator

from bot.doctor.machine import check_git, check_sandbox
from bot.doctor.model import check_model
from bot.doctor.result import DoctorResult
from bot.doctor.service import check_app, check_queue
from config.errors import UsageError
from jobs.service.redaction import redact_secrets

_CHECKS: dict[str, Callable[[], Iterable[DoctorResult]]] = {
    "git": check_git,
    "sandbox": check_sandbox,
    "redis": check_queue,
    "credentials": check_app,
    "model": check_model,
}


def run_checks() -> Iterator[DoctorResult]:
    for name, check in _CHECKS.items():
        try:
            yield from check()
        except UsageError as error:
            yield DoctorResult(name, "fail", "A setting or a program cannot be used.", str(error))
        except Exception as error:  # noqa: BLE001
            fix = "Fix any failure above first. If this one stays, it is a bug in verdictbot: please report it."
            found = redact_secrets(f"The check crashed. {type(error).__name__}: {error}")
            yield DoctorResult(name, "fail", found, fix)
