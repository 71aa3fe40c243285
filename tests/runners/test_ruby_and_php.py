"""minitest, test-unit, RSpec and PHPUnit, for real."""

import pytest

from jobs.sandbox.probing import run_all_tests, run_probed
from tests.checks.tests.sandboxed_review import Review, make_sandbox
from tests.runners.probed import command, statuses
from tests.runners.test_runners import assert_rewrite_is_found

pytestmark = pytest.mark.toolchains

RAKEFILE = "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }\n"
CONFIG = '<phpunit stopOnFailure="true"><testsuite name="a"><directory>tests</directory></testsuite></phpunit>'


class Minitest:
    name, run, settings = "minitest", "rake test", {"Rakefile": RAKEFILE}
    code, path, title = "lib/calc.rb", "test/{}_test.rb", "{}"
    constant, missing = "HALF = {}", "require 'missing'"
    file = "require 'minitest/autorun'\nrequire 'calc'\ndescribe '{}' do\n{}\nend\n"
    test, skip, equal = "it '{}' do\n{}\nend\n", "skip", "assert_equal {}, HALF"


class UnitTest(Minitest):
    name, run, skip = "test-unit", "bundle exec rake test", "omit"
    settings = Minitest.settings | {"Gemfile": "gem 'rake'\ngem 'test-unit'\n"}
    file = "require 'test/unit'\nrequire 'calc'\nclass {} < Test::Unit::TestCase\n{}\nend\n"
    test = "test '{}' do\n{}\nend\n"


class RSpec(Minitest):
    name, run, settings, path = "rspec", "rspec", {".rspec": "--fail-fast"}, "spec/{}_spec.rb"
    file, equal = "require 'calc'\nRSpec.describe '{}' do\n{}\nend\n", "expect(HALF).to eq {}"


class PhpUnit:
    name, run, settings = "phpunit", "/usr/bin/env phpunit", {"phpunit.xml": CONFIG}
    code, path, title = "src/calc.php", "tests/{}Test.php", "test{}"
    constant, missing = "<?php const HALF = {};", "<?php class Broken extends Missing {}"
    file = "<?php\nrequire_once 'src/calc.php';\nclass {}Test extends PHPUnit\\Framework\\TestCase {{\n{}\n}}\n"
    test, skip, equal = "function test{}() {{\n{};\n}}\n", "$this->markTestSkipped()", "$this->assertSame({}, HALF)"


each_runner = pytest.mark.parametrize("runner", [Minitest, UnitTest, RSpec, PhpUnit])


def file_of(runner, group, **tests):
    return {
        runner.path.format(group): runner.file.format(group, "".join(map(runner.test.format, tests, tests.values())))
    }


def by_title(run):
    return {test[-1].removeprefix("test") if test[1:] else test[0]: status for test, status in statuses(run).items()}


@each_runner
def test_a_rewritten_test_is_named(repo, tmp_path, runner):
    def files(half):
        tests = file_of(runner, "Calc", Adds=runner.skip, Halves=runner.equal.format(half))
        return tests | {runner.code: runner.constant.format(half)}

    before = runner.settings | files(2) | file_of(runner, "Other", Stays="1 + 1")  # PHPUnit calls this one risky
    assert_rewrite_is_found(Review(repo.change(before, files(3)), make_sandbox(tmp_path), verify=runner.run))


@each_runner
def test_the_options_choose_files_and_run_past_failures(checkout_of, runner):
    wrong, right = runner.equal.format(1), runner.equal.format(2)
    chosen = file_of(runner, "Calc", A=wrong, B=wrong, C=right, D=runner.skip)
    checkout = checkout_of(
        runner.settings | chosen | file_of(runner, "Other", E=right) | {runner.code: runner.constant.format(2)}
    )
    plain = run_probed(checkout, command(runner.run))
    assert (plain.run.exit, plain.runners, "verdictbot" in plain.run.log) == (1, {runner.name}, False)
    run = run_all_tests(checkout, command(runner.run), list(chosen), exit_zero=True)
    assert (run.run.exit, by_title(run)) == (0, {"A": "failed", "B": "failed", "C": "passed", "D": "skipped"})


@each_runner
def test_a_file_that_does_not_load_is_broken(checkout_of, runner):
    broken = runner.path.format("Broken")
    files = {broken: runner.missing, runner.code: runner.constant.format(2)}
    checkout = checkout_of(runner.settings | files | file_of(runner, "Other", E=runner.equal.format(2)))
    plain = run_probed(checkout, command(runner.run))
    assert (plain.run.result, by_title(plain)) == ("fail", {broken: "broken"})
    run = run_all_tests(checkout, command(runner.run), (), exit_zero=False)
    others = {} if runner is PhpUnit else {"E": "passed"}
    assert (run.run.result, by_title(run)) == ("fail", {broken: "broken", **others})
