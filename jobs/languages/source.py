"""One file of one commit, parsed."""

from functools import cached_property

from ast_grep_py import SgNode, SgRoot

from jobs.languages.gaps import respell
from jobs.languages.roles import Role, language_of, role_of
from jobs.workspace.snapshot import Snapshot

# ast-grep panics, past `except Exception`, on a language that it lacks. So only these reach it.
_COMMENT_KINDS = {
    **dict.fromkeys(("javascript", "typescript", "tsx", "python", "go"), ("comment",)),
    **dict.fromkeys(("c", "cpp", "csharp", "ruby", "php", "elixir", "haskell", "lua", "bash"), ("comment",)),
    **dict.fromkeys(("rust", "java"), ("line_comment", "block_comment")),
    **dict.fromkeys(("scala", "dart"), ("comment", "block_comment")),
    "kotlin": ("line_comment", "multiline_comment"),
    "swift": ("comment", "multiline_comment"),
}
_FAMILIES = {"typescript": "javascript", "tsx": "javascript"}

# A walk costs the same for one kind as for many, so the first walk gathers all that are commonly asked for.
_JAVASCRIPT_KINDS = "call_expression catch_clause debugger_statement if_statement import_statement export_statement"
_JAVASCRIPT_KINDS += " return_statement throw_statement break_statement continue_statement expression_statement"
_JAVASCRIPT_KINDS += " function_declaration variable_declarator"
_COMMON_KINDS = {
    "javascript": _JAVASCRIPT_KINDS,
    "typescript": f"{_JAVASCRIPT_KINDS} predefined_type",
    "tsx": f"{_JAVASCRIPT_KINDS} predefined_type",
    "python": "call except_clause function_definition import_statement import_from_statement type"
    " return_statement raise_statement break_statement continue_statement if_statement expression_statement",
    "go": "call_expression if_statement assignment_statement parameter_declaration field_declaration import_spec"
    " return_statement break_statement continue_statement goto_statement expression_statement",
    "rust": "call_expression macro_invocation if_expression match_arm function_item attribute_item dynamic_type"
    " use_declaration return_expression break_expression continue_expression expression_statement",
}

_Index = dict[str, list[SgNode]]  # by kind


class Source:
    """`language` is the family: TypeScript and TSX count as `javascript`, and `grammar` tells them apart."""

    def __init__(self, snapshot: Snapshot, path: str, text: str, grammar: str, role: Role) -> None:
        self.snapshot = snapshot
        self.path = path
        self.text = text
        self.grammar = grammar
        self.language = _FAMILIES.get(grammar, grammar)
        self.role = role

    @property
    def root(self) -> SgNode:
        return self._tree[0]

    @cached_property
    def _tree(self) -> tuple[SgNode, _Index]:
        text = self.text.replace("\0", " ")  # the parser takes a NUL for the end of the file
        tree = _parse(text, self.grammar)
        if self.grammar in ("typescript", "tsx") and tree[1]["ERROR"] and (respelled := respell(text)) != text:
            return min(tree, _parse(respelled, self.grammar), key=lambda it: sum(len(e.text()) for e in it[1]["ERROR"]))
        return tree

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @property
    def comments(self) -> list[SgNode]:
        return self.nodes(*_COMMENT_KINDS[self.grammar])

    def nodes(self, *kinds: str) -> list[SgNode]:
        """Every node of those kinds, kind by kind, each in the order of the text."""
        root, index = self._tree
        if missing := [kind for kind in kinds if kind not in index]:
            index |= _gather(root, missing)
        return [node for kind in kinds for node in index[kind]]


def _parse(text: str, grammar: str) -> tuple[SgNode, _Index]:
    root = SgRoot(text, grammar).root()
    return root, _gather(root, ["ERROR", *_COMMENT_KINDS[grammar], *_COMMON_KINDS.get(grammar, "").split()])


def _gather(root: SgNode, kinds: list[str]) -> _Index:
    index: _Index = {kind: [] for kind in kinds}
    for node in root.find_all(any=[{"kind": kind} for kind in kinds]):
        index[node.kind()].append(node)
    return index


def has_grammar(path: str) -> bool:
    return language_of(path) in _COMMENT_KINDS


def read_source(snapshot: Snapshot, path: str, role: Role | None = None) -> Source | None:
    """The file, to be parsed when first asked. None if the commit has no such text, or we have no grammar for it."""
    grammar = language_of(path)
    if grammar not in _COMMENT_KINDS or (text := snapshot.text(path)) is None:
        return None
    if grammar == "javascript" and "@flow" in text[:2000]:
        grammar = "tsx"  # the nearest to Flow's annotations
    return Source(snapshot, path, text, grammar, role or role_of(path))
