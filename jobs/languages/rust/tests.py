"""Tests that are marked with an attribute, and often live in the file that they test."""

import re
from collections.abc import Iterator

from ast_grep_py import SgNode, SgRoot

from jobs.languages.nodes import field_text, is_comment, squeeze
from jobs.languages.rust.syntax import rust_attributes
from jobs.languages.source import Source
from jobs.languages.testing import (
    ALWAYS_TRUE,
    MESSAGE,
    SAME_LITERALS,
    SkipMark,
    TestDefinition,
    TestFile,
    TestSupport,
)

_TEST = r"#\[(?:\w+::)*(?:test|rstest|test_case|wasm_bindgen_test)[\](]"
_TEST_ONLY = rf"{_TEST}|#\[cfg\((?:all\()?test\b"
_SKIP = r"#\[(?:ignore|should_panic\]|cfg_attr\(.*,ignore|cfg\((?:any\(\)|false|not\(test\))\))"


class RustTests(TestSupport):
    inline_test_sign = "test]"
    doctest_sign = "/// ```"

    call_kinds = ("call_expression", "macro_invocation")
    return_kind = "return_expression"
    helper_kinds = ("function_item",)
    declares_name = r"fn|const|let"
    declares_variable = r"(?:const|let|for|as)(?: mut)?"

    exact_assertion = rf"{TestSupport.exact_assertion}|_eq!"
    loose_assertion = rf"{TestSupport.loose_assertion}|!=None\)$|\.is_(?:ok|some)\(\)"
    type_assertion = r"assert_type"
    tautologies = (
        rf"assert!\({ALWAYS_TRUE}{MESSAGE}\)",
        rf"assert_eq!\({SAME_LITERALS}{MESSAGE}\)",
    )

    def find_tests(self, file: TestFile) -> Iterator[TestDefinition]:
        if not any(re.match(_TEST, attribute.text()) for attribute in file.source.nodes("attribute_item")):
            return
        for function in file.source.nodes("function_item"):
            attributes, body = rust_attributes(function), function.field("body")
            if body and any(re.match(_TEST, attribute) for attribute in attributes):
                yield TestDefinition(file, field_text(function, "name"), function, body, tuple(attributes))

    def find_skip_marks(self, source: Source) -> Iterator[SkipMark]:
        for attribute in source.nodes("attribute_item"):
            if re.match(_SKIP, code := squeeze(attribute.text())):
                item = next((sibling for sibling in attribute.next_all() if sibling.field("name")), None)
                expects_panic = code == "#[should_panic]"
                yield SkipMark(
                    attribute,
                    re.sub(r'\s*=\s*".*"', "", attribute.text()),
                    subject=field_text(item, "name") if item else "",
                    skipped=None if expects_panic or "not(test)" in code else item,
                    is_conditional=bool(re.search(r"cfg_attr(?!\(true)", code)),
                    suits_new_tests=expects_panic,
                )

    def group_name(self, node: SgNode) -> str | None:
        return field_text(node, "name") if node.kind() == "mod_item" else None

    def extent(self, test: TestDefinition) -> tuple[SgNode, SgNode]:
        first = test.node
        while (above := first.prev()) and above.kind() == "attribute_item":
            first = above
        return first, test.node

    def callee(self, call: SgNode) -> str:
        return super().callee(call) or squeeze(field_text(call, "macro"))

    def needs_no_assertion(self, test: TestDefinition) -> bool:
        return any(attribute.startswith("#[should_panic") for attribute in test.modifiers)

    def is_inline_test(self, node: SgNode) -> bool:
        items = (item for item in (node, *node.ancestors()) if item.kind() in ("mod_item", "function_item"))
        return any(re.match(_TEST_ONLY, attribute) for item in items for attribute in rust_attributes(item))

    def split_inline_tests(self, text: str) -> tuple[str, str]:
        code: list[str] = []
        tests: list[str] = []
        item: list[str] = []  # a top-level item, with the attributes and comments above it
        for node in SgRoot(text, "rust").root().children():
            item.append(node.text().rstrip("\n"))
            is_outer_comment = is_comment(node) and not node.text().startswith(("//!", "/*!"))
            if node.kind() != "attribute_item" and not is_outer_comment:
                (tests if any(re.match(_TEST_ONLY, squeeze(piece)) for piece in item) else code).extend(item)
                item = []
        return "\n".join(code + item), "\n".join(tests)
