"""The lint patterns of Go."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.languages import lint
from jobs.languages.lint import LintPatterns, Violation
from jobs.languages.nodes import field_text, parts, squeeze
from jobs.languages.source import Source
from jobs.languages.syntax import Export

_ERROR_CHECK = re.compile(r"(err|\w+Err)!=nil")
_PRINTS = ("fmt.Print", "fmt.Printf", "fmt.Println", "spew.Dump")
_PROGRAM = re.compile(r"^package main\b", re.MULTILINE)


class GoLint(LintPatterns):
    error_report = re.compile(r"http\.(?:Error|NotFound)\(|\w+\.AbortWith\w+\(")

    def weak_types(self, source: Source) -> Iterator[Violation]:
        for declaration in source.nodes("parameter_declaration", "field_declaration"):
            if squeeze(field_text(declaration, "type")) in ("any", "interface{}"):
                issue = "An empty interface leaves this value's type unchecked until run time."
                code = field_text(declaration, "name") + " any"
                yield Violation.at(
                    declaration, issue, "Use a concrete type, an interface or a type parameter.", code=code
                )

    def swallowed_errors(self, source: Source) -> Iterator[Violation]:
        for branch in source.nodes("if_statement"):
            if _checks_an_error(branch) and lint.is_empty_block(branch.field("consequence")):
                issue = "The error is checked and then ignored."
                yield Violation.at(branch, issue, lint.HANDLE_THE_ERROR, code="if err != nil {}")
        for assignment in source.nodes("assignment_statement"):
            if squeeze(assignment.text()) == "_=err":
                yield Violation.at(assignment, "`_ = err` throws the error away.", "Handle it, log it or return it.")

    def debug_output(self, source: Source, is_library: bool) -> Iterator[Violation]:
        prints = _PRINTS if is_library and not _PROGRAM.search(source.text) else ()
        for call in source.nodes("call_expression"):
            name = field_text(call, "function")
            if name in prints or (name in ("print", "println") and source.role == "source"):
                yield lint.debug_print(call, name)
            elif name == "runtime.Breakpoint":
                yield lint.debugger_stop(call, name)

    def results_unset_in(self, branch: SgNode) -> list[str]:
        """The other results of the call above the check."""
        assignment = branch.prev() if _checks_an_error(branch) and not branch.field("initializer") else None
        return [result.text() for result in parts(assignment and assignment.field("left"))[:-1]]

    def unraised_errors(self, source: Source) -> Iterator[Violation]:
        for statement in source.nodes("expression_statement"):
            if statement.text().startswith(("fmt.Errorf(", "errors.New(", "errors.Wrap(", "errors.Wrapf(")):
                yield Violation.at(statement, "This error is made but never returned.", "Return it.")

    def exports_that_need_a_user(self, source: Source) -> Iterator[Export]:
        """Any other package is itself an entry point. A constant may keep its place in an `iota` run."""
        is_private = "/internal/" in f"/{source.path}" or _PROGRAM.search(source.text)
        exports = source.language.syntax.exports(source) if is_private else ()
        return (export for export in exports if export.definition.kind() != "const_spec")


def _checks_an_error(branch: SgNode) -> bool:
    return _ERROR_CHECK.fullmatch(squeeze(field_text(branch, "condition"))) is not None
