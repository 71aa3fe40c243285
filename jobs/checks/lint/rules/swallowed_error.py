"""Errors that are caught and then dropped silently."""

from collections.abc import Iterator

from jobs.checks.lint.rule import Rule
from jobs.languages.lint import HANDLE_THE_ERROR, Violation
from jobs.languages.nodes import squeeze
from jobs.languages.source import Source


def _find(source: Source) -> Iterator[Violation]:
    for clause in source.nodes(*source.language.catch_kinds):
        if squeeze(clause.text()).endswith(("{}", "{;}")):
            yield Violation.at(clause, "An empty `catch` swallows the error.", HANDLE_THE_ERROR, code="catch {}")
    yield from source.language.lint.swallowed_errors(source)


RULE = Rule("swallowed-error", _find)
