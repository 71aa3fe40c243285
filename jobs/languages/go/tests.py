"""Tests for `go test`."""

import re
from collections.abc import Iterator

from jobs.languages.nodes import FUNCTIONS, enclosing, field_text, parts
from jobs.languages.source import Source
from jobs.languages.testing import MESSAGE, SAME_LITERALS, SkipMark, TestDefinition, TestFile, TestSupport


class GoTests(TestSupport):
    affects_other_files = r"\bfunc (?:TestMain|init)\(|\bos\.Exit\("

    declares_name = r"func|const|var"
    declares_variable = r"const|var|for"

    assertion_callee = rf"{TestSupport.assertion_callee}|t\.(?:Error|Fatal|Equal)"
    loose_assertion = rf"{TestSupport.loose_assertion}|NotNil\("
    reports_failure = rf"{TestSupport.reports_failure}|t\.Error"
    no_op = r"return|t\.(?:Parallel|Helper)\(\)"
    tautologies = (rf"(?:assert|require)\.(?:True\(t,true|Equal\(t,{SAME_LITERALS}){MESSAGE}\)",)

    def find_tests(self, file: TestFile) -> Iterator[TestDefinition]:
        for function in parts(file.source.root):
            name, body = field_text(function, "name"), function.field("body")
            if body and function.kind() in FUNCTIONS and re.match(r"Test(?![a-z])", name) and name != "TestMain":
                yield TestDefinition(file, name, function, body)

    def find_skip_marks(self, source: Source) -> Iterator[SkipMark]:
        for call in source.nodes("call_expression"):
            if re.fullmatch(r"\w+\.Skip(?:f|Now)?", name := field_text(call, "function")):
                owner = enclosing(call, ("function_declaration",))
                is_conditional = enclosing(call, ("if_statement",)) is not None
                yield SkipMark(call, name, field_text(owner, "name") if owner else "", owner, is_conditional)
        for comment in source.comments:
            if comment.text().startswith("//go:build"):
                yield SkipMark(comment, "//go:build", is_conditional=not comment.text().startswith("//go:build ignore"))
