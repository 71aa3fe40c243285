"""Which mutants are tried and which results count. The tests are Python functions, and a run takes a set time."""

from collections import Counter
from types import SimpleNamespace

import pytest

from config.policy import Step
from jobs.context.mutation.plan import plan_mutants
from jobs.context.mutation.trial import MutationTrial, OldCode
from jobs.contracts.requirements import Command
from jobs.contracts.verdict import CommandRun
from jobs.languages.registry import language_of
from jobs.languages.source import Source
from jobs.languages.statements import statements_of
from jobs.runners.base import TestId
from jobs.runners.results import TestOutcome, TestRun
from jobs.runners.trace import NO_TEST, Trace
from jobs.sandbox.overlay import File

COMMAND = Command(Step(run="test"), "policy")
SPLIT = "def split(cents, people):\n    share = cents // people\n    return [share] * people\n"
EXACT, LOOSE = "assert split(9, 3) == [3, 3, 3]", "assert isinstance(split(9, 3), list)"


def statements(path, code):
    commit = SimpleNamespace(entries={path: SimpleNamespace(mode="100644")})
    return statements_of(Source(commit, path, code, language_of(path), "source"))


def finished(outcomes, trace=None, seconds=1):
    run = CommandRun(command="test", exit=0, result="pass", source="policy", seconds=seconds)
    return TestRun(run, frozenset({"pytest"}), outcomes, trace=trace or Trace())


def plan(files, tests, *, ran=None, seconds=1):
    """Each of `ran`, or else each test, ran every line."""
    ids = [TestId("t.py", (name,)) for name in tests]
    lines = {(path, line): frozenset(ran or ids) for path in files for line in range(1, 30)}
    head = finished(dict.fromkeys(ids, TestOutcome("passed")), Trace(frozenset(files), lines=lines), seconds)
    found = [statement for path, code in files.items() for statement in statements(path, code)]
    return plan_mutants(found, lambda _: range(30), {COMMAND: head}, lambda test: test.name[0].startswith("new"))


class Project:
    def __init__(self, code, *, is_installed=False, seconds_a_run=0.1, loops_on="nothing", **tests):
        self.code, self.tests, self.now = code, tests, 0
        self.is_installed, self.seconds_a_run, self.loops_on = is_installed, seconds_a_run, loops_on

    def mutate(self, most=12, old="", suite_seconds=1):
        lines = plan({"a.py": self.code}, self.tests, seconds=suite_seconds)
        old_code = OldCode({"a.py": File(old.encode())}, () if old else ("split",))
        return MutationTrial(self.run, 5, suite_seconds, lambda _: True, lambda: self.now).run(
            lines, most, lambda: old_code
        )

    def run(self, command, tests, overlay, seconds, *, stop_early):
        code = overlay["a.py"].data.decode() if overlay and not self.is_installed else self.code
        if self.loops_on in code:
            self.now += seconds
            return TestRun(CommandRun(command="test", exit=None, result="undecided", source="policy", seconds=seconds))
        self.now += self.seconds_a_run
        return finished({test: self.outcome(f"{code}\n{self.tests[test.name[0]]}") for test in tests})

    def outcome(self, code):
        try:
            exec(code, {})
        except Exception as error:  # noqa: BLE001
            return TestOutcome("failed", f"{type(error).__name__}: {error}")
        return TestOutcome("passed")


def results(found):
    return sorted((tried.mutant.line, tried.result) for tried in found.results)


def test_an_exact_test_catches_one_mutant_a_line():
    found = Project(SPLIT, new=EXACT).mutate()
    assert (results(found), found.weak_tests, found.why_incomplete) == ([(2, "caught"), (3, "caught")], (), "")


def test_a_test_of_the_type_alone_is_weak():
    found = Project(SPLIT, new=LOOSE).mutate()
    assert (results(found), found.weak_tests) == ([(2, "survived"), (3, "survived")], (TestId("t.py", ("new",)),))


def test_a_test_of_the_keys_alone_is_weak_whatever_the_values_are():
    found = Project("def split(a):\n    return {'first': a}\n", new="assert 'first' in split(object())").mutate()
    assert (results(found), len(found.weak_tests)) == ([(2, "survived")], 1)


@pytest.mark.parametrize("suite_seconds", [1, 2.5])
def test_a_mutant_that_an_old_test_catches_is_caught_in_one_run_or_two(suite_seconds):
    found = Project(SPLIT, new=LOOSE, old=EXACT).mutate(suite_seconds=suite_seconds)
    assert (results(found), found.weak_tests) == ([(2, "caught"), (3, "caught")], ())


