"""New exports that nothing uses and that no entry point offers.

Any other mention of the name, even in a test or a manual, counts as a use: a missed nit costs less than a wrong one.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from jobs.checks.lint.packages import is_public_python_module
from jobs.checks.lint.rule import ANY_LANGUAGE, Hit, Rule, Sighting
from jobs.languages.registry import language_of
from jobs.languages.resolver import Resolver
from jobs.languages.source import Source
from jobs.languages.syntax import Export
from jobs.languages.tsconfig import read_object, strings
from jobs.workspace.snapshot import Snapshot

_WORD = re.compile(r"[\w$]+")
# Files whose exports a package or a framework offers by convention.
_ENTRY_POINT = re.compile(
    r"(^|/)(index|mod|main|middleware|instrumentation|handler|extension|gatsby-\w+|\+[\w.]+)\.[cm]?[jt]sx?$"
    r"|(^|/)(pages|routes|api|functions|migrations)/.*\.[cm]?[jt]sx?$|(^|/)(route|page|layout)\.[jt]sx?$"
    r"|\.(stories|d)\.[cm]?[jt]sx?$"
    r"|(^|/)(__init__|apps|admin|models|handler|lambda_function)\.py$|(^|/)(migrations|versions|commands)/.*\.py$"
    r"|\.pyi$"
)
_CALLED_BY_NAME = re.compile(r"main$|pytest_|\w*handler$")
_INERT_MARK = re.compile(r"#\[(?:derive|inline|must_use|doc|repr)|@(?:dataclasses\.)?dataclass")
_GO_PROGRAM = re.compile(r"^package main\b", re.MULTILINE)
_STAR_EXPORT = re.compile(
    r"""export (?:type )?\*(?: as \w+)? from ["']([^"']+)|import \* as \w+ from ["']([^"']+)|from (\S+) import \*"""
)
_BUILD_FOLDER = re.compile(r"^(?:(?:\.|src|source|dist|lib|build|out|esm|cjs)/)+")
_MAX_NAMES_TO_GREP = 20  # git grep reads every line once for each pattern


def _find(source: Source) -> Iterator[Hit]:
    if _ENTRY_POINT.search(source.path):
        return
    exports = [each for each in source.language.syntax.exports(source) if _needs_a_user(each, source)]
    if not exports:
        return
    uses = Counter(_WORD.findall(source.text))
    uses.subtract(_WORD.findall("\n".join(each.text() for each in source.comments)))
    for export in exports:
        if uses[export.name] == 1:
            issue = f"`{export.name}` is exported, but nothing uses it."
            yield Hit.at(export.name_node, issue, "Use it or remove it. If it is public API, test or document it.")


def _needs_a_user(export: Export, source: Source) -> bool:
    if _CALLED_BY_NAME.match(export.name) or not all(_INERT_MARK.match(mark) for mark in export.marks):
        return False
    if source.language.name == "go":
        # Any other package is itself an entry point. A constant may hold its place in an `iota` run.
        is_private = "/internal/" in f"/{source.path}" or _GO_PROGRAM.search(source.text) is not None
        return is_private and export.definition.kind() != "const_spec"
    # Frameworks read Python's module-level variables by name.
    return export.definition.kind() != "assignment"


def _confirm(sightings: Sequence[Sighting], head: Snapshot) -> Iterator[Sighting]:
    files_naming = _count_files_naming({each.hit.code for each in sightings}, head)
    unused = [each for each in sightings if files_naming[each.hit.code] <= 1]
    if not unused:
        return
    resolver = Resolver(head)
    offered_whole = set(_star_imported(head, resolver))
    entry_patterns = cache(lambda manifest: _entry_patterns(head, manifest))
    for each in unused:
        if each.path.endswith(".rs"):
            is_offered = each.line_text.lstrip().startswith("pub ") and bool(resolver.nearest(each.path, "lib.rs"))
        elif each.path.endswith(".py"):
            is_offered = is_public_python_module(head, each.path)
        elif not each.path.endswith(".go") and (manifest := resolver.nearest(each.path, "package.json")):
            inner = _stem(each.path.removeprefix(manifest.removesuffix("package.json")))
            is_offered = any(
                inner.startswith(it[:-1]) if it[-1:] == "*" else inner == it for it in entry_patterns(manifest)
            )
        else:
            is_offered = False
        if not is_offered and each.path not in offered_whole:
            yield each


def _count_files_naming(names: set[str], head: Snapshot) -> Counter[str]:
    texts: Iterable[tuple[str, str]]
    if len(names) <= _MAX_NAMES_TO_GREP:
        texts = ((match.path, match.text) for match in head.search(sorted(names)))
    else:
        texts = ((path, head.text(path) or "") for path in head.entries)
    pairs = {(path, name) for path, text in texts for name in names.intersection(_WORD.findall(text))}
    return Counter(name for _, name in pairs)


def _star_imported(head: Snapshot, resolver: Resolver) -> Iterator[str | None]:
    for match in head.search(["export *", "export type *", "import *"]):
        if language_of(match.path) and (star := _STAR_EXPORT.search(match.text)):
            resolve = resolver.python_module if star[3] else resolver.script
            yield resolve(match.path, star[1] or star[2] or star[3])


def _entry_patterns(head: Snapshot, manifest: str) -> set[str]:
    """What a package.json offers, each as a stem, or as a prefix with a star."""
    package = read_object(head.text(manifest) or "")
    entries = strings([package.get(key) for key in ("main", "module", "browser", "types", "bin", "exports")])
    return {"".join(_stem(entry).partition("*")[:2]) for entry in entries}


def _stem(path: str) -> str:
    """What a source file and its compiled form have in common."""
    return posixpath.splitext(_BUILD_FOLDER.sub("", path))[0].removesuffix(".d")


RULE = Rule("unused-export", {ANY_LANGUAGE: _find}, roles=("source",), confirm=_confirm)
