"""All checks in order, and those that every review needs: git, the sandbox with its toolchains, and the model."""

import re
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bot.doctor.result import DoctorResult
from bot.doctor.service import check_app, check_queue
from config.errors import UsageError
from config.prompts.loader import prompt
from config.settings.base import StorageSettings
from config.settings.model import ModelSettings, Role
from jobs.contracts.findings import Undecided
from jobs.ecosystems.registry import all_toolchains
from jobs.model.budget import Budget
from jobs.model.cache import AnswerCache
from jobs.model.model import Model
from jobs.model.question import ModelAnswer, Question
from jobs.sandbox.base import Sandbox, SandboxError, SandboxResult, SandboxRun, default_sandbox
from jobs.service.redaction import redact_secrets
from jobs.workspace.git import Repository, run_git
from jobs.workspace.snapshot import Snapshot

_OLDEST_GIT = (2, 32)  # the first to take all its configuration from variables
_VERSION = re.compile(r"\d{1,4}(?:\.\d{1,4}){1,2}")
_TOOLS = {"make": "--version", "cc": "--version", **all_toolchains().version_options}
_VERSION_SCRIPT = 'if command -v {0} >/dev/null; then out=$({0} {1} 2>&1); echo {0} $? $(echo "$out" | head -n 3); fi'
_INSTALL_TOOLS = "Install what your repositories build with on the worker's PATH, or name an image in `sandbox.image`."
_FIX_OUTAGE = "Check ANTHROPIC_BASE_URL, HTTPS_PROXY and the provider's status page, then try again."
_FIX_KEY = "Check the key, its credit, and that VERDICTBOT_MODEL and VERDICTBOT_VERIFIER_MODEL name models it may use."
_BUDGET_USD = 1
_SECONDS = 60
_ROLES: tuple[Role, ...] = ("evaluator", "verifier")


def run_checks() -> Iterator[DoctorResult]:
    """One that crashes counts as failed, and the others still run."""
    checks = (check_git, check_sandbox, check_queue, check_app, check_model)
    for name, check in zip(("git", "sandbox", "redis", "credentials", "model"), checks, strict=True):
        try:
            yield from check()
        except UsageError as error:
            yield DoctorResult(name, "fail", "A setting or a program cannot be used.", str(error))
        except Exception as error:  # noqa: BLE001
            fix = "Fix any failure above first. If this one stays, it is a bug in verdictbot: please report it."
            found = redact_secrets(f"The check crashed. {type(error).__name__}: {error}")
            yield DoctorResult(name, "fail", found, fix)


def check_git() -> Iterator[DoctorResult]:
    version = _version_in(run_git(["--version"], cwd=Path("/")).decode(errors="replace"))
    if version and tuple(map(int, version.split("."))) >= _OLDEST_GIT:
        yield DoctorResult("git", "ok", version)
    else:
        fix = "Install git {}.{} or newer.".format(*_OLDEST_GIT)
        yield DoctorResult("git", "fail", f"Version {version} is too old.", fix)


def check_sandbox() -> Iterator[DoctorResult]:
    sandbox = default_sandbox()
    try:
        sandbox.check()
        outcome = _run_in(sandbox, "\n".join(_VERSION_SCRIPT.format(*tool) for tool in sorted(_TOOLS.items())))
    except SandboxError as error:
        yield DoctorResult("sandbox", "fail", "No command can run, so no review that has one can pass.", str(error))
        return
    yield DoctorResult("sandbox", "ok", "It passed its test of isolation.")
    yield check_toolchains(outcome)


def check_toolchains(outcome: SandboxResult) -> DoctorResult:
    """Each line of the output has a program, its exit code, and its version output."""
    if outcome.stopped:
        fix = "Check the VERDICTBOT_SANDBOX_* caps."
        return DoctorResult("toolchains", "fail", f"Asking for their versions {outcome.stopped}.", fix)
    rows = [words for line in outcome.output.splitlines() if len(words := line.split()) > 1 and words[0] in _TOOLS]
    working = {name: _version_in(" ".join(output)) for name, code, *output in rows if code == "0"}
    found = ", ".join(f"{name} {version}".strip() for name, version in working.items())
    if broken := [name for name, code, *_ in rows if code != "0"]:
        fix = "Add the folders that they need to VERDICTBOT_SANDBOX_SHOW, or put their own `bin` folders on PATH."
        found = f"On PATH, but failing in the sandbox: {', '.join(broken)}. Working: {found or 'none'}."
        return DoctorResult("toolchains", "warn", found, fix)
    if not working:
        return DoctorResult("toolchains", "warn", "The sandbox has no usual compiler or interpreter.", _INSTALL_TOOLS)
    absent = ", ".join(sorted(_TOOLS.keys() - working.keys()))
    return DoctorResult("toolchains", "ok", found + (f". Not there: {absent}." if absent else ""))


def _run_in(sandbox: Sandbox, script: str) -> SandboxResult:
    with tempfile.TemporaryDirectory() as folder, Repository.create(Path(folder)) as repository:
        tree = repository.git("mktree").decode().strip()
        author = {"user.name": "verdictbot", "user.email": "verdictbot@localhost"}
        commit = repository.git("commit-tree", tree, "-m", "Empty", config=author).decode().strip()
        with sandbox.session(Snapshot(repository, commit)) as session:
            return session.run(SandboxRun(script, timeout=120))


def _version_in(text: str) -> str:
    return found[0] if (found := _VERSION.search(text)) else ""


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
        fix = _FIX_OUTAGE if answer.code == "model-unavailable" else _FIX_KEY
        return DoctorResult("model", "fail", f"{name}: {answer.reason}", fix)
    return DoctorResult("model", "ok", f"{name} answered, for ${model.usage().cost_usd:.4f}.")
