"""How much of a commit a tool's run takes in."""

import re
from collections.abc import Sequence
from functools import cached_property

from jobs.contracts.findings import Phrase
from jobs.ecosystems.files import is_within
from jobs.ecosystems.tool import ToolCall
from jobs.formats.shell import Call
from jobs.languages.registry import dialect_of, language_of
from jobs.languages.roles import is_test_data, role_of
from jobs.workspace.snapshot import Snapshot

_SELECTING_OPTIONS = (
    *("-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--lf", "--last-failed", "-t", "-g", "--grep", "--fgrep"),
    *("--testNamePattern", "--testPathPattern", "--testPathPatterns", "--testPathIgnorePatterns", "--exclude"),
    *("--test-name-pattern", "--test-skip-pattern", "--test-only", "--changed", "--onlyChanged", "--shard"),
    *("-run", "-skip", "-short", "--skip", "--passWithNoTests", "-u", "--update", "--updateSnapshot"),
)
_SUPPORT = re.compile(r"(?:setup|helpers?|utils?|conftest|__init__|config)\.\w+$", re.I)
_LANGUAGES = {"python": ("python",), "node": ("javascript", "typescript", "tsx"), "cargo": ("rust",), "go": ("go",)}


def is_same_tool(old: ToolCall, new: ToolCall) -> bool:
    """`ruff format` is another tool than `ruff check`, and an unknown program is told by its first word."""
    if not old.known:
        return old.tool == new.tool and old.call.operands[:1] == new.call.operands[:1]
    return old.tool == new.tool and ("format" in old.call.operands[:1]) == ("format" in new.call.operands[:1])


def selectors(call: Call) -> set[str]:
    """The options, with their values, that leave tests out or accept what they produce."""
    pairs = zip(call.arguments, (*call.arguments[1:], ""), strict=False)
    return {
        word.replace("=", " ", 1) if "=" in word or value.startswith("-") else f"{word} {value}".strip()
        for word, value in pairs
        if word.partition("=")[0] in _SELECTING_OPTIONS
    }


class Extent:
    """Old runs and new are both measured on the head, so that files which moved or went are not missed."""

    def __init__(self, head: Snapshot) -> None:
        self._head = head

    def files(self, run: ToolCall) -> set[str]:
        """The tests that it runs, or the sources that it checks. A path that holds none was an option's value."""
        facts = run.known
        kind = facts.kind if facts else run.kind
        role = "test" if kind == "test" and run.tool != "cargo test" else "source"
        wanted = [it for it in self._code[role] if not facts or dialect_of(it) in _LANGUAGES[facts.ecosystem]]
        named = {path for path in wanted if any(is_within(path, target) for target in run.targets)}
        return named or {path for path in wanted if is_within(path, run.folder)}

    def twins(self, old: ToolCall, runs: Sequence[ToolCall]) -> list[ToolCall]:
        """The runs of the same tool that do some of the same work."""
        return [run for run in runs if is_same_tool(old, run) and self.overlap(old, run)]

    def overlap(self, old: ToolCall, new: ToolCall) -> bool:
        files = self.files(old)
        return not files or not files.isdisjoint(self.files(new))

    def narrowing(self, old: ToolCall, twins: Sequence[ToolCall]) -> Phrase | None:
        """How they fall short of the old run, if they do: a clause."""
        added = [sorted(selectors(run.call) - selectors(old.call)) for run in twins]
        if added and all(added):
            return Phrase(key=f"is limited by `{' '.join(added[0])}`")
        lost = self.files(old).difference(*map(self.files, twins))
        return Phrase(key=f"no longer takes in `{min(lost)}`") if lost else None

    @cached_property
    def _code(self) -> dict[str, list[str]]:
        roles = {path: role_of(path) for path in self._head.entries if language_of(path) and not is_test_data(path)}
        return {
            "source": [path for path, role in roles.items() if role == "source"],
            "test": [path for path, role in roles.items() if role == "test" and not _SUPPORT.search(path)],
        }
