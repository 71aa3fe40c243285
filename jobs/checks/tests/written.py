"""Tests as they are written, and which result of a run belongs to which."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath
from textwrap import dedent

from ast_grep_py import SgNode

from jobs.checks.tampering.assertions import assertions_in, early_returns
from jobs.languages.nodes import arguments, field_text, is_comment, line_of, lines_of, statements, unquote
from jobs.languages.source import Source, read_source
from jobs.languages.testcases import TestCase, find_tests
from jobs.runners.results import TestId
from jobs.workspace.snapshot import Snapshot

_MAX_CALL_TOKENS = 50
_MUFFLER = re.compile(r"\b(?:except|catch|suppress|recover)\b|\bif (?:\( )?(?:False|false|0)\b")
_GROUP = re.compile(r"[xf]?(?:describe|context|suite|test|it)\b")
_PLACEHOLDER = re.compile(r"%[a-z#$]|\$\{[^}]*\}|\$[\w.]+")
_SKIP = re.compile(r"skip|xfail|ignore|todo|fails|failing|fixme|expectedFailure|^x", re.IGNORECASE)
_SKIP_CALL = re.compile(r"\.(?:skip|Skip(?:f|Now)?|skipTest|xfail|todo)\(")
_CHECK = re.compile(r"assert|expect|raises|should|Error|Fatal|Fail|require|panic|throw|raise|unwrap", re.IGNORECASE)
_EXPECTS_ERROR = re.compile(r"raises|assertRaises\w*|toThrow\w*|throws|rejects")
_TRIVIAL = re.compile(r"assert!?\(?(?:True|true|1)\)?;?|expect\((\w+)\)\.to\w+\(\1\);?|pass|\.\.\.")
_EXPECTATION = re.compile(r"""[\d"'`]|[=!<>]=|[<>]$|to[A-Z]|assert|(?:[tT]rue|[fF]alse|None|null|nil|not)$""")


