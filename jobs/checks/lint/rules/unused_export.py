"""New exports that nothing uses and that no entry point offers.

Any other mention of the name, even in a test or a manual, counts as a use: a missed nit costs less than a wrong one.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from jobs.checks.lint.rule import LintResult, Rule
from jobs.languages.lint import WORD, Violation
from jobs.languages.registry import language_of
from jobs.languages.source import Source
from jobs.workspace.snapshot import Snapshot

_CALLED_BY_NAME = re.compile(r"main|\w*handler")
_MAX_NAMES_TO_GREP = 20  # git grep reads every line once for each pattern
_SUGGESTION = "Use it or remove it. If it is public API, test or document it."


def _find(source: Source) -> Iterator[Violation]:
    exports = list(source.language.lint.exports_that_need_a_user(source))
    if not exports:
        return
    uses = Counter(WORD.findall(source.text))
    uses.subtract(WORD.findall("\n".join(comment.text() for comment in source.comments)))
    for export in exports:
        if uses[export.name] == 1 and not _CALLED_BY_NAME.fullmatch(export.name):
            yield Violation.at(export.name_node, f"`{export.name}` is exported, but nothing uses it.", _SUGGESTION)


def _confirm(results: Sequence[LintResult], head: Snapshot) -> Iterator[LintResult]:
    files_naming = _count_files_naming({result.violation.code for result in results}, head)
    unused = [result for result in results if files_naming[result.violation.code] <= 1]
    for language in filter(None, dict.fromkeys(language_of(result.path) for result in unused)):
        own = [result for result in unused if language_of(result.path) is language]
        public = set(language.lint.public_files(head, {result.path for result in own}))
        for result in own:
            if result.path not in public and not language.lint.is_public(head, result.path, result.line_text):
                yield result


def _count_files_naming(names: set[str], head: Snapshot) -> Counter[str]:
    texts: Iterable[tuple[str, str]]
    if len(names) <= _MAX_NAMES_TO_GREP:
        texts = ((match.path, match.text) for match in head.search(sorted(names)))
    else:
        texts = ((path, head.text(path) or "") for path in head.entries)
    pairs = {(path, name) for path, text in texts for name in names.intersection(WORD.findall(text))}
    return Counter(name for _, name in pairs)


RULE = Rule("unused-export", _find, roles=("source",), confirm=_confirm)
