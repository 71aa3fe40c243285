"""Work that a comment says is unfinished."""

import re
from collections.abc import Iterator

from jobs.checks.lint.rule import ANY_LANGUAGE, Hit, Rule
from jobs.languages.nodes import field_text, line_of
from jobs.languages.source import Source

# A mark opens a line of a comment, or has a colon or an owner after it. "A todo list" and `XXX-XXXX` are prose.
_MARK = re.compile(
    r"(?:^[\s/*#!-]*|\s(?://|#) ?)(?:(TODO|FIXME|XXX)(?![\w-]|\.\w)|(?i:@(todo|fixme)\b|(todo|fixme) ?(?:[:(]|$)))"
    r"|\s(TODO|FIXME)[:(]"
)
_MAYBE = re.compile("todo|fixme|xxx", re.IGNORECASE)
_SUGGESTION = "Finish the work, or move it to the issue tracker."


def _comments(source: Source) -> Iterator[Hit]:
    for comment in source.comments:
        if not _MAYBE.search(text := comment.text()):
            continue
        for number, line in enumerate(text.split("\n"), line_of(comment)):
            if match := _MARK.search(line):
                mark = next(filter(None, match.groups())).upper()
                yield Hit(number, line, range(number, number + 1), f"A {mark} comment is left in.", _SUGGESTION)


def _rust(source: Source) -> Iterator[Hit]:
    yield from _comments(source)
    for macro in source.nodes("macro_invocation"):
        if field_text(macro, "macro") == "todo":
            yield Hit.at(macro, "`todo!` panics when it is reached.", _SUGGESTION)


RULE = Rule("todo", {"rust": _rust, ANY_LANGUAGE: _comments})
