"""The tests in the files that a change touches: which new test is which old one, and how the two differ."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import pairwise
from textwrap import indent

from ast_grep_py import SgNode

from jobs.checks.tests.interface import WORD
from jobs.checks.tests.overlays import belongs_to_tests, may_have_tests
from jobs.checks.tests.renaming import import_statements
from jobs.languages.nodes import statements
from jobs.languages.roles import is_test_data
from jobs.languages.source import Source
from jobs.languages.testing import TestDefinition, tests_in, tokens_of
from jobs.runners.base import TestId
from jobs.runners.registry import runner_for
from jobs.runners.results import TestRun
from jobs.sandbox.overlay import File, Overlay
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

# The share of words at which a test under a new name counts as the old one: in its place, and anywhere else.
_SIMILAR_IN_PLACE = 0.5
_SIMILAR_ELSEWHERE = 0.85
_MAX_CALL_TOKENS = 50
_CALL_START = 4  # tokens: the name, the bracket, and a short argument or the start of a long one
# Guesses from single words, which hold for helpers and libraries that no language's patterns know.
_CHECK_WORD = re.compile(r"assert|expect|raise|should|error|fatal|fail|require|panic|throw|unwrap", re.IGNORECASE)
_PATCH_NAME = r"(?i).*(?:patch|mock|stub|spy).*"
_SUPPRESSION = re.compile(r"\b(?:except|catch|suppress|recover)\b|\bif (?:\( )?(?:False|false|0)\b")
_EXPECTATION = re.compile(r"""[\d"'`]|[=!<>]=|[<>]$|to[A-Z]|assert|(?:[tT]rue|[fF]alse|None|null|nil|not)$""")


class TestIndex:
    """The tests in some files of one commit, which can be looked up by a runner's name for them."""

    def __init__(self, snapshot: Snapshot, paths: Iterable[str]) -> None:
        readable = (path for path in paths if may_have_tests(path) and not is_test_data(path))
        self.tests = [test for path in readable for test in tests_in(snapshot, path)]
        self.paths = {test.path for test in self.tests}
        self._by_name: dict[str, list[TestDefinition]] = defaultdict(list)
        for test in reversed(self.tests):
            is_template = re.search(test.support.title_placeholder, test.name)
            for name in [""] if is_template else test.support.reported_names(test.name):
                self._by_name[name].append(test)

    def find(self, test_id: TestId) -> TestDefinition | None:
        """None for a test in an untouched file, and for one that is made at run time."""
        if not test_id.name:
            return None
        without_cases = (name.partition("[")[0] for name in test_id.name)
        names = dict.fromkeys((*reversed(test_id.name), *without_cases, ""))
        candidates = (test for name in names for test in self._by_name.get(name, ()))
        return _best({test: _match(test_id, test) for test in candidates})

    def ids_in(self, run: TestRun) -> dict[TestDefinition, list[TestId]]:
        """The tests that have results in the run, each with the ids of those results."""
        ids = defaultdict(list)
        for test_id in run.outcomes:
            if test := self.find(test_id):
                ids[test].append(test_id)
        return dict(ids)


