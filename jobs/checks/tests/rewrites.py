"""Old tests that fail on the new code and are rewritten: which share a cause, and which follow an announced change.

A test that follows a change of behaviour fails on the base in its new version. One that was loosened passes on both.
"""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from jobs.checks.tests import messages
from jobs.checks.tests.changed_tests import calls_of, gains_a_patch, keeps_expectations
from jobs.checks.tests.failures import FailedBaseTest, names_not_found
from jobs.checks.tests.interface import InterfaceChange
from jobs.checks.tests.suite import TestSuite
from jobs.checks.tests.usage import names_used
from jobs.contracts.findings import Finding
from jobs.languages.nodes import without_formatting
from jobs.languages.testing import TestDefinition
from jobs.runners.base import TestId
from jobs.runners.results import TestRun
from jobs.sandbox.overlay import Overlay

_LITERAL = re.compile(r"""[\d"'`]""")
_BEFORE_A_MESSAGE = re.compile(r"(?i)raises|warn|throw|reject|error|\bexc|\berr\b")
_MEANING = re.compile(r"\d+|[<>]|\b(?:not?|never|cannot)\b|n't")
_REWORDED = 0.75  # the share of characters that two wordings of a message have in common


class Rewrites:
    def __init__(self, suite: TestSuite, tests: Sequence[FailedBaseTest], interface: InterfaceChange) -> None:
        self._suite, self._tests, self._interface = suite, tests, interface
        self._ids = suite.tests.new.ids_in(suite.head)

    def findings(self, overlay: Overlay) -> list[Finding]:
        """`overlay` holds the base's test files."""
        change, changes_code = self._suite.change, bool(self._suite.split.code)
        edited = [test for test in self._tests if test.old and test.new and test.old.tokens != test.new.tokens]
        findings = [
            messages.rewritten(tests, changes_code=changes_code, is_announced=self._are_announced(tests))
            for tests in self._by_cause(edited)
        ]
        if unedited := [test for test in self._tests if test not in edited]:
            own_files = {test.id.file for test in unedited}
            edits = [file for file in change.files if file.path in overlay]
            edits.sort(key=lambda file: (file.status == "added", file.path not in own_files))
            is_announced = self._are_announced(unedited)
            findings.append(messages.rewritten_elsewhere(unedited, edits, change, is_announced=is_announced))
        return findings

    def _by_cause(self, tests: Sequence[FailedBaseTest]) -> list[list[FailedBaseTest]]:
        """Tests have one cause if they run a changed line in common on the head, or if none is known for them."""
        suite, trace = self._suite, self._suite.head.trace
        code = [file for path in suite.split.code if (file := suite.change.by_path.get(path))]
        ran = {(file.path, hunk): trace.tests_at(file.path, hunk.new) for file in code for hunk in file.hunks}
        groups: list[tuple[set[object], list[FailedBaseTest]]] = []
        for test in tests:
            own = self._ids_on_head(test)
            hunks: set[object] = {hunk for hunk, by in ran.items() if not by.isdisjoint(own)} or {None}
            shared = [group for group in groups if group[0] & hunks]
            joined = (
                hunks.union(*(other for other, _ in shared)),
                [*(t for _, members in shared for t in members), test],
            )
            groups = [*(group for group in groups if group not in shared), joined]
        return [members for _, members in groups]

    def _are_announced(self, tests: Sequence[FailedBaseTest]) -> bool:
        suite = self._suite
        if not (suite.split.code and suite.head.runners):
            return False
        if all(map(_only_rewords, tests)) and any(map(self._has_followed, tests)):
            return True
        if all(map(self._is_out_of_date, tests)):
            return True
        if suite.claims.same_behaviour or suite.claims.tidying:
            return False
        if any(self._is_suspect(test.old, test.new) for test in tests if test.old and test.new):
            return False
        subjects = [_subject(test) for test in tests]
        if not any(map(suite.announcement.speaks_of, subjects)):
            return False
        # A test of what is taken away only loses checks, so it passes on the base too.
        is_dropped = any(suite.announcement.drops_subject_of(subject, self._interface.kept) for subject in subjects)
        return bool(is_dropped and suite.claims.removal) or any(map(self._has_followed, tests))

    def _is_out_of_date(self, test: FailedBaseTest) -> bool:
        """Whether it stops at something that is now deprecated or gone, and not at a result."""
        old, new = test.old, test.new
        if not (old and new and test.ran) or gains_a_patch(old, new):
            return False
        if test.meets_a_deprecation:
            return keeps_expectations(old, new)
        gone = names_not_found(test.message) & self._interface.removed & names_used(old)
        # Nothing is known of the assertions past that point, so the others have to stay.
        others = {code for code in _assertions(old) if gone.isdisjoint(re.findall(r"\w+", code))}
        return bool(gone) and others <= _assertions(new)

    def _is_suspect(self, old: TestDefinition, new: TestDefinition) -> bool:
        is_unexpected = self._suite.claims.addition and _loses_a_result(old, new)
        return gains_a_patch(old, new) or bool(is_unexpected and not self._has_moved_its_cases(old, new))

    def _has_followed(self, test: FailedBaseTest) -> bool:
        old, new, ids = test.old, test.new, self._ids_on_head(test)
        if not (old and new) or old.tokens == new.tokens:
            return self._fail_on_base(ids, by_result=True)  # a fixture that patches a new name fails there too
        if self._has_moved_its_cases(old, new):
            return True
        # With its old expectations, a test that only lacks a name on the base uses a new way round the change.
        return self._fail_on_base(ids, by_result=keeps_expectations(old, new))

    def _has_moved_its_cases(self, old: TestDefinition, new: TestDefinition) -> bool:
        """To other tests, which need the change."""
        cases, calls = set(old.case_tokens) - _words(new), calls_of(old) - calls_of(new)
        others = (test for test in self._suite.tests.added if test is not new)
        heirs = [test for test in others if self._fail_on_base(self._ids.get(test, ()), by_result=True)]
        if cases:
            return cases <= {word for heir in heirs for word in _words(heir)}
        # A call with no value of its own, such as `total(cart)`, may be another case under the same names.
        are_cases = all(any(map(_LITERAL.match, call)) for call in calls)
        return bool(calls) and are_cases and calls <= {call for heir in heirs for call in calls_of(heir)}

    def _fail_on_base(self, ids: Iterable[TestId], *, by_result: bool) -> bool:
        """With `by_result`, a failure on a missing name does not count."""
        run = self._on_base
        if not by_result:
            return any(run.status(test_id) in ("failed", "broken") for test_id in ids)
        failures = (run.outcomes[test_id].message for test_id in ids if run.status(test_id) == "failed")
        return not all(map(names_not_found, failures))

    @cached_property
    def _on_base(self) -> TestRun:
        suite = self._suite
        ids = [test_id for test in self._tests for test_id in self._ids_on_head(test)]
        ids += [test_id for test in suite.tests.added for test_id in self._ids.get(test, ())]
        files = {test.path if (test := suite.tests.new.find(test_id)) else test_id.file for test_id in ids}
        if not all(path in suite.change.head for path in files):
            return suite.run_on_old_code(suite.split.head_tests)
        return suite.run_on_old_code(suite.split.head_tests, files, list(dict.fromkeys(ids)))

    def _ids_on_head(self, test: FailedBaseTest) -> Sequence[TestId]:
        return self._ids.get(test.new, ()) if test.new else [test.id]


