"""The lint patterns of Rust."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode

from jobs.languages import lint
from jobs.languages.lint import LintPatterns, Violation
from jobs.languages.nodes import dropped_values, enclosing, field_text, squeeze
from jobs.languages.source import Source
from jobs.languages.syntax import Export, nearest
from jobs.languages.testing import is_test_code
from jobs.workspace.snapshot import Snapshot

_ANY_ERROR = re.compile(r"Err\((?:_?[a-z]\w*|_|\.\.)\)")
_ARGUMENT_PARSER = re.compile(r"^use clap\b", re.MULTILINE)
_ASYNC = re.compile(r"(?:pub(?:\([\w: ]+\))?\s+)?async\b")
_INERT_ATTRIBUTE = re.compile(r"#\[(?:derive|inline|must_use|doc|repr)")


class RustLint(LintPatterns):
    plain_prints = ("print!", "println!", "eprint!", "eprintln!")

    async_definition_kinds = ("function_item",)
    class_kinds = ("impl_item",)
    other_receiver_kinds = ("trait_item",)
    known_async_calls = re.compile(r"tokio::(?:time::(?:sleep|timeout)|fs::\w+)")
    await_suggestion = "Add `.await`, or spawn it."

    if_kind = "if_expression"

    def weak_types(self, source: Source) -> Iterator[Violation]:
        for call in source.nodes("call_expression") if "transmute" in source.text else ():
            name = field_text(call, "function").partition("::<")[0]
            if name.rpartition("::")[2] == "transmute" and not is_test_code(call, source):
                yield Violation.at(
                    call, "`transmute` bypasses the type system.", "Convert with `From`, `TryFrom` or `as`."
                )
        for node in source.nodes("dynamic_type"):
            is_any = field_text(node, "trait").rpartition("::")[2] == "Any"
            # `Box<dyn Any + Send>` is a panic's payload, which has no better type.
            if is_any and not enclosing(node, ("bounded_type",)) and not is_test_code(node, source):
                yield Violation.at(
                    node, "`dyn Any` leaves the type unchecked until run time.", "Use an enum or a trait."
                )

    def swallowed_errors(self, source: Source) -> Iterator[Violation]:
        for arm in source.nodes("match_arm"):
            if _ANY_ERROR.fullmatch(field_text(arm, "pattern")) and squeeze(field_text(arm, "value")) in ("{}", "()"):
                yield Violation.at(arm, "This arm swallows every error.", lint.HANDLE_THE_ERROR, code="Err(_) => {}")
        for branch in source.nodes("if_expression"):
            condition = branch.field("condition")
            pattern = field_text(condition, "pattern") if condition else ""
            if _ANY_ERROR.fullmatch(pattern) and lint.is_empty_block(branch.field("consequence")):
                issue = "The error is matched and then ignored."
                yield Violation.at(branch, issue, lint.HANDLE_THE_ERROR, code="if let Err(_) {}")

    def unfinished_code(self, source: Source) -> Iterator[Violation]:
        for macro in source.nodes("macro_invocation"):
            if field_text(macro, "macro") == "todo":
                yield Violation.at(macro, "`todo!` panics when it is reached.", lint.FINISH_THE_WORK)

    def debug_output(self, source: Source, is_library: bool) -> Iterator[Violation]:
        is_program = f"/{source.path}".endswith("/main.rs") or _ARGUMENT_PARSER.search(source.text)
        prints = self.plain_prints if is_library and not is_program else ()
        for macro in source.nodes("macro_invocation"):
            name = field_text(macro, "macro") + "!"
            if name == "dbg!" or (name in prints and not is_test_code(macro, source)):
                yield lint.debug_print(macro, name)

    def is_async(self, function: SgNode) -> bool:
        return _ASYNC.match(function.text()) is not None

    def unraised_errors(self, source: Source) -> Iterator[Violation]:
        for call in (
            dropped_values(source.nodes("expression_statement"), "call_expression") if "Err(" in source.text else ()
        ):
            if field_text(call, "function") == "Err":
                yield Violation.at(call, "This error is made but never returned.", "Put `return` before it.")

    def needs_no_running(self, statement: SgNode) -> bool:
        return statement.kind().endswith("_item")

    def may_be_compiled_out(self, statement: SgNode) -> bool:
        above = statement.prev()
        return above is not None and above.kind() == "attribute_item"

    def exports_that_need_a_user(self, source: Source) -> Iterator[Export]:
        exports = source.language.syntax.exports(source)
        return (export for export in exports if all(map(_INERT_ATTRIBUTE.match, export.marks)))

    def is_public(self, snapshot: Snapshot, path: str, definition: str) -> bool:
        return definition.lstrip().startswith("pub ") and nearest(snapshot, path, "lib.rs") is not None
