import json

import pytest

from config.policy import Policy, Step
from jobs.checks.tests.changed_tests import TestIndex
from jobs.discovery.accounting import unchecked_paths
from jobs.discovery.find import find_commands
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.registry import dependencies_in
from jobs.ecosystems.tool import SkipReason
from jobs.formats.junit import JUnitCase
from jobs.projects.tracer import CommandTracer
from jobs.runners.base import TestId
from jobs.runners.locate import SourceFiles
from jobs.runners.registry import RUNNERS

UNLOCKED, COMPOSER = "bundle install --local || bundle install", "composer install --no-progress"
RUBY = {"lib/a.rb": "", "test/a_test.rb": ""}
RAKE = {"Rakefile": "Rake::TestTask.new\ntask default: :test\n"}
PHP = {"src/A.php": "", "tests/ATest.php": ""}
PHPUNIT = {"require-dev": {"phpunit/phpunit": "^9"}}

RAKEFILE = """
namespace :test do
  Rake::TestTask.new(:fast)
  task all: [:fast, "spec"]
end
RSpec::Core::RakeTask.new
RuboCop::RakeTask.new
task(:ship) { sh "gem", "push", "a.gem" }
task :default => %w[test:all rubocop]
"""
SCRIPTS = {
    "test": ["Composer\\Config::disableProcessTimeout", "@putenv A=1", "@php vendor/bin/phpunit"],
    "ci": ["@test", "phpstan analyse"],
    "format": "php-cs-fixer fix --diff",
}


def composer(**fields):
    return {"composer.json": json.dumps(fields)}


@pytest.mark.parametrize(
    ("files", "setup", "verify"),
    [
        (RUBY | RAKE | {"Gemfile": ""}, [UNLOCKED], ["bundle exec rake"]),
        (RUBY | RAKE | {"Gemfile": "", "Gemfile.lock": ""}, ["bundle install"], ["bundle exec rake"]),
        (RUBY | RAKE, [], ["rake"]),
        (RUBY | {"Rakefile": "Rake::TestTask.new\ntask default: [:test, :upload]"}, [], ["rake test"]),
        ({"Gemfile": "", "spec/a_spec.rb": ""}, [UNLOCKED], ["bundle exec rspec"]),
        (RUBY | {"Gemfile": "", "Rakefile": "App.load_tasks", "bin/rails": ""}, [UNLOCKED], ["bin/rails test"]),
        (RUBY | RAKE | {"Gemfile": "", "AGENTS.md": "Run `bin/rake test`."}, [UNLOCKED], ["bin/rake test"]),
        ({"Gemfile": "gem 'jekyll'", "Makefile": "test:\n\t./run-suite\n"}, [], ["make test"]),
        (PHP | {"phpunit.xml": ""}, [], ["phpunit"]),
        (PHP | composer(**PHPUNIT) | {"phpunit.xml.dist": ""}, [COMPOSER], ["vendor/bin/phpunit"]),
        (PHP | composer(**PHPUNIT, config={"bin-dir": "bin"}), [COMPOSER], ["bin/phpunit tests"]),
        (PHP | composer(scripts=SCRIPTS), [COMPOSER], ["composer test"]),
        (PHP | composer(scripts=SCRIPTS) | {"AGENTS.md": "Run `composer ci`."}, [COMPOSER], ["composer ci"]),
        (composer(name="a/b") | {"Makefile": "test:\n\t./run-suite\n"}, [], ["make test"]),
    ],
)
def test_commands_and_their_setup(repo, files, setup, verify):
    found = find_commands(Policy(), repo.snapshot(files), [])
    assert [[command.step.run for command in commands] for commands in (found.setup, found.verify)] == [setup, verify]


def test_setup_installs_the_gemfile_that_the_commands_use(repo):
    policy = Policy(verify=[{"run": "bundle exec rake", "env": {"BUNDLE_GEMFILE": "gemfiles/old.gemfile", "A": "1"}}])
    files = RUBY | RAKE | dict.fromkeys(("Gemfile", "gemfiles/old.gemfile", "gemfiles/old.gemfile.lock"), "")
    [setup] = find_commands(policy, repo.snapshot(files), []).setup
    assert (setup.step.run, setup.step.env) == ("bundle install", {"BUNDLE_GEMFILE": "gemfiles/old.gemfile"})


def test_a_check_of_the_manifest_covers_no_code(repo):
    snapshot = repo.snapshot(composer() | {"src/A.php": ""})
    assert unchecked_paths([Step(run="composer validate")], snapshot, ["src/A.php"]) == ("src/A.php",)
    assert unchecked_paths([Step(run="vendor/bin/phpstan analyse")], snapshot, ["src/A.php"]) == ()


def test_a_result_is_found_under_the_name_that_its_runner_gives(repo):
    files = {
        "test/a_test.rb": "class A::BTest < ActiveSupport::TestCase\n  test 'adds two' do\n    a\n  end\nend\n",
        "tests/ATest.php": "<?php class ATest { function testAdds($a) {} }",
    }
    case = JUnitCase("Shop.ATest", 'testAdds with data set "two"', "/tree/tests/ATest.php", (), "passed")
    ids = (
        TestId("test/a_test.rb", ("A", "BTest", "test_adds_two")),
        RUNNERS["phpunit"].identify(case, SourceFiles(files), ""),
    )
    index = TestIndex(repo.snapshot(files), files)
    assert [index.find(test_id).name for test_id in ids] == ["adds two", "testAdds"]


def test_commands_are_followed_to_their_tools(repo):
    tracer = CommandTracer(ProjectFiles(repo.snapshot(RUBY | {"Rakefile": RAKEFILE} | composer(scripts=SCRIPTS)), ()))
    expected = {
        "bundle exec rake": ["Rake::TestTask", "rspec", "rubocop"],
        "ruby -Ilib test/a_test.rb": ["ruby -Itest"],
        "./bin/rails test": ["rails test"],
        "rake ship": SkipReason.PUBLISHES,
        "bundle exec rubocop -A": SkipReason.REWRITES,
        "composer run-script ci": ["phpunit", "phpstan analyse"],
        "php -d memory_limit=-1 ./vendor/bin/phpunit": ["phpunit"],
        "php artisan test": ["artisan test"],
        "vendor/bin/php-cs-fixer fix --dry-run": ["php-cs-fixer fix"],
        "composer format": SkipReason.REWRITES,
        "composer absent": SkipReason.MISSING,
    }
    traces = {command: tracer.trace(command, ".") for command in expected}
    assert {name: trace.skip_reason or [run.tool for run in trace.runs] for name, trace in traces.items()} == expected


@pytest.mark.parametrize(
    ("path", "text", "names"),
    [
        ("Gemfile", "gem 'a', '~> 1'\n# gem 'b'\ngroup :test do\n  gem(\"c\")\nend\ngem 'd', path: '.'", ["a", "c"]),
        ("x.gemspec", "s.add_dependency 'a'\ns.add_development_dependency(%q<b>)", ["a", "b"]),
        ("composer.json", '{"require": {"php": "8", "ext-dom": "*", "a/b": "1"}}', ["a/b"]),
    ],
)
def test_dependencies_from_outside(path, text, names):
    assert dependencies_in(path, text) == names
