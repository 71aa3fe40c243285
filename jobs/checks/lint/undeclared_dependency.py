"""New dependencies that nobody mentioned. This rule compares manifests, not syntax trees."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from config.text import shorten
from jobs.checks.lint.results import unread
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Finding
from jobs.ecosystems.registry import dependencies_in, dependency_aliases, is_manifest, opt_in_dependencies
from jobs.formats.data import DataError
from jobs.languages.roles import is_auxiliary, role_of
from jobs.workspace.change import Change, FileChange

RULE_ID = "undeclared-dependency"

_NAME = re.compile(r"@?\w[\w./@-]*")
_BACKPORT = re.compile(r"""; ?python_(?:full_)?version ?<=? ?\\?["']3\.""")  # it stands in for the standard library


def find_undeclared(change: Change, files: Iterable[FileChange], mentions: str) -> CheckResult:
    added: list[tuple[FileChange, str]] = []
    removed: set[str] = set()
    undecided = []
    for file in (file for file in files if is_manifest(file.path)):
        try:
            if file.content != "text" and file.status != "deleted":
                raise DataError(f"it is {file.content}")
            now = {_canonical(name): name for name in dependencies_in(file.path, change.new_text(file))}
        except DataError as error:
            undecided.append(unread(file, f"it is not a valid manifest ({shorten(str(error), 120)})", "Fix it"))
            continue
        before = _on_base(change, file)
        added += [(file, name) for key, name in now.items() if key not in before]
        removed |= before - now.keys()
    # An entry that only went from one manifest to another is not new.
    mentioned = _names_in(mentions) if added else set()
    new = [(file, name) for file, name in added if _canonical(name) not in removed]
    undeclared = [(file, name) for file, name in new if mentioned.isdisjoint(_spellings(file, name))]
    return CheckResult(tuple(_findings(change, undeclared)), tuple(undecided))


def _on_base(change: Change, file: FileChange) -> set[str]:
    text = change.old_text(file)
    try:
        return set(map(_canonical, dependencies_in(file.old_path or file.path, text)))
    except DataError:
        return _names_in(text)  # the change fixes a broken manifest


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.casefold()).strip("-/")


def _names_in(text: str) -> set[str]:
    """Every word, and every run of its parts: `lodash@4` and a link to `owner/lodash` both name `lodash`."""
    names = set()
    for word in _NAME.findall(text):
        steps = [_canonical(step) for step in re.split(r"/|(?<=.)@", word)[:8]]
        names |= {"/".join(steps[start:stop]) for stop in range(len(steps) + 1) for start in range(stop)}
        names.add(_canonical(word.partition(".")[0]))  # `yaml.load` names `yaml`
    return names


def _spellings(file: FileChange, name: str) -> set[str]:
    return {_canonical(name), *dependency_aliases(file.path, _canonical(name))}


def _findings(change: Change, undeclared: list[tuple[FileChange, str]]) -> Iterator[Finding]:
    added_lines = cache(lambda path: _added_lines_by_name(change, change.by_path[path]))
    opt_in = cache(lambda path: opt_in_dependencies(path, change.head.text(path) or ""))
    majors: set[str] = set()  # one name in two manifests is one decision
    for file, name in undeclared:
        folder = file.path[: file.path.rfind("/") + 1]
        is_shipped = not (name in opt_in(file.path) or is_auxiliary(folder) or role_of(folder) == "test")
        line, text = added_lines(file.path).get(_canonical(name), (None, name))
        is_major = is_shipped and not _BACKPORT.search(text) and _canonical(name) not in majors
        majors |= {_canonical(name)} if is_major else set()
        yield Finding.of(
            RULE_ID,
            f"`{name}` is a new dependency that the spec, the notes and the description never mention.",
            anchor=name,
            severity=None if is_major else "nit",
            path=file.path,
            line=line,
            cause=file.path,
            evidence=shorten(text, 240),
            suggestion="Name it in the description and say why it is needed, or do without it.",
        )


def _added_lines_by_name(change: Change, file: FileChange) -> dict[str, tuple[int, str]]:
    lines = change.new_text(file).split("\n")
    # A script such as `"test": "vitest"` names the package too, so a line that starts with the name wins.
    added = [(number, lines[number - 1]) for number in sorted(file.added_lines, reverse=True)]
    anywhere = {name: (number, text) for number, text in added for name in _names_in(text)}
    return anywhere | {_canonical(first[0]): (number, text) for number, text in added if (first := _NAME.search(text))}
