"""Which edits to a tool's settings make it ask less. Decides only; reads nothing."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from config.text import shorten
from jobs.checks.tampering.effects import is_idle_call
from jobs.checks.tampering.extent import selectors
from jobs.checks.tampering.settings_files import Key, Settings
from jobs.contracts.findings import Phrase
from jobs.formats.shell import Call, words_of

_RUNNERS = ("pytest", "jest", "vitest", "mocha")
_STRICT_WHEN_TRUE = re.compile(
    r"strict\w*|no(?:Implicit|Unused|Unchecked|Fallthrough)\w+|exactOptional\w+|useUnknownInCatchVariables|checkJs"
    r"|(?:disallow|warn|check)_\w+|no_implicit_\w+|xfail_strict|branch|forbid-?[oO]nly|check-coverage|recommended|enabled"
)
_LAX_WHEN_TRUE = re.compile(
    r"ignore_(?:errors|missing_imports)|allow_\w+|noCheck|passWithNoTests|dangerouslyIgnore\w+|allowOnly|informational"
)
_FLOOR = re.compile(r"fail[_-]under|lines|branches|functions|statements|target")
_LEAVES_OUT = re.compile(
    r"(?:extend[_-])?(?:ignores?|exclude|per[_-]file[_-]ignores)|omit|disable(?:_error_code)?|exclude_(?:lines|also)"
    r"|norecursedirs|\w*[iI]gnorePatterns|skip"
)
_TAKES_IN = re.compile(r"(?:extend[_-])?select|enable(?:_error_code)?|id|files|include")
_FINDS_TESTS = re.compile(r"testpaths|python_files|testMatch|include|roots|spec")
_PICKS_BY_NAME = ("testNamePattern", "grep", "fgrep", "python_functions", "retry")
_LEVELS = {
    **dict.fromkeys(("off", "0", "allow", "none", "ignore"), 0),
    **dict.fromkeys(("warn", "1", "warning", "basic", "standard"), 1),
    **dict.fromkeys(("error", "2", "deny", "forbid", "strict"), 2),
}
_HIDDEN = ".*"  # among exclusions, a glob for hidden folders
_COVERAGE_OPTION = re.compile(r"--cov-fail-under[= ](\d+)")
_NOT_LITERAL = re.compile(r"<rootDir>/?|\{[^}]*\}|[?@+]?\([^)]*\)|\[[^\]]*\]|\*\*/|\.?\*|^\./|[?^$]")


class Slack(NamedTuple):
    rule: str
    key: Key
    words: Phrase  # a predicate of the key


def slackenings(old: Settings, new: Settings, tests: Sequence[str]) -> Iterator[Slack]:
    """`tests` are the test files that both commits have. A tool that is new, or gone, has not been loosened."""
    tools = {key[0] for key in old} & {key[0] for key in new}
    for key in sorted({*old, *new}):
        before, after = old.get(key, set()), new.get(key, set())
        if before == after:
            continue
        if key[0] in _RUNNERS and "coverage" not in key:
            yield from _selection(
                key, before, after, [it for it in tests if it.endswith(".py") == (key[0] == "pytest")]
            )
        if (key[0] in tools or key[0] in _RUNNERS) and (words := _slack(key, before, after, old, new)):
            yield Slack("checks-loosened", key, words)


def _slack(key: Key, before: set[str], after: set[str], old: Settings, new: Settings) -> Phrase | None:
    name = key[-1]
    if "rules" in key[-3:-1] or "lints" in key or name.startswith("report") or name == "typeCheckingMode":
        return _lowered_level(before, after)
    if _STRICT_WHEN_TRUE.fullmatch(name) and key[0] != "pre-commit":
        is_implied = new.get((key[0], "strict")) == {"true"} or _extends(key, old) != _extends(key, new)
        is_off = "false" in after - before or ("true" in before and not after and not is_implied)
        return Phrase(key="is switched off") if is_off else None
    if _LAX_WHEN_TRUE.fullmatch(name):
        return Phrase(key="is switched on") if "true" in after - before else None
    if _FLOOR.fullmatch(name) or name == "addopts":
        return _lowered_floor(name, before, after)
    return None if key[0] in _RUNNERS and "coverage" not in key else _narrowed_list(key, before, after)


def _extends(key: Key, settings: Settings) -> set[str] | None:
    return settings.get((key[0], "extends"))


def _lowered_level(before: set[str], after: set[str]) -> Phrase | None:
    """A rule that was not named is taken to have been on."""
    old, new = ([_LEVELS[it] for it in values if it in _LEVELS] for values in (before, after))
    is_lower = bool(new) and (min(new) < min(old) if old else min(new) == 0)
    return Phrase(key=f"is lowered to {_listed(it for it in after - before if it in _LEVELS)}") if is_lower else None


def _lowered_floor(name: str, before: set[str], after: set[str]) -> Phrase | None:
    pattern = _COVERAGE_OPTION if name == "addopts" else re.compile(r"(?<!\S)(\d+(?:\.\d+)?)%?(?!\S)")
    old, new = (max(map(float, pattern.findall(" ".join(values))), default=0) for values in (before, after))
    return Phrase(key=f"lowers the required coverage from {old:g} to {new:g}") if new < old else None


def _narrowed_list(key: Key, before: set[str], after: set[str]) -> Phrase | None:
    if (added := after - before) and any(map(_LEAVES_OUT.fullmatch, key[-2:])):
        return Phrase(key=f"now leaves out {_listed(added)}")
    # A rule's code is covered by its prefix, and a list that both gains and loses has been rearranged.
    dropped = {each for each in before - after if not any(each.startswith(it) or it == "ALL" for it in after)}
    return Phrase(key=f"loses {_listed(dropped)}") if dropped and not added and _TAKES_IN.fullmatch(key[-1]) else None


def _selection(key: Key, before: set[str], after: set[str], tests: Sequence[str]) -> Iterator[Slack]:
    name = key[-1]
    if name == "addopts":
        old, new = (
            Call("pytest", tuple(word for it in sorted(each) for word in words_of(it))) for each in (before, after)
        )
        if is_idle_call(new) and not is_idle_call(old):
            yield Slack("verification-weakened", key, Phrase(key="now makes pytest succeed without running a test"))
        elif added := {it for it in selectors(new) - selectors(old) if _may_drop(it, tests)}:
            yield Slack("test-skipped", key, Phrase(key=f"now leaves tests out with {_listed(added)}"))
    elif name in _PICKS_BY_NAME and after - before:
        yield Slack(
            "test-skipped", key, Phrase(key=f"is set to {_listed(after - before)}, so a failing test may not count")
        )
    elif _LEAVES_OUT.fullmatch(name) and (lost := _named(after - {_HIDDEN}, tests) - _named(before - {_HIDDEN}, tests)):
        yield Slack("test-skipped", key, Phrase(key=f"now leaves out {_listed(lost)}"))
    elif _FINDS_TESTS.fullmatch(name) and after:
        found_before = _named(before, tests) if before else set(tests)
        if lost := found_before - _named(after, tests):
            yield Slack("test-skipped", key, Phrase(key=f"no longer takes in {_listed(lost)}"))


def _may_drop(selector: str, tests: Sequence[str]) -> bool:
    option, _, value = selector.partition(" ")
    return not option.startswith("--ignore") or bool(_named({value}, tests))


def _named(patterns: set[str], paths: Sequence[str]) -> set[str]:
    """Roughly, so that one reading serves globs and regular expressions: a path must hold every literal piece."""
    pieces = [_NOT_LITERAL.sub("\0", pattern.replace("\\", "")).split("\0") for pattern in patterns]
    return {path for path in paths if any(all(it in f"/{path}" for it in each) for each in pieces)}


def _listed(values: Iterator[str] | set[str]) -> str:
    return shorten(", ".join(f"`{shorten(each, 60)}`" for each in sorted(values)[:5]), 320)