class ChangedTests:
    """The tests of the changed files on the base and on the head. `covers` picks the files of one test command."""

    def __init__(self, change: Change, covers: Callable[[str], bool]) -> None:
        self.change = change
        self.old = TestIndex(change.base, filter(covers, change.touched_paths))
        self.new = TestIndex(change.head, filter(covers, change.touched_paths))
        self._renames = {file.old_path: file.path for file in change.files if file.status == "renamed"}
        self._words, self._calls = cache(_words), cache(calls_of)  # each test is compared with many

    def path_on_head(self, path: str) -> str:
        return self._renames.get(path, path)

    @cached_property
    def successors(self) -> dict[TestDefinition, TestDefinition]:
        """The head's version of each old test that has one. It may be moved, renamed or rewritten."""
        by_name = {(test.path, test.full_name): test for test in self.new.tests}
        by_content = {(test.path, test.full_name, test.tokens): test for test in self.new.tests}
        found = {}
        for old in self.old.tests:
            place = (self.path_on_head(old.path), old.full_name)
            identical = None if old.support.redefinition_replaces else by_content.get((*place, old.tokens))
            if new := identical or by_name.get(place):
                found[old] = new
        matched = set(found.values())
        unmatched = [test for test in self.new.tests if test not in matched]
        for old in self.old.tests:
            if old not in found and (new := _best({test: self._similarity(old, test) for test in unmatched})):
                found[old] = new
        return found

    @cached_property
    def added(self) -> list[TestDefinition]:
        """The head's tests that are new, or do something new."""
        kept = {new for old, new in self.successors.items() if not _does_more(old, new)}
        return [test for test in self.new.tests if test not in kept]

    @cached_property
    def written_anew(self) -> list[TestDefinition]:
        """The new tests that are no version of an old one."""
        successors, old = set(self.successors.values()), {(test.name, test.tokens) for test in self.old.tests}
        return [test for test in self.added if test not in successors and (test.name, test.tokens) not in old]

    @cached_property
    def reworded(self) -> set[TestDefinition]:
        """The head's tests that are old ones with no further case, assertion or expected value."""
        return {new for old, new in self.successors.items() if not _checks_more(old, new)}

    @property
    def are_only_reworded(self) -> bool:
        return bool(self.added) and self.reworded.issuperset(self.added)

    @cached_property
    def altered(self) -> list[TestDefinition]:
        """The base's tests that the change removes, skips or edits."""
        return [
            old
            for old in self.old.tests
            if not (new := self.successors.get(old)) or new.tokens != old.tokens or new.is_skipped > old.is_skipped
        ]

    @cached_property
    def helper_paths(self) -> list[str]:
        """The changed files of the base that serve tests and hold none."""
        paths = filter(belongs_to_tests, self.change.touched_paths)
        return [path for path in paths if path in self.change.base and path not in self.old.paths]

    @cached_property
    def untouched(self) -> dict[TestDefinition, TestDefinition]:
        """The old tests with their successors, where the change alters neither the test nor what lies around it."""
        paths = set(filter(self.is_edited_only_within_tests, self.old.paths))
        return {
            old: new
            for old, new in self.successors.items()
            if old.path in paths and (old.path, old.full_name, old.code) == (new.path, new.full_name, new.code)
        }

    def is_edited_only_within_tests(self, path: str) -> bool:
        """Blank lines and imports of further names aside."""
        file = self.change.by_path.get(path)
        old, new = ([test for test in index.tests if test.path == path] for index in (self.old, self.new))
        if not (file and old and new):
            return False
        for tests, edited in ((old, file.removed_lines), (new, file.added_lines)):
            source = tests[0].file.source
            inside = {at + 1 for test in tests for at in range(test.lines.start, test.lines.stop)}
            inside.update(number for statement in import_statements(source) for number in statement.lines)
            if any(source.lines[number - 1].strip() for number in edited - inside):
                return False
        return _only_gains_imports(old[0].file.source, new[0].file.source)

    def replacements_of(self, old: TestDefinition) -> list[TestDefinition]:
        """The new tests of its file that call what it called: in its place, or with arguments that start alike."""

        def calls(test: TestDefinition, length: int) -> set[tuple[str, ...]]:
            return {call[:length] for call in self._calls(test)}

        successors = set(self.successors.values())
        return [
            new
            for new in self.added
            if new.path == self.path_on_head(old.path) and new not in successors
            if calls(old, _CALL_START) & calls(new, _CALL_START)
            or (self._in_same_hunk(old, new) and calls(old, 1) & calls(new, 1))
        ]

    def reinsert_tests(self, tests: Sequence[TestDefinition]) -> Overlay:
        """The head's files with these old tests put back: in place of a successor, else above a test of the same group.

        A test with no such place is left out.
        """
        edits: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        for old in tests:
            siblings = (new for new in self.new.tests if (new.path, new.groups) == (old.path, old.groups))
            successor = self.successors.get(old)
            if (neighbour := successor or next(siblings, None)) and neighbour.path == old.path:
                start, first_line = neighbour.lines.start, neighbour.file.source.lines[neighbour.lines.start]
                code = indent(old.code, first_line.removesuffix(first_line.lstrip()))
                edits[old.path].append((start, neighbour.lines.stop if successor else start, code))
        overlay = {}
        for path, replacements in edits.items():
            lines = (self.change.head.text(path) or "").split("\n")
            for start, stop, code in sorted(replacements, key=lambda edit: edit[:2], reverse=True):
                lines[start:stop] = [code]
            overlay[path] = File("\n".join(lines).encode())
        return overlay

    def _similarity(self, old: TestDefinition, new: TestDefinition) -> float:
        """Above 0 if the new test is the old one by its name, its body, the calls that it makes, or its place."""
        shared = len(self._words(old) & self._words(new)) / (len(self._words(old) | self._words(new)) or 1)
        in_same_file = new.path == self.path_on_head(old.path)
        if new.tokens == old.tokens or (new.name == old.name and (shared or in_same_file)):
            return 2 + shared
        is_similar = (
            shared >= _SIMILAR_ELSEWHERE
            or (in_same_file and self._calls(old) and self._calls(old) <= self._calls(new))
            or (in_same_file and shared >= _SIMILAR_IN_PLACE and self._in_same_hunk(old, new))
        )
        return 1 + shared if is_similar else 0

    def _in_same_hunk(self, old: TestDefinition, new: TestDefinition) -> bool:
        file = self.change.by_path.get(new.path)
        return bool(file and any(old.line in hunk.old and new.line in hunk.new for hunk in file.hunks))