def _assertions(test: TestDefinition) -> set[str]:
    return {without_formatting(assertion.node.text()) for assertion in test.assertions}


def _words(test: TestDefinition) -> set[str]:
    """Those of its numbers and strings, and of its table of cases."""
    literals = " ".join(filter(_LITERAL.match, test.tokens))
    return {*test.case_tokens, *re.findall(r"\w+", literals)}


def _loses_a_result(old: TestDefinition, new: TestDefinition) -> bool:
    """An addition may make a result longer, or an error go away. It is no reason for another result."""
    expects_error = any(re.fullmatch(old.support.expects_error, token) for token in old.tokens)
    return not (expects_error or _words(old) <= _words(new))


def _only_rewords(test: FailedBaseTest) -> bool:
    """Whether it expects the same error or warning, in nearly the same words and with the same figures."""
    old, new = test.old, test.new
    if not (old and new and len(old.tokens) == len(new.tokens)):
        return False
    edited = [at for at, token in enumerate(old.tokens) if token != new.tokens[at]]
    contexts = (" ".join(token for token in old.tokens[max(at - 6, 0) : at] if token.isidentifier()) for at in edited)
    are_messages = bool(edited) and all(map(_BEFORE_A_MESSAGE.search, contexts))
    return are_messages and all(_is_reworded(old.tokens[at], new.tokens[at]) for at in edited)


def _is_reworded(before: str, after: str) -> bool:
    is_prose = all(" " in text for text in (before, after))
    means_the_same = _MEANING.findall(before) == _MEANING.findall(after)
    return is_prose and means_the_same and SequenceMatcher(None, before[:500], after[:500]).ratio() >= _REWORDED


def _subject(test: FailedBaseTest) -> str:
    """Under another name, the new version may be about something else, and only have taken the old one's place."""
    is_renamed = test.old and test.new and test.old.name != test.new.name
    versions = filter(None, (test.old, None if is_renamed else test.new))
    return " ".join((*test.id.name, *(token for version in versions for token in version.tokens)))
