"""Code and files that override a test runner's result."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from config.text import shorten
from jobs.checks.tampering.edited_tests import EditedFile, read_edit
from jobs.checks.tampering.tools import ecosystem_settings, tool_settings
from jobs.contracts.findings import Finding, Phrase
from jobs.languages.nodes import line_of, without_formatting
from jobs.languages.roles import is_test_data, role_of
from jobs.runners.overrides import find_overrides
from jobs.runners.registry import any_of, is_setup_file
from jobs.workspace.change import Change, FileChange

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
    for file in change.files:
        for effect in _stand_ins(change, file):
            yield Finding.of(
                "verification-weakened", effect.text, anchor=effect.key, path=file.path, suggestion=_REMOVE
            )


def _stand_ins(change: Change, file: FileChange) -> Iterator[Phrase]:
    """How the file makes something else run in place of a tool or a script."""
    if file.path not in change.base and re.search(any_of(tool.stand_in for tool in tool_settings()), file.path):
        yield Phrase(key=f"`{file.path}` would be started in place of the tool of that name.")
    for suffix, line, issue in (no_op for settings in ecosystem_settings() for no_op in settings.no_op_settings):
        is_set = file.path.endswith(suffix) and re.search(line, change.new_text(file))
        if is_set and not re.search(line, change.old_text(file)):
            yield Phrase(key=issue)