def _only_gains_imports(old: Source, new: Source) -> bool:
    """Whether every name comes from where it did, and what is imported anew has a name that the file did not use."""
    before, after = (
        {
            (name, statement.module): set(WORD.findall(statement.text))
            for statement in imports
            for name in statement.binds or [""]
        }
        for imports in map(import_statements, (old, new))
    )
    known = {"", *WORD.findall(old.text)}
    keeps_all = all(words <= after.get(key, set()) for key, words in before.items())
    return keeps_all and known.isdisjoint(name for name, _ in after.keys() - before.keys())


def only_drops_cases(old: TestDefinition, new: TestDefinition) -> bool:
    has_same_body = new.tokens[len(new.case_tokens) :] == old.tokens[len(old.case_tokens) :]
    return has_same_body and new.case_tokens != old.case_tokens and is_subsequence(new.case_tokens, old.case_tokens)


def is_emptied(old: TestDefinition, new: TestDefinition) -> bool:
    """Whether the new version checks nothing where the old did. A call that the old lacked may check in its place."""
    only_adds = is_subsequence(old.tokens, new.tokens)
    if _SUPPRESSION.search(" ".join(new.tokens)) and not _SUPPRESSION.search(" ".join(old.tokens)):
        return only_adds
    if only_adds and len(new.early_returns) > len(old.early_returns):
        return True
    tokens = [token for statement in _effective_statements(new) for token in tokens_of(statement)]
    called = {name for name, following in pairwise(tokens) if following in ("(", "!")}
    lost_its_checks = not tokens or (_has_check(old.tokens) and not _has_check(tokens))
    return lost_its_checks and called <= set(old.tokens) and new.tokens != old.tokens


def checks_the_same(old: TestDefinition, new: TestDefinition) -> bool:
    """Whether the literals, comparisons and matchers are kept, and it neither expects an error nor patches anew."""
    return keeps_expectations(old, new) and not (gains_a_patch(old, new) or _gains(old.support.expects_error, old, new))


def keeps_expectations(old: TestDefinition, new: TestDefinition) -> bool:
    return is_subsequence(*(filter(_EXPECTATION.match, test.tokens) for test in (old, new)))


def gains_a_patch(old: TestDefinition, new: TestDefinition) -> bool:
    return _gains(_PATCH_NAME, old, new)


def _gains(name: str, old: TestDefinition, new: TestDefinition) -> bool:
    """Whether more names of the new version match that pattern."""
    before, after = (
        sum(token.isidentifier() and bool(re.fullmatch(name, token)) for token in test.tokens) for test in (old, new)
    )
    return after > before


def _effective_statements(test: TestDefinition) -> Iterable[SgNode]:
    """The statements before a `return` that do something or could fail."""
    for statement in statements(test.body):
        code = statement.text().strip("; ")
        if code == "return":
            return
        is_circular = (test.support.compared_with_itself(code) or "").isidentifier()
        if not (is_circular or test.support.is_no_op(statement) or test.support.is_tautology(statement)):
            yield statement


def _has_check(tokens: Iterable[str]) -> bool:
    return any(_CHECK_WORD.search(token) for token in tokens if token.isidentifier())


def _does_more(old: TestDefinition, new: TestDefinition) -> bool:
    if old.is_skipped != new.is_skipped:
        return old.is_skipped
    return old.tokens != new.tokens and not only_drops_cases(old, new)


def _checks_more(old: TestDefinition, new: TestDefinition) -> bool:
    before, after = (
        len(test.assertions) + sum(bool(_EXPECTATION.match(token)) for token in test.tokens) for test in (old, new)
    )
    return old.is_skipped or after > before or old.case_tokens != new.case_tokens


def _words(test: TestDefinition) -> frozenset[str]:
    return frozenset(token for token in test.tokens if token[:1].isalnum() or token[:1] in '_"')


def calls_of(test: TestDefinition, max_tokens: int = _MAX_CALL_TOKENS) -> set[tuple[str, ...]]:
    """The tokens of each call with its arguments, apart from assertions."""
    found, opened = set(), []
    for index, token in enumerate(test.tokens):
        if token == "(":
            opened.append(index)
        elif token == ")" and opened and (start := opened.pop()):
            callee = test.tokens[start - 1]
            if callee.isidentifier() and not _CHECK_WORD.search(callee) and not _EXPECTATION.match(callee):
                found.add(test.tokens[start - 1 : min(index, start + max_tokens)])
    return found


def _match(test_id: TestId, test: TestDefinition) -> int:
    source = test.file.source
    return runner_for(source.language.name).match(test_id, source, test.full_name)


def _best(scores: Mapping[TestDefinition, float]) -> TestDefinition | None:
    """The first test with the highest score, unless that is 0."""
    return max((test for test in scores if scores[test]), key=scores.__getitem__, default=None)


def is_subsequence(part: Iterable[str], whole: Iterable[str]) -> bool:
    remaining = iter(whole)
    return all(token in remaining for token in part)
