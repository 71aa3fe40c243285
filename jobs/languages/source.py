"""One file of one commit, parsed."""

import re
from functools import cached_property

from ast_grep_py import SgNode, SgRoot

from jobs.languages.base import Language
from jobs.languages.registry import dialect_of, language_of
from jobs.languages.roles import Role, role_of
from jobs.workspace.snapshot import Snapshot

_MAX_LINE_CHARACTERS = 50_000
_MAX_STATEMENTS_A_LINE = 500
_STATEMENT_END = re.compile(r"[;})]")

_NodesByKind = dict[str, list[SgNode]]


class Source:
    def __init__(self, snapshot: Snapshot, path: str, text: str, language: Language, role: Role) -> None:
        self.snapshot = snapshot
        self.path = path
        self.text = text
        self.language = language
        self.grammar = language.syntax.grammar(dialect_of(path) or language.name, text)
        self.role = role

    @property
    def root(self) -> SgNode:
        return self._tree[0]

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def minified_line(self) -> int | None:
        """Finding a node's place costs the length of its line, so a file with such a line would take hours."""
        for number, line in enumerate(self.lines, 1):
            if len(line) > _MAX_LINE_CHARACTERS and len(_STATEMENT_END.findall(line)) > _MAX_STATEMENTS_A_LINE:
                return number
        return None

    @property
    def comments(self) -> list[SgNode]:
        return self.nodes(*self.language.comment_kinds)

    def nodes(self, *kinds: str) -> list[SgNode]:
        """Every node of those kinds, kind by kind, each in the order of the text."""
        root, index = self._tree
        if missing := [kind for kind in kinds if kind not in index]:
            index |= _gather(root, missing)
        return [node for kind in kinds for node in index[kind]]

    def dropped_values(self, *kinds: str) -> list[SgNode]:
        """The expressions of those kinds that are a whole statement."""
        values = (statement.child(0) for statement in self.nodes("expression_statement"))
        return [value for value in values if value and value.kind() in kinds]

    @cached_property
    def _tree(self) -> tuple[SgNode, _NodesByKind]:
        text = self.text.replace("\0", " ")  # the parser takes a NUL for the end of the file
        tree = self._parse(text)
        if tree[1]["ERROR"] and (rewritten := self.language.syntax.rewrite_for_parser(self, text)) != text:
            return min(tree, self._parse(rewritten), key=_unparsed_length)
        return tree

    def _parse(self, text: str) -> tuple[SgNode, _NodesByKind]:
        root, language = SgRoot(text, self.grammar).root(), self.language
        kinds = ["ERROR", *language.comment_kinds, *language.jump_kinds, *language.syntax.common_kinds(self)]
        return root, _gather(root, kinds)


def _unparsed_length(tree: tuple[SgNode, _NodesByKind]) -> int:
    return sum(len(error.text()) for error in tree[1]["ERROR"])


def _gather(root: SgNode, kinds: list[str]) -> _NodesByKind:
    index: _NodesByKind = {kind: [] for kind in kinds}
    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        index[node.kind()].append(node)
    return index


def has_grammar(path: str) -> bool:
    language = language_of(path)
    return language is not None and language.has_grammar


def read_source(snapshot: Snapshot, path: str, role: Role | None = None) -> Source | None:
    """The file, to be parsed when first asked. None if the commit has no such text, or we have no grammar for it."""
    language = language_of(path)
    if language is None or not language.has_grammar or (text := snapshot.text(path)) is None:
        return None
    return Source(snapshot, path, text, language, role or role_of(path))