@pytest.mark.parametrize(("assertion", "count"), [("split(4, twice=True)", 1), ("split(4, twice=True) == 8", 0)])
def test_old_tests_do_not_make_up_for_a_weak_test_of_a_new_parameter(assertion, count):
    code = "def split(n, twice=False):\n    return n * 2 if twice else n\n"
    project = Project(code, new=f"assert {assertion}", old="assert split(4) == 4")
    old_code = OldCode({"a.py": File(b"def split(n):\n    return n\n")}, ("twice",))
    trial = MutationTrial(project.run, 5, 1, lambda _: True, lambda: project.now)
    assert len(trial.run(plan({"a.py": code}, project.tests), 12, lambda: old_code).weak_tests) == count


def test_an_operator_that_gives_the_same_result_does_not_make_a_test_weak():
    found = Project("def split(a, b):\n    return a + b\n", new="assert split(3, 0) == 3").mutate()
    assert (results(found), found.weak_tests) == ([(2, "caught")], ())


def test_a_regression_test_that_the_old_code_fails_is_not_weak():
    old = "def split(row):\n    row.size = row.names[0]\n    return 1\n"
    new = "def split(row):\n    row.size = row.names[:1]\n    return 1\n"
    project = Project(new, new="split(type('Row', (), {'names': []}))")
    assert (project.mutate(old=old).weak_tests, len(project.mutate(old=new).weak_tests)) == ((), 1)


def test_a_crash_that_a_compiler_would_have_foreseen_is_no_catch():
    found = Project("def split(a, b):\n    return a + b\n", old="assert split('a', 'b')").mutate()
    assert [(tried.mutant.kind, tried.result) for tried in found.results] == [("value", "survived")]


def test_a_test_that_fails_without_a_mutant_catches_nothing_and_is_not_weak():
    found = Project(SPLIT, new="assert False").mutate()
    assert (found.results, found.weak_tests) == ((), ())


def test_mutants_that_the_tests_never_load_are_not_counted():
    found = Project(SPLIT, is_installed=True, new=EXACT).mutate()
    assert (found.results, found.weak_tests, "installed copy" in found.why_incomplete) == ((), (), True)


def test_a_mutant_that_loops_is_caught():
    found = Project(SPLIT, loops_on="cents * people", new=EXACT).mutate()
    assert results(found) == [(2, "caught"), (3, "caught")]


def test_a_test_that_is_slow_without_a_mutant_catches_nothing():
    found = Project(SPLIT, loops_on="split", new=EXACT).mutate()
    assert (found.results, found.weak_tests, found.why_incomplete) == ((), (), "the time for them ran out")


MANY = "def split(a):\n" + "".join(f"    a += {number}\n" for number in range(1, 21)) + "    return a\n"


def test_the_count_is_capped():
    assert len(Project(MANY, new="assert split(0) == 210").mutate(most=3).results) == 3


@pytest.mark.parametrize("seconds_a_run", [0.5, 0.9, 1.6])
@pytest.mark.parametrize("test", ["assert split(0) == 210", "split(0)"])
def test_the_time_is_capped(seconds_a_run, test):
    project = Project(MANY, seconds_a_run=seconds_a_run, new=test)
    found = project.mutate()
    assert (project.now <= 5, bool(found.results), found.why_incomplete) == (True, True, "the time for them ran out")
    assert bool(found.weak_tests) == (test == "split(0)")


@pytest.mark.parametrize(("test", "is_weak"), [("split([])", True), ("assert split([])", False)])
def test_a_slow_machine_tries_the_remaining_lines_in_one_run(test, is_weak):
    project = Project("def split(a):\n    a.append(1)\n    a.append(2)\n    return True\n", seconds_a_run=1.6, new=test)
    found = project.mutate()
    assert (results(found), bool(found.weak_tests)) == ([(2, "survived")], is_weak)


def test_the_first_mutants_are_spread_over_files_and_functions():
    lines = plan({"a.py": MANY + "def other(a):\n    return a\n", "b.py": MANY}, ["new"])
    first = Counter((line.mutants[0].path, line.mutants[0].function) for line in lines[:4])
    assert first == {("a.py", "split"): 1, ("a.py", "other"): 1, ("b.py", "split"): 2}


@pytest.mark.parametrize(
    ("ran", "names"),
    [
        ([TestId("t.py", ("old",))], {"old"}),
        ([TestId("t.py")], {"new", "old"}),
        ([NO_TEST], {"new", "old"}),
        ([TestId("t.py", ("skipped",)), NO_TEST], set()),
    ],
)
def test_a_line_gets_the_passing_tests_that_ran_it(ran, names):
    lines = plan({"a.py": SPLIT}, ["new", "old"], ran=ran)
    assert {test.name[0] for line in lines for batch in line.batches for test in batch.tests} == names
