"""Package scripts, make targets, just recipes and installed commands that a change removed."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial

from jobs.checks.docs.passages import Passage
from jobs.checks.docs.removals import Removal
from jobs.contracts.requirements import Document
from jobs.ecosystems.base import CommandTable
from jobs.ecosystems.registry import ecosystems
from jobs.formats import makefile
from jobs.languages.roles import is_test_data, role_of
from jobs.workspace.change import Change, FileChange

_RECIPE = re.compile(r"(?m)^(?:alias +([\w-]+) *:=|@?([\w-]+)(?: [^:\n]*)?:(?!=))")
_TASK_RUNNERS = (
    CommandTable((*makefile.NAMES, "*.mk"), makefile.read_targets, r"\bmake(?: -[\w=-]+){0,4} "),
    CommandTable(
        ("[jJ]ustfile", ".[jJ]ustfile", "*.just"),
        lambda text: [alias or recipe for alias, recipe in _RECIPE.findall(text)],
        r"\bjust ",
    ),
)


def removed_scripts(change: Change, file: FileChange) -> Iterator[Removal]:
    old_path = file.old_path
    if old_path is None or is_test_data(old_path) or role_of(old_path) != "other":
        return
    for commands in (*(table for ecosystem in ecosystems() for table in ecosystem.command_tables), *_TASK_RUNNERS):
        if _is_defined_in(commands, old_path):
            old, new = _names(commands, change.old_text(file)), _names(commands, change.new_text(file))
            for name in sorted(old - new) if old is not None and new is not None else ():
                still_exists = partial(_still_exists, commands, name, change)
                yield Removal("script", name, old_path, partial(_is_named, commands, name, old_path), still_exists)


def _is_defined_in(commands: CommandTable, path: str) -> bool:
    return any(fnmatchcase(posixpath.basename(path), name) for name in commands.manifests)


def _names(commands: CommandTable, text: str) -> set[str] | None:
    """None for a file that cannot be parsed, which the commands will report."""
    try:
        return {name for name in commands.read(text) if name and name.isprintable()} if text else set()
    except ValueError:
        return None


def _is_named(commands: CommandTable, name: str, old_path: str, passage: Passage, page: Document) -> bool:
    folder = posixpath.dirname(old_path)
    is_in_scope = page.source.startswith(f"{folder}/") or posixpath.basename(folder) in page.text
    is_called = re.search(rf"{commands.call}{re.escape(name)}(?![\w:./-]| ?=)", passage.text) is not None
    return passage.is_code and is_in_scope and is_called


def _still_exists(commands: CommandTable, name: str, change: Change, passage: Passage) -> bool:
    """Another manifest has it, a pattern rule takes it, or the package manager runs something else by that name."""
    is_bare = bool(commands.built_in) and " run" not in passage.text
    for path in change.head.entries:
        if _is_defined_in(commands, path) and not is_test_data(path):
            text = change.head.text(path) or ""
            if {name, "%"} & (_names(commands, text) or set()) or (is_bare and f'"{name}":' in text):
                return True
    return is_bare and name in commands.built_in
