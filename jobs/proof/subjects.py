"""Whether what a test tests is still there."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from jobs.checklist.syntax.nodes import FUNCTIONS, field_text
from jobs.checklist.syntax.source import read_source
from jobs.checklist.syntax.testcases import is_test_code
from jobs.proof.written import Written
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_WORD = re.compile(r"(?<![\w-])--[a-z][\w-]+|(?<=[\"'`])/[a-z][\w/-]+|\w+")
_ENTRANCE = re.compile(r"[\"'`](--[a-z][\w-]+|/[a-z][\w/-]+)")  # a command's option, or a route
_NAMING_FIELDS = ("name", "left", "key", "pattern", "alias")
_PARAMETERS = ("parameters", "formal_parameters", "typed_parameter", "object_pattern", "object_assignment_pattern")
_ASSIGNED = re.compile(r"\b(\w+) :?= |\b(?:const|let|var|for|as) (?:mut )?(\w+)")
_MISSING = re.compile(
    r"AttributeError|ImportError|ModuleNotFoundError|NameError|FileNotFoundError|unexpected keyword|positional argument"
    r"|is not a function|is not defined|is not a constructor|Cannot find (?:module|package)|does not provide an export"
)


class Subjects:
    def __init__(self, change: Change, code: Iterable[str]) -> None:
        self._change = change
        self._code = list(code)

    @cached_property
    def gone(self) -> frozenset[str]:
        """The names, options, routes and modules that the changed code had and has no more."""
        return frozenset(self._offered(self._change.base) - self._offered(self._change.head))

    def is_gone(self, test: Written) -> bool:
        """Looks at the test, and at the helpers and fixtures of its file that it names."""
        if not self.gone:
            return False
        words = _free_words(test.whole.text().replace(test.case.name, "", 1))
        for node in test.source.root.named_children():
            definition = node.field("definition") or node
            if definition.kind() in FUNCTIONS and field_text(definition, "name") in words:
                words |= _free_words(definition.text())
        return not self.gone.isdisjoint(words)

    def is_missed_in(self, message: str) -> bool:
        """Whether a failure says that something which the change removed was not found."""
        return is_about_an_interface(message) and self.is_named_in(message.partition("\n")[0])

    def is_named_in(self, text: str) -> bool:
        return not self.gone.isdisjoint(_WORD.findall(text))

    def _offered(self, snapshot: Snapshot) -> set[str]:
        names: set[str] = set()
        for path in self._code:
            if source := read_source(snapshot, path):
                file = PurePosixPath(path)
                names.add(file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem)
                names.update(_ENTRANCE.findall(source.text))
                names.update(node.text() for node in _definitions(source.root) if not is_test_code(node, source))
        return names


def is_about_an_interface(message: str) -> bool:
    """Of a failure to find or call something, as against a wrong result."""
    return bool(_MISSING.search(message.partition("\n")[0]))


def _free_words(code: str) -> set[str]:
    """Without the test's own variables, which may share a name with anything."""
    return set(_WORD.findall(code)) - {name for names in _ASSIGNED.findall(code) for name in names}


def _definitions(root: SgNode) -> Iterator[SgNode]:
    """Names that code outside could use: of functions, types, fields, constants and parameters, but not locals."""
    pending = [root]
    while pending:
        node = pending.pop()
        children = node.named_children()
        named = children if node.kind() in _PARAMETERS else [node.field(field) for field in _NAMING_FIELDS]
        if "import" not in node.kind():
            yield from (each for each in named if each and each.kind().endswith("identifier"))
            body = node.field("body") if node.kind() in FUNCTIONS else None
            pending += [each for each in children if not body or each.range() != body.range()]
