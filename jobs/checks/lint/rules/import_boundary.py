"""Imports that cross a line which the project has drawn."""

from collections.abc import Iterator, Sequence

from config.globs import matches
from jobs.checks.lint.import_rules import ImportRule
from jobs.checks.lint.rule import Rule
from jobs.languages.lint import Violation
from jobs.languages.source import Source
from jobs.languages.syntax import Import, ImportGraph
from jobs.languages.testing import is_test_code

_SUGGESTION = "Reach it through a layer that this one may use, or move the code to where the import is allowed."


def rule(boundaries: Sequence[ImportRule], imports: ImportGraph) -> Rule:
    def find(source: Source) -> Iterator[Violation]:
        applicable = [boundary for boundary in boundaries if matches(source.path, boundary.source)]
        for imported in source.language.syntax.imports(source) if applicable else ():
            files = imports.resolve(source, imported)
            for boundary in applicable:
                target = _forbidden(boundary, source, imported, files)
                if target and (boundary.covers_tests or not is_test_code(imported.node, source)):
                    issue = f"This imports `{target}`. {boundary.origin}"
                    yield Violation.at(imported.node, issue, _SUGGESTION, code=target)

    return Rule("import-boundary", find)


def _forbidden(boundary: ImportRule, source: Source, imported: Import, files: Sequence[str]) -> str | None:
    for file in files:
        # Under `from: src/**` and `deny: src/db/**`, the files of src/db may still use each other.
        is_neighbour = matches(source.path, boundary.deny) and matches(file, boundary.source)
        if matches(file, boundary.deny) and not is_neighbour:
            return file
    if imported.module.startswith(".") or (files and matches(source.path, boundary.deny)):
        return None
    names = source.language.syntax.import_names(imported)
    return imported.module if any(matches(name, boundary.deny) for name in names) else None
