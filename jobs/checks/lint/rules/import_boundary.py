"""Imports that cross a line which the project has drawn."""

import re
from collections.abc import Callable, Iterator, Sequence

from config.globs import matches
from jobs.checks.lint.boundaries import ImportRule
from jobs.checks.lint.rule import ANY_LANGUAGE, Hit, Rule
from jobs.languages.imports import Import, find_imports
from jobs.languages.resolver import Resolver
from jobs.languages.source import Source
from jobs.languages.testcases import is_test_code
from jobs.workspace.snapshot import Snapshot

_SUGGESTION = "Reach it through a layer that this one may use, or move the code to where the import is allowed."


def rule(boundaries: Sequence[ImportRule], resolver_for: Callable[[Snapshot], Resolver]) -> Rule:
    def find(source: Source) -> Iterator[Hit]:
        binding = [each for each in boundaries if matches(source.path, each.source)]
        for imported in find_imports(source) if binding else ():
            files = resolver_for(source.snapshot).resolve(source, imported)
            for boundary in binding:
                target = _forbidden(boundary, source, imported, files)
                if target and (boundary.covers_tests or not is_test_code(imported.node, source)):
                    issue = f"This imports `{target}`. {boundary.origin}"
                    yield Hit.at(imported.node, issue, _SUGGESTION, code=target)

    return Rule("import-boundary", {ANY_LANGUAGE: find})


def _forbidden(boundary: ImportRule, source: Source, imported: Import, files: Sequence[str]) -> str | None:
    for file in files:
        # Under `from: src/**` and `deny: src/db/**`, the files of src/db may still use each other.
        is_neighbour = matches(source.path, boundary.deny) and matches(file, boundary.source)
        if matches(file, boundary.deny) and not is_neighbour:
            return file
    if files and matches(source.path, boundary.deny):
        return None
    names = _package_names(imported, source.language.name)
    return imported.module if any(matches(name, boundary.deny) for name in names) else None


def _package_names(imported: Import, language: str) -> list[str]:
    """The ways in which a rule may name the module itself: `sqlalchemy` covers `sqlalchemy.orm`."""
    module = imported.module
    if module.startswith("."):
        return []
    if language in ("javascript", "go"):
        return [module, module.removeprefix("node:")]
    full = [f"{module}.{name}" for name in imported.names.values()] or [module]
    return [each[: end.start()] for each in full for end in re.finditer(r"\.|::|$", each) if end.start()]
