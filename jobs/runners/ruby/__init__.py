"""minitest, test-unit and RSpec, which share one probe. An id names the file, the groups and the test."""

import re

from ast_grep_py import SgNode

from jobs.ecosystems.ruby.rakefile import read_test_settings
from jobs.ecosystems.tool import Tool, ToolSettings
from jobs.languages.nodes import enclosing
from jobs.languages.ruby import LANGUAGE
from jobs.languages.source import Source
from jobs.runners.base import OverrideFinder, ResultOverride, TestId, TestRunner

_PROBE = (("probe.rb", "ruby/probe.rb"), ("attach.sh", "ruby/attach.sh"))
_BRANCHES = ("if", "unless", "if_modifier", "unless_modifier", "case", "conditional", "binary", "rescue")
_SUCCEEDS = r"(?:Kernel\.|Process\.)?exit!?\(?(?:0|true)\)?"


class RubyOverrides(OverrideFinder):
    hint = re.compile("exit|filter_run_excluding|dry_run")
    statement_kinds = ("call", "assignment")
    branch_kinds = (*_BRANCHES, "block", "do_block")
    exits_with_success = re.compile(_SUCCEEDS)
    succeeds_at_exit = re.compile(
        rf"(?:at_exit|Minitest\.after_run)(?:\{{|do){_SUCCEEDS}(?:\}}|end)$|\w+\.(?:failure_exit_code=0|dry_run=true)$"
    )

    def judge(self, statement: SgNode, code: str) -> ResultOverride | None:
        if re.match(r"\w+\.filter_run_excluding", code) and not enclosing(statement, _BRANCHES):
            return ResultOverride(statement, "test-skipped", "leaves out every test with that tag")
        return super().judge(statement, code)


class RubyRunner(TestRunner):
    def match(self, test_id: TestId, source: Source, name: tuple[str, ...]) -> int:
        """A group's name may be a path of modules."""
        ran, written = ((*"::".join(groups).split("::"), own) for *groups, own in (test_id.name, name))
        if ran[-1] in source.language.tests.reported_names(written[-1]):
            ran = (*ran[:-1], written[-1])
        return super().match(test_id._replace(name=ran), source, written)


MINITEST = RubyRunner(
    "minitest",
    "ruby",
    Tool("minitest", "test", "ruby", select_options=("-n",)),
    ToolSettings(
        "rake",
        files="Rakefile",
        parse=read_test_settings,
        test_files=LANGUAGE.test_files,
        finds_tests="test_files",
        arguments="options",
        skip_options=("--name", "--exclude", "--ignore-name", "--testcase", "--ignore-testcase"),
    ),
    can_exit_zero=True,
    probe_files=_PROBE,
    test_variable="VERDICTBOT_RUBY_TEST",
    setup_files=r"(?:^|/)(?:test|spec)/(?:\w+_)?helper\.rb$",
    overrides=RubyOverrides,
)
TEST_UNIT = RubyRunner(
    "test-unit", "ruby", Tool("test-unit", "test", "ruby", select_options=("-n",)), can_exit_zero=True
)
RSPEC = RubyRunner(
    "rspec",
    "ruby",
    Tool("rspec", "test", "ruby", select_options=("-e", "--only-failures"), switches=("--color",)),
    ToolSettings(
        "rspec",
        files=r"\.rspec",
        parse=lambda name, text: {"options": [line for line in text.splitlines() if not line.startswith("#")]},
        test_files=r"_spec\.rb$",
        arguments="options",
        skip_options=("-t", "--tag", "--example", "--exclude-pattern", "--only-failures", "--failure-exit-code"),
    ),
    names_the_suite=True,
    config_files=r"\.rspec.*",
    test_count=r"(\d{1,9}) examples?\b",
    can_exit_zero=True,
)
