"""Finds the new tests that assert something of all items, and pass only because there are none."""

import re
from collections.abc import Iterator, Mapping, Sequence

from jobs.checks.tests.suite import TestSuite
from jobs.checks.tests.weak_tests import Weakness
from jobs.languages.nodes import line_of
from jobs.languages.testing import Assertion, TestDefinition
from jobs.runners.base import TestId
from jobs.sandbox.overlay import File

_OF_ALL = re.compile(r"(?<![\w.])all(?=\()|(?<=\.)every(?=\()")
_OF_SOME = {"all": "any", "every": "some"}
# A denial, or an input that is empty on purpose.
_IS_LEFT_ALONE = re.compile(r"\bnot\b|False|\bfalse\b|Falsy|!(?!=)|\(\[\]\)")


def find_empty_results(suite: TestSuite, passing: Mapping[TestDefinition, Sequence[TestId]]) -> Iterator[Weakness]:
    """What holds for all items holds for some, if there is one. So the tests are run once more, asking for some."""
    doubtful = {test: found for test in passing if (found := _assertions_of_all(test))}
    if not doubtful:
        return
    overlay = {}
    for source in {test.path: test.file.source for test in doubtful}.values():
        own = [assertion for test, found in doubtful.items() if test.path == source.path for assertion in found]
        overlay[source.path] = File(_asking_for_some(source.text, own).encode(errors="surrogateescape"))
    ids = [test_id for test in doubtful for test_id in passing[test]]
    run = suite.run_on_new_code(overlay, overlay, ids, purpose="to see whether a result is empty")
    empty = [test for test in doubtful if all(run.status(test_id) == "failed" for test_id in passing[test])]
    if not empty:
        return
    control = suite.run_on_new_code({}, overlay, ids)  # a test may fail just for running alone
    for test in (test for test in empty if all(control.status(test_id) == "passed" for test_id in passing[test])):
        what = "asserts something of all items, and there are none"
        yield Weakness(test, line_of(doubtful[test][0].node), what, "Assert which items there are.")


def _assertions_of_all(test: TestDefinition) -> list[Assertion]:
    """None where another assertion is precise, as that may well say that the result is empty."""
    texts = {assertion: assertion.node.text() for assertion in test.assertions}
    found = [assertion for assertion, text in texts.items() if _OF_ALL.search(text) and not _IS_LEFT_ALONE.search(text)]
    return found if all(other in found or other.strength == "loose" for other in texts) else []


def _asking_for_some(text: str, assertions: Sequence[Assertion]) -> str:
    for span in sorted((assertion.node.range() for assertion in assertions), key=lambda span: -span.start.index):
        code = _OF_ALL.sub(lambda found: _OF_SOME[found[0]], text[span.start.index : span.end.index], count=1)
        text = text[: span.start.index] + code + text[span.end.index :]
    return text
