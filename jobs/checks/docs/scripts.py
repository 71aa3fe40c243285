"""Package scripts, make targets, just recipes and installed commands that a change removed."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

from jobs.checks.docs.passages import Passage
from jobs.checks.docs.removals import Removal
from jobs.contracts.requirements import Document
from jobs.formats.data import table
from jobs.formats.makefile import read_targets
from jobs.languages.roles import is_test_data, role_of
from jobs.workspace.change import Change, FileChange

_RECIPE = re.compile(r"(?m)^(?:alias +([\w-]+) *:=|@?([\w-]+)(?: [^:\n]*)?:(?!=))")
_OPTIONS = r"(?: -[\w=-]+){0,4}"


@dataclass(frozen=True)
class _Runner:
    manifest: re.Pattern[str]
    read: Callable[[str], Collection[str]]
    call: str  # a pattern for what stands before the name


def _package(text: str, *keys: str) -> list[str]:
    package = json.loads(text)
    return [name for key in keys for name in table(package, key)]


def _installed(text: str) -> list[str]:
    project = tomllib.loads(text)
    return [*table(project, "project", "scripts"), *table(project, "tool", "poetry", "scripts")]


_PACKAGE = re.compile(r"package\.json")
_COMMAND_START = r"(?:^[ \t]*(?:[$>] )?|\b(?:npx|uvx|uv run|poetry run) )"
_RUNNERS = (
    _Runner(
        _PACKAGE,
        lambda text: _package(text, "scripts"),
        rf"\b(?:(?:npm|pnpm|yarn|bun){_OPTIONS} run(?:-script)?{_OPTIONS} |(?:pnpm|yarn) |npm (?=test|start))",
    ),
    _Runner(_PACKAGE, lambda text: _package(text, "bin"), _COMMAND_START),
    _Runner(re.compile(r"pyproject\.toml"), _installed, _COMMAND_START),
    _Runner(re.compile(r"(?:GNUm|M|m)akefile|.+\.mk"), read_targets, rf"\bmake{_OPTIONS} "),
    _Runner(
        re.compile(r"\.?[jJ]ustfile|.+\.just"), lambda text: [a or b for a, b in _RECIPE.findall(text)], r"\bjust "
    ),
)
_BUILT_IN = ("install", "publish", "pack", "version", "audit", "link", "update", "upgrade", "add", "init", "create")


def removed_scripts(change: Change, file: FileChange) -> Iterator[Removal]:
    old_path = file.old_path
    if old_path is None or is_test_data(old_path) or role_of(old_path) != "other":
        return
    for runner in _RUNNERS:
        if runner.manifest.fullmatch(posixpath.basename(old_path)):
            old, new = _names(runner, change.old_text(file)), _names(runner, change.new_text(file))
            for name in sorted(old - new) if old is not None and new is not None else ():
                still_exists = partial(_still_exists, runner, name, change)
                yield Removal("script", name, old_path, partial(_is_named, runner, name, old_path), still_exists)


def _names(runner: _Runner, text: str) -> set[str] | None:
    """None for a file that cannot be parsed, which is for the verification to object to."""
    try:
        return {name for name in runner.read(text) if name and name.isprintable()} if text else set()
    except (ValueError, RecursionError):
        return None


def _is_named(runner: _Runner, name: str, old_path: str, passage: Passage, page: Document) -> bool:
    folder = posixpath.dirname(old_path)
    is_in_scope = page.source.startswith(f"{folder}/") or posixpath.basename(folder) in page.text
    is_called = re.search(rf"{runner.call}{re.escape(name)}(?![\w:./-]| ?=)", passage.text) is not None
    return passage.is_code and is_in_scope and is_called


def _still_exists(runner: _Runner, name: str, change: Change, passage: Passage) -> bool:
    """Another manifest has it, a pattern rule takes it, or the package manager runs something else by that name."""
    is_bare = runner.manifest is _PACKAGE and " run" not in passage.text
    for path in change.head.entries:
        if runner.manifest.fullmatch(posixpath.basename(path)) and not is_test_data(path):
            text = change.head.text(path) or ""
            if {name, "%"} & (_names(runner, text) or set()) or (is_bare and f'"{name}":' in text):
                return True
    return is_bare and name in _BUILT_IN
