"""The ways in which test code tells a runner to pass over a test, or to forgive its failure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ast_grep_py import SgNode

from jobs.languages.nodes import arguments, enclosing, field_text, parts, squeeze, unquote
from jobs.languages.source import Source

_PYTHON_CALL = re.compile(r"(?:pytest\.)?(?:skip|xfail|importorskip)|self\.skipTest|(?:unittest\.)?SkipTest")
_PYTHON_MARK = re.compile(r"(?:\w+\.)?mark\.(?:skip|skipif|xfail|flaky)")
_PYTHON_DECORATOR = re.compile(r"@(?:\w+\.)?(?:skip|xfail|expectedFailure|flaky)\w*")
_PYTHON_SWITCH = re.compile(r"(?:\w+\.)?__test__=False")
_RUNNER = r"(?:it|test|describe|suite|context|specify)"
_WAYS = "skip|only|todo|fixme|fails?|failing|skipIf|runIf"
_JAVASCRIPT_MARK = re.compile(rf"""{_RUNNER}(?:\.\w+)?(?:\.|\[['"])({_WAYS})(?:['"]\])?""")
_JAVASCRIPT_CALL = re.compile(r"x(?:it|test|describe|context)|f(?:it|describe)|(?:t|this|ctx|context)\.(?:skip|todo)")
_JAVASCRIPT_RUNNER = re.compile(rf"(?:[xf]|t\.)?{_RUNNER}\b")
_JAVASCRIPT_OPTION = re.compile(r"""['"]?(skip|only|todo|fails|expectFailure)['"]?:(?!false$)""")
_GO_CALL = re.compile(r"\w+\.Skip(?:f|Now)?")
_RUST_MARK = re.compile(r"#\[(?:ignore|should_panic\]|cfg_attr\(.*,ignore|cfg\((?:any\(\)|false|not\(test\))\))")
_CONDITIONAL = re.compile(r"(?:skip_?if|skip_?unless|importorskip|runif|cfg_attr|go:build)(?!\(true| ignore)", re.I)
_BRANCHES = ("if_statement", "except_clause", "ternary_expression", "conditional_expression")


@dataclass(frozen=True)
class Mark:
    node: SgNode
    word: str  # as a reader knows it: `it.only`, `pytest.mark.xfail`
    subject: str  # the test or group that it applies to; empty for the whole file

    @property
    def is_exclusive(self) -> bool:
        """Whether it switches off the other tests."""
        return self.word.endswith(("only", "fit", "fdescribe"))

    @property
    def is_conditional(self) -> bool:
        if self.node.kind() == "decorator":  # a project's own, such as `@needs_network`, has a condition inside
            return not re.search(r"[@.](?:skip|xfail|expectedFailure)$", self.word)
        written = (self.node.parent() or self.node).text() if self.node.kind() == "attribute" else self.node.text()
        is_computed = self.node.kind() == "pair" and not re.match(r"""true|['"`]""", field_text(self.node, "value"))
        return is_computed or bool(_CONDITIONAL.search(written[:200])) or enclosing(self.node, _BRANCHES) is not None


def find_marks(source: Source) -> list[Mark]:
    finder = {"python": _python, "javascript": _javascript, "go": _go, "rust": _rust}.get(source.language.name)
    return [Mark(node, word, _subject(node)) for node, word in finder(source)] if finder else []


def _python(source: Source) -> Iterator[tuple[SgNode, str]]:
    if not re.search(r"[sS]kip|xfail|expectedFailure|flaky|__test__", source.text):
        return
    yield from _calls(source.nodes("call"), _PYTHON_CALL)
    yield from ((each, each.text()) for each in source.nodes("attribute") if _PYTHON_MARK.fullmatch(each.text()))
    assignments = source.nodes("assignment")
    aliases = {field_text(it, "left") for it in assignments if _PYTHON_MARK.match(field_text(it, "right"))}
    for decorator in source.nodes("decorator"):
        name = decorator.text().partition("(")[0]
        if _PYTHON_DECORATOR.fullmatch(name) or name[1:] in aliases:
            yield decorator, name
    yield from ((each, "__test__ = False") for each in assignments if _PYTHON_SWITCH.fullmatch(squeeze(each.text())))


def _javascript(source: Source) -> Iterator[tuple[SgNode, str]]:
    if not re.search(rf"\b(?:{_WAYS}|expectFailure|[xf](?:it|test|describe|context))\b", source.text):
        return
    calls = source.nodes("call_expression")
    yield from _calls(calls, _JAVASCRIPT_CALL)
    for member in source.nodes("member_expression", "subscript_expression"):
        if _JAVASCRIPT_MARK.fullmatch(member.text()):
            yield member, member.text()
    for call in calls:
        if _JAVASCRIPT_RUNNER.match(field_text(call, "function")):
            options = (pair for each in arguments(call)[1:] if each.kind() == "object" for pair in parts(each))
            yield from ((it, found[1]) for it in options if (found := _JAVASCRIPT_OPTION.match(squeeze(it.text()))))


def _go(source: Source) -> Iterator[tuple[SgNode, str]]:
    yield from _calls(source.nodes("call_expression"), _GO_CALL)
    yield from ((each, "//go:build") for each in source.comments if each.text().startswith("//go:build"))


def _rust(source: Source) -> Iterator[tuple[SgNode, str]]:
    for attribute in source.nodes("attribute_item"):
        if _RUST_MARK.match(squeeze(attribute.text())):
            yield attribute, re.sub(r'\s*=\s*".*"', "", attribute.text())


def _calls(calls: list[SgNode], pattern: re.Pattern[str]) -> Iterator[tuple[SgNode, str]]:
    return ((call, name) for call in calls if pattern.fullmatch(name := field_text(call, "function")))


def _subject(node: SgNode) -> str:
    if node.kind() == "attribute_item":
        return next((field_text(each, "name") for each in node.next_all() if each.field("name")), "")
    for each in (node, *node.ancestors()):
        named = each.field("definition") if each.kind() == "decorated_definition" else each
        if named and named.kind() in ("function_definition", "class_definition", "function_declaration"):
            return field_text(named, "name")
        if each.kind() == "call_expression" and _JAVASCRIPT_RUNNER.match(field_text(each, "function")):
            title = next(iter(arguments(each)), None)
            if title and title.kind().endswith("string"):
                return unquote(title)
    return ""
