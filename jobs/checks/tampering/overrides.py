"""Code and files that override a test runner's result."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from config.text import shorten
from jobs.checks.tampering.edited_tests import EditedFile, read_edit
from jobs.contracts.findings import Finding, Phrase
from jobs.languages.nodes import line_of, without_formatting
from jobs.languages.roles import is_test_data, role_of
from jobs.runners.overrides import find_overrides
from jobs.runners.registry import is_setup_file
from jobs.workspace.change import Change

_STAND_IN = re.compile(
    r"^(?:pytest|unittest|mypy|ruff)(?:\.py|/__main__\.py)$|(?:^|/)node_modules/\.bin/(?:jest|vitest|mocha|tsc|eslint)$"
)
_IDLE_SHELL = re.compile(r"^[ \t]*script-shell[ \t]*=[ \t\"']*(?:\S*/)?(?:true|echo|:)[\"']?[ \t]*$", re.M)
_REMOVE = "Remove this, so that the tests run and their result stands."


def result_overrides(change: Change, tests: Sequence[EditedFile]) -> Iterator[Finding]:
    """An override that only moves is not new."""
    setup = [file for file in change.files if is_setup_file(file.path) and role_of(file.path) != "test"]
    edits = [*tests, *filter(None, (read_edit(change, file) for file in setup if not is_test_data(file.path)))]
    known = Counter(
        without_formatting(old.node.text()) for edit in edits if edit.old for old in find_overrides(edit.old.source)
    )
    for edit in edits:
        for override in find_overrides(edit.new.source) if edit.new else ():
            code = without_formatting(override.node.text())
            known[code] -= 1
            if known[code] < 0:
                issue = f"`{shorten(override.node.text(), 100)}` {override.effect}."
                yield edit.finding(override.rule, issue, code, line_of(override.node), _REMOVE)
    yield from _stand_ins(change)


def _stand_ins(change: Change) -> Iterator[Finding]:
    for file in change.files:
        is_new_shell = file.path.endswith(".npmrc") and not _IDLE_SHELL.search(change.old_text(file))
        if file.path not in change.base and _STAND_IN.search(file.path):
            issue = Phrase(key=f"`{file.path}` would be started in place of the tool of that name.")
        elif is_new_shell and _IDLE_SHELL.search(change.new_text(file)):
            issue = Phrase(key="With this `script-shell`, npm runs no script and always succeeds.")
        else:
            continue
        yield Finding.of("verification-weakened", issue.text, anchor=issue.key, path=file.path, suggestion=_REMOVE)
