"""The ways in which one policy asks less than another, apart from its commands. Decides only; reads nothing."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, get_args

from config.policy import GateCheckId, Metric, Policy
from config.rules import DEFAULT_SEVERITY
from jobs.contracts.findings import Phrase

# Through these, the environment changes what a runner selects, loads or starts.
_STEERING_VARIABLES = (
    *("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTHONOPTIMIZE", "GOFLAGS", "MAKEFLAGS", "SKIP", "BASH_ENV", "PATH"),
    *("NPM_CONFIG_SCRIPT_SHELL", "LD_PRELOAD"),
)
_STEERING_NODE_OPTIONS = ("--require", "--import", "--test-", "-r ")
_BY_EVIDENCE = "blocker if reproduced"


class Loosening(NamedTuple):
    key: str
    words: Phrase  # a predicate of the key


def loosenings(old: Policy, new: Policy) -> Iterator[Loosening]:
    for key, before, after, strictest_first in _scales(old, new):
        if strictest_first.index(after) > strictest_first.index(before):
            yield Loosening(key, Phrase(key=f"goes from `{str(before).lower()}` to `{str(after).lower()}`"))
    yield from _patterns("ignore", old.ignore, new.ignore, Phrase(key="now hides"))
    yield from _patterns("plan.paths", new.plan.paths, old.plan.paths, Phrase(key="no longer covers"))
    yield from _more("plan.checklists", new.plan.checklists, old.plan.checklists, Phrase(key="loses"))
    yield from _more(
        "task_spec.blast_radius", old.task_spec.blast_radius, new.task_spec.blast_radius, Phrase(key="now admits")
    )
    yield from _more("task_spec.assignee", old.task_spec.assignee, new.task_spec.assignee, Phrase(key="now admits"))
    yield from _more("boundaries", _borders(new), _borders(old), Phrase(key="no longer forbids"))
    if old.overrides.by:
        logins = [login.lower() for login in new.overrides.by] or ["anyone with write permission"]
        yield from _more("overrides.by", map(str.lower, old.overrides.by), logins, Phrase(key="now admits"))
    for metric in old.metrics:
        if not any(_is_as_strict(each, metric) for each in new.metrics):
            yield Loosening("metrics", Phrase(key=f"no longer holds `{metric.name}` to the same command and bounds"))
    for name, value in new.sandbox.env.items():
        if value != old.sandbox.env.get(name) and _steers(name.upper(), value):
            yield Loosening(
                "sandbox.env", Phrase(key=f"sets `{name}` to `{value}`, which changes what the commands run")
            )


def _scales(old: Policy, new: Policy) -> Iterator[tuple[str, object, object, tuple[object, ...]]]:
    yield "mode", old.mode, new.mode, ("enforce", "observe")
    yield "criteria", old.criteria, new.criteria, ("required", "advisory")
    yield "contracts", old.contracts, new.contracts, ("required", "optional")
    yield "fail_on", old.fail_on, new.fail_on, ("major", "blocker")
    yield "forks", old.forks, new.forks, ("ask", "run")
    yield "overrides.self", old.overrides.by_author, new.overrides.by_author, (False, True)
    yield "plan.required", old.plan.required, new.plan.required, (True, False)
    yield "checkout.submodules", old.checkout.submodules, new.checkout.submodules, (True, False)
    yield "checkout.lfs", old.checkout.lfs, new.checkout.lfs, (True, False)
    for check in get_args(GateCheckId):
        yield f"gate.{check}", old.gate_level(check), new.gate_level(check), ("required", "advisory", "off")
    levels = ("blocker", _BY_EVIDENCE, "major", "nit", "off")
    for rule, default in {**DEFAULT_SEVERITY, "bug": _BY_EVIDENCE}.items():
        yield f"rules.{rule}", old.rules.get(rule, default), new.rules.get(rule, default), levels


def _more(key: str, fewer: Iterable[str], more: Iterable[str], verb: Phrase) -> Iterator[Loosening]:
    return (Loosening(key, _naming(verb, value)) for value in sorted(set(more) - set(fewer)))


def _patterns(key: str, narrow: tuple[str, ...], wide: tuple[str, ...], verb: Phrase) -> Iterator[Loosening]:
    return (Loosening(key, _naming(verb, value)) for value in widened(narrow, wide))


def _naming(verb: Phrase, value: str) -> Phrase:
    return Phrase(key=f"{verb.key} `{value}`", wording=f"{verb.text} `{value}`")


def widened(narrow: tuple[str, ...], wide: tuple[str, ...]) -> list[str]:
    """The patterns by which `wide` may match more than `narrow`: those that it adds, and exceptions that it drops."""
    added = [each for each in wide if not each.startswith("!") and not any(_holds(it, each) for it in narrow)]
    freed = [each[1:] for each in narrow if each.startswith("!") and each not in wide]
    return added + freed if wide else []


def _holds(outer: str, inner: str) -> bool:
    folder = outer.removeprefix("./").removesuffix("**").strip("/")
    return outer == inner or not folder or f"{inner.removeprefix('./')}/".startswith(f"{folder}/")


def _borders(policy: Policy) -> list[str]:
    return [f"{source} → {denied}" for each in policy.boundaries for source in each.source for denied in each.deny]


def _is_as_strict(new: Metric, old: Metric) -> bool:
    keeps_floor = old.min is None or (new.min is not None and new.min >= old.min)
    keeps_ceiling = old.max is None or (new.max is not None and new.max <= old.max)
    return new.command == old.command and keeps_floor and keeps_ceiling


def _steers(name: str, value: str) -> bool:
    return name in _STEERING_VARIABLES or (name == "NODE_OPTIONS" and any(it in value for it in _STEERING_NODE_OPTIONS))