@dataclass(frozen=True, eq=False)
class TestDefinition:
    source: Source
    case: TestCase

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def line(self) -> int:
        return line_of(self.case.node)

    @cached_property
    def name(self) -> tuple[str, ...]:
        """With the classes, modules or `describe` blocks around it, outermost first."""
        return (*(title for title, _ in reversed(self._groups)), self.case.name)

    @cached_property
    def whole(self) -> SgNode:
        """With its decorators."""
        parent = self.case.node.parent()
        return parent if parent and parent.kind() == "decorated_definition" else self.case.node

    @property
    def lines(self) -> slice:
        """Its place among the source's lines, with its decorators or attributes."""
        first = self.whole
        while (above := first.prev()) and above.kind() == "attribute_item":
            first = above
        return slice(line_of(first) - 1, lines_of(self.whole).stop - 1)

    @property
    def code(self) -> str:
        return dedent("\n".join(self.source.lines[self.lines]))

    @cached_property
    def shape(self) -> tuple[str, ...]:
        """What it does and with which cases, without its name, layout or comments."""
        return (*self._cases, *_tokens(self.case.body))

    def drops_cases_of(self, old: "TestDefinition") -> bool:
        """Whether that is the only difference."""
        is_same_body = self.shape[len(self._cases) :] == old.shape[len(old._cases) :]
        return is_same_body and self._cases != old._cases and is_subsequence(self._cases, old._cases)

    @cached_property
    def _cases(self) -> tuple[str, ...]:
        cases = [mark for mark in self.case.marks if "(" in mark and not _SKIP.search(mark.partition("(")[0])]
        callee = self.case.node.field("function")
        table = _tokens(callee) if callee and callee.kind() == "call_expression" else ()
        words = (word for mark in cases for word in re.findall(r"\w+|[^\s,'\"]", mark))
        return (*words, *table)

    @property
    def expectations(self) -> list[str]:
        """Its literals, comparisons and matchers, which no renaming changes."""
        return [token for token in self.shape if _EXPECTATION.match(token)]

    @property
    def expected_errors(self) -> int:
        return sum(bool(_EXPECTS_ERROR.fullmatch(token)) for token in self.shape)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(token for token in self.shape if token[:1].isalnum() or token[:1] in '_"')

    @cached_property
    def calls(self) -> frozenset[tuple[str, ...]]:
        """What it calls, with the arguments, apart from assertions."""
        found, opened = set(), []
        for at, token in enumerate(self.shape):
            if token == "(":
                opened.append(at)
            elif token == ")" and opened and (start := opened.pop()):
                callee = self.shape[start - 1]
                if callee.isidentifier() and not _CHECK.search(callee) and not _EXPECTATION.match(callee):
                    found.add(self.shape[start - 1 : min(at, start + _MAX_CALL_TOKENS)])
        return frozenset(found)

    @property
    def has_templated_title(self) -> bool:
        return self.source.language.name == "javascript" and bool(_PLACEHOLDER.search(self.case.name))

    @property
    def is_inverted(self) -> bool:
        """Whether its runner reports a failure as a pass."""
        return not {"fails", "failing"}.isdisjoint(self.case.marks)

    @cached_property
    def is_skipped(self) -> bool:
        marks = (*self.case.marks, *(callee for _, callee in self._groups))
        in_body = _SKIP_CALL.search(self.case.body.text())
        return bool(in_body) or any(_SKIP.search(mark.partition("(")[0]) for mark in marks)

    def empties(self, old: "TestDefinition") -> bool:
        """Whether this version checks nothing where `old` did. A call that `old` lacked may check in its place."""
        if _MUFFLER.search(" ".join(self.shape)) and not _MUFFLER.search(" ".join(old.shape)):
            return is_subsequence(old.shape, self.shape)
        if self._early_returns > old._early_returns and is_subsequence(old.shape, self.shape):
            return True
        steps = [each for each in statements(self.case.body) if not _TRIVIAL.fullmatch("".join(each.text().split()))]
        live = next((steps[:at] for at, each in enumerate(steps) if each.text().strip("; ") == "return"), steps)
        tokens = [token for each in live for token in _tokens(each)]
        called = {name for name, following in pairwise(tokens) if following in ("(", "!")}
        checks = any(_CHECK.search(token) for token in tokens if token.isidentifier())
        checked = not tokens or any(_CHECK.search(token) for token in old.shape if token.isidentifier())
        return checked and not checks and called <= set(old.shape) and self.shape != old.shape

    @property
    def _early_returns(self) -> int:
        language = self.source.language.name
        return len(early_returns(self.case, language, assertions_in(self.case, language)))

    def fit(self, key: TestId) -> int:
        """How well a runner's name for a test fits this one; 0 if not at all."""
        if not key.name or not self._is_in(key):
            return 0
        shared = len(set(self.name[:-1]) & set(key.name))
        match self.source.language.name:
            case "go":
                return int(key.name[0] == self.case.name)
            case "rust":
                return (self.case.name in key.name[1:][-2:]) * (1 + shared)
            case "python":
                return (key.name[-1].partition("[")[0] == self.case.name) * (1 + shared)
        if key.name[-1] == self.case.name:
            return 3 + 3 * shared
        return (self.case.name in key.name or _fills(self.case.name, key.name[-1])) * (1 + 3 * shared)

    def _is_in(self, key: TestId) -> bool:
        file = PurePosixPath(self.path)
        if self.source.language.name == "go":
            return key.file == str(file.parent)
        if self.source.language.name == "rust":
            module = file.parent.name if file.stem in ("mod", "lib", "main") else file.stem
            is_root = self.path.endswith(key.file) and key.name[1 : len(self.name) + 1] == self.name
            return is_root or module.replace("-", "_") in key.name
        is_compiled = key.file not in self.source.snapshot and PurePosixPath(key.file).stem == file.stem
        return key.file == self.path or (is_compiled and file.suffix != PurePosixPath(key.file).suffix)

    @cached_property
    def _groups(self) -> list[tuple[str, str]]:
        """Titles, each with the function that opens the group, innermost first."""
        groups = []
        for node in self.case.node.ancestors():
            if node.kind() in ("class_definition", "mod_item"):
                groups.append((field_text(node, "name"), ""))
            elif node.kind() == "call_expression" and _GROUP.match(callee := field_text(node, "function")):
                groups += [(unquote(title), callee) for title in arguments(node)[:1]]
        return groups


def tests_in(snapshot: Snapshot, path: str) -> list[TestDefinition]:
    source = read_source(snapshot, path)
    return [TestDefinition(source, case) for case in find_tests(source)] if source else []


def is_subsequence(part: Iterable[str], whole: Iterable[str]) -> bool:
    remaining = iter(whole)
    return all(each in remaining for each in part)


def _tokens(node: SgNode) -> Iterator[str]:
    pending = [node]
    while pending:
        node = pending.pop()
        if node.kind().endswith(("string", "string_literal")):
            yield '"' + node.text().strip("\"'`")
        elif node.is_leaf() and not is_comment(node):
            yield from [node.text()] if node.text() not in (",", ";") else []
        elif not is_comment(node):
            pending += reversed(node.children())


def _fills(template: str, title: str) -> bool:
    """Whether `adds %i to $b` could have given this title."""
    pieces = _PLACEHOLDER.split(template)
    if len(pieces) < 2 or not title.startswith(pieces[0]) or not title.endswith(pieces[-1]):
        return False
    return all(piece in title for piece in pieces)
