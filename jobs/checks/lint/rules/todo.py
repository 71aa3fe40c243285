"""Work that a comment says is unfinished."""

import re
from collections.abc import Iterator

from jobs.checks.lint.rule import Rule
from jobs.languages.lint import FINISH_THE_WORK, Violation
from jobs.languages.nodes import line_of
from jobs.languages.source import Source

# A mark opens a line of a comment, or has a colon or an owner after it. "A todo list" and `XXX-XXXX` are prose.
_MARK = re.compile(
    r"(?:^[\s/*#!-]*|\s(?://|#) ?)(?:(TODO|FIXME|XXX)(?![\w-]|\.\w)|(?i:@(todo|fixme)\b|(todo|fixme) ?(?:[:(]|$)))"
    r"|\s(TODO|FIXME)[:(]"
)
_MAYBE = re.compile("todo|fixme|xxx", re.IGNORECASE)


def _find(source: Source) -> Iterator[Violation]:
    for comment in source.comments:
        if not _MAYBE.search(text := comment.text()):
            continue
        for number, line in enumerate(text.split("\n"), line_of(comment)):
            if match := _MARK.search(line):
                mark = next(filter(None, match.groups())).upper()
                yield Violation(
                    number, line, range(number, number + 1), f"A {mark} comment is left in.", FINISH_THE_WORK
                )
    yield from source.language.lint.unfinished_code(source)


RULE = Rule("todo", _find)
