"""Prints and breakpoints left over from debugging. A breakpoint is wrong anywhere; a print, in library code."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from jobs.checks.lint.rule import LintResult, Rule
from jobs.languages.lint import Violation
from jobs.languages.registry import language_of
from jobs.languages.source import Source, read_source
from jobs.workspace.snapshot import Snapshot

_SHEBANG = re.compile(r"#!(?!\[)")
_COMMAND_LINE = re.compile(r"(?:^|[/_-])(?:cli|commands?)(?:/|\.\w+$)")
_MANY_PRINTS = 3


def _find(source: Source) -> Iterable[Violation]:
    """Printing is the job of a script or a command line."""
    is_library = source.role == "source" and not _SHEBANG.match(source.text) and not _COMMAND_LINE.search(source.path)
    return source.language.lint.debug_output(source, is_library)


def _confirm(results: Sequence[LintResult], head: Snapshot) -> Iterator[LintResult]:
    """In a program, a printed error is a message, and a file with many prints is talking to its user."""

    @cache
    def messages_in(path: str) -> tuple[str, ...]:
        language = language_of(path)
        source = read_source(head, path) if language and language.syntax.ships_a_program(head, path) else None
        if source is None:
            return ()
        lint = source.language.lint
        count = sum(violation.code in lint.plain_prints for violation in _find(source))
        return lint.plain_prints if count >= _MANY_PRINTS else lint.error_prints

    return (result for result in results if result.violation.code not in messages_in(result.path))


RULE = Rule("debug-output", _find, confirm=_confirm)
