"""Whether what a test tests is still there."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from ast_grep_py import SgNode

from jobs.checks.tests.written import TestDefinition
from jobs.languages.nodes import FUNCTIONS
from jobs.languages.roles import role_of
from jobs.languages.source import read_source
from jobs.languages.testcases import is_test_code
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_WORD = re.compile(r"(?<![\w-])--[a-z][\w-]+|(?<=[\"'`])/[a-z][\w/-]+|(?<=/)\w+-[\w-]+|\w+")
_ENTRANCE = re.compile(r"[\"'`](--[a-z][\w-]+|/[a-z][\w/-]+)")  # a command's option, or a route
_NAMING_FIELDS = ("name", "left", "key", "pattern", "alias")
_PARAMETERS = ("parameters", "formal_parameters", "typed_parameter", "object_pattern", "object_assignment_pattern")
_ASSIGNED = re.compile(r"\b(\w+) :?= |\b(?:const|let|var|for|as) (?:mut )?(\w+)")
_KEYWORD = re.compile(r"\b(\w+)(?:=(?!=)|:)")
_OWN_FIELD = re.compile(r"\b(?:self|this)\.(\w+)(?:: [^=\n]{1,80})? = ")
_HOOK = re.compile(r"(?:async )?def set_?up|before(?:Each|All)?\(", re.IGNORECASE)
_BINDING = re.compile(
    r"(?:@.*\n *)*(?:async )?(?:def|class|function|func|fn|const|let|var|import \* as|import(?= \w+ from)) (\w+)"
    r"|(\w+) = "
)
_HEAD_CHARACTERS = 300
_HELPER_DEPTH = 2
_MISSING = re.compile(
    r"AttributeError|ImportError|ModuleNotFoundError|NameError|FileNotFoundError|unexpected keyword|positional argument"
    r"|is not a function|is not defined|is not a constructor|Cannot find (?:module|package)|does not provide an export"
)
# What was looked for, in the pieces that code joins with a dot.
_REFERENCE = re.compile(
    r"NameError: name '(\w+)'|module '(?:\w+\.)*(\w+)' has no attribute '(\w+)'"
    r"|(?<![\w.])([\w.]+) is not (?:defined|a function|a constructor)"
)


class Subjects:
    def __init__(self, change: Change, code: Iterable[str]) -> None:
        self._change = change
        self._code = list(code)
        self._called: dict[str, bool] = {}

    @cached_property
    def gone(self) -> frozenset[str]:
        """The names, options, routes and modules that the changed code had and has no more.

        A parameter is written `name=`, so that only a use as a keyword or a key counts.
        """
        files = [file for file in self._change.files if file.path in self._code]
        deleted = {_module(file.path) for file in files if file.status == "deleted"}
        kept = {_module(path) for path in self._code if path in self._change.head}
        return frozenset((self._offered(self._change.base) | deleted) - self._offered(self._change.head) - kept)

    def is_gone(self, test: TestDefinition) -> bool:
        """Looks at the test, its set-up hooks, and the imports, helpers and constants of its file that it names."""
        if not self.gone:
            return False
        words = _free_words(test.whole.text().replace(test.case.name, "", 1))
        around = [each for scope in test.whole.ancestors() for each in scope.named_children()]
        for _ in range(_HELPER_DEPTH):
            for text in (each.text() for each in around):
                bound = _BINDING.match(text[:_HEAD_CHARACTERS])
                if _HOOK.match(text) or (bound and (bound[1] or bound[2]) in words):
                    words |= _free_words(text)
        return not self.gone.isdisjoint(words)

    def is_missed_in(self, message: str) -> bool:
        """Whether a failure says that something which the change removed was not found."""
        line = message.partition("\n")[0]
        return is_about_an_interface(line) and not self.gone.isdisjoint(_WORD.findall(line)) and not self._needs(line)

    def _needs(self, failure: str) -> bool:
        """Whether the new code itself still calls what was not found: then it is broken, and not the test stale."""
        if not (found := _REFERENCE.search(failure)):
            return False
        call = ".".join(filter(None, found.groups())) + "("
        if call not in self._called:
            uses = (each for each in self._change.head.search([call]) if role_of(each.path) == "source")
            in_code = re.compile(rf"(?!\s*(?:/?\*|>>>))(?:(?!#|//).)*?(?<![\w.`]){re.escape(call)}")
            self._called[call] = any(in_code.match(each.text) for each in uses)
        return self._called[call]

    def is_named_in(self, text: str) -> bool:
        """Whether the text names something that the change removed or moved."""
        moved = {_module(path) for path in self._code if path not in self._change.head}
        return not (self.gone | moved).isdisjoint(_WORD.findall(text))

    def _offered(self, snapshot: Snapshot) -> set[str]:
        names: set[str] = set()
        for path in self._code:
            if source := read_source(snapshot, path):
                names.update(_ENTRANCE.findall(source.text))
                names.update(name for node, name in _definitions(source.root) if not is_test_code(node, source))
        return names


def is_about_an_interface(message: str) -> bool:
    """Of a failure to find or call something, as against a wrong result."""
    return bool(_MISSING.search(message.partition("\n")[0]))


def _module(path: str) -> str:
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def _free_words(code: str) -> set[str]:
    """Without the test's own variables, which may share a name with anything."""
    own = {name for names in _ASSIGNED.findall(code) for name in names}
    return (set(_WORD.findall(code)) - own) | {f"{name}=" for name in _KEYWORD.findall(code)}


def _definitions(root: SgNode) -> Iterator[tuple[SgNode, str]]:
    """Names that code outside could use: of functions, types, fields, constants and parameters, but not locals."""
    pending = [(root, "")]
    while pending:
        node, suffix = pending.pop()
        if "import" in node.kind():
            continue
        children = node.named_children()
        suffix = "=" if "parameter" in node.kind() else suffix
        named = children if node.kind() in _PARAMETERS else [node.field(field) for field in _NAMING_FIELDS]
        yield from ((each, each.text() + suffix) for each in named if each and "identifier" in each.kind())
        if node.kind() not in FUNCTIONS:
            pending += [(each, suffix) for each in children]
        elif parameters := node.field("parameters"):
            pending.append((parameters, "="))
            # Fields that only a constructor names.
            yield from ((node, name) for name in _OWN_FIELD.findall(node.text()))
