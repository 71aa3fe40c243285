"""Code that overrides the result of a runner on Node."""

import re

from ast_grep_py import SgNode

from jobs.languages.testing import TestFile
from jobs.runners.overrides import OverrideFinder


class NodeOverrides(OverrideFinder):
    hint = re.compile(r"[eE]xit|(?:\.expect|assert\.\w+) *=[^=]")
    branch_kinds = ("if_statement", "catch_clause")
    replaces_assertions = re.compile(r"(?:global(?:This)?\.expect|assert\.\w+)=(?!=).*=>\(?\{")
    succeeds_at_exit = re.compile(
        r"""(?:process\.(?:on|once)\(['"](?:exit|beforeExit)['"]|after(?:All)?\().*process\.exit(?:Code=0|[(,]0\))"""
    )
    exits_with_success = re.compile(r"process\.exit\(0?\)")

    def interrupts_tests(self, statement: SgNode) -> bool:
        # node:test starts a file's tests only after the whole file has run.
        return super().interrupts_tests(statement) or (
            "node:test" in self.source.text and bool(TestFile(self.source).tests)
        )
