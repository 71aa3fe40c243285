"""One small, real request to each configured model."""

import secrets
from collections.abc import Iterator

from bot.doctor.result import DoctorResult
from config.prompts.loader import prompt
from config.settings.base import StorageSettings
from config.settings.model import ModelSettings, Role
from jobs.contracts.findings import Undecided
from jobs.model.budget import Budget
from jobs.model.cache import AnswerCache
from jobs.model.model import Model
from jobs.model.question import ModelAnswer, Question

_BUDGET_USD = 1
_SECONDS = 60
_ROLES: tuple[Role, ...] = ("evaluator", "verifier")


class Echo(ModelAnswer, title="Echo"):
    description = "The word that was given."

    word: str


def check_model() -> Iterator[DoctorResult]:
    settings = ModelSettings.load()
    if not settings.is_configured:
        found = "None is configured. All that needs no judgement runs; criteria in prose stay undecided."
        yield DoctorResult("model", "skip", found, "For judgement, set ANTHROPIC_API_KEY or VERDICTBOT_MODEL_PROVIDER.")
        return
    quick = settings.model_copy(update={"model_retries": 1, "model_timeout": min(settings.model_timeout, _SECONDS)})
    no_cache = AnswerCache(StorageSettings.load().data_dir, "doctor", limit_bytes=0)
    for name, role in {settings.model_for(role): role for role in _ROLES}.items():
        yield _ask(Model(quick, Budget(_BUDGET_USD), no_cache), name, role)


def _ask(model: Model, name: str, role: Role) -> DoctorResult:
    word = secrets.token_hex(6)  # new each time, so that no gateway's cache can hide an outage either
    question = Question(prompt=prompt("doctor/ping"), answer=Echo, item=word, role=role, effort="low", max_tokens=2000)
    if isinstance(answer := model.ask(question), Undecided):
        return DoctorResult("model", "fail", f"{name}: {answer.reason}", _fix_for(answer))
    return DoctorResult("model", "ok", f"{name} answered, for ${model.usage().cost_usd:.4f}.")


def _fix_for(undecided: Undecided) -> str:
    if undecided.code == "model-unavailable":
        return "Check ANTHROPIC_BASE_URL, HTTPS_PROXY and the provider's status page, then try again."
    return "Check the key, its credit, and that VERDICTBOT_MODEL and VERDICTBOT_VERIFIER_MODEL name models it may use."
