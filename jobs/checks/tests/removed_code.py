"""The code that a change removes, and whether a test or its failure has to do with that code."""

import re
from collections.abc import Iterable
from functools import cached_property

from jobs.languages.roles import role_of
from jobs.languages.source import read_source
from jobs.languages.symbols import find_symbols, module_stem
from jobs.languages.testing import TestDefinition, all_test_support, is_test_code
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_WORD = re.compile(r"(?<![\w-])--[a-z][\w-]+|(?<=[\"'`])/[a-z][\w/-]+|(?<=/)\w+-[\w-]+|\w+")
_OPTION_OR_ROUTE = re.compile(r"[\"'`](--[a-z][\w-]+|/[a-z][\w/-]+)")
_KEYWORD = re.compile(r"\b(\w+)(?:=(?!=)|:)")
_MAX_DECLARATION_CHARACTERS = 300
_HELPER_DEPTH = 2


class RemovedCode:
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
        deleted = {module_stem(file.path) for file in files if file.status == "deleted"}
        kept = {module_stem(path) for path in self._code if path in self._change.head}
        return frozenset((self._offered(self._change.base) | deleted) - self._offered(self._change.head) - kept)

    def is_used_by(self, test: TestDefinition) -> bool:
        """Looks at the test, its setup hooks, and the imports, helpers and constants of its file that it names."""
        if not self.gone:
            return False
        support, (_, definition) = test.support, test.support.extent(test)
        declaration = re.compile(rf"(?:@.*\n *)*(?:async )?(?:{support.declares_name}) (\w+)|(\w+) = ")
        words = _free_words(definition.text().replace(test.name, "", 1), test)
        in_scope = [node.text() for scope in definition.ancestors() for node in scope.named_children()]
        for code in in_scope * _HELPER_DEPTH:
            declared = declaration.match(code[:_MAX_DECLARATION_CHARACTERS])
            is_hook = re.match(support.setup_hook, code, re.IGNORECASE)
            if is_hook or (declared and (declared[1] or declared[2]) in words):
                words |= _free_words(code, test)
        return not self.gone.isdisjoint(words)

    def explains(self, message: str) -> bool:
        """Whether a failure says that something which the change removed was not found."""
        line = message.partition("\n")[0]
        names_removed_code = is_interface_error(line) and not self.gone.isdisjoint(_WORD.findall(line))
        return names_removed_code and not self._is_still_called(line)

    def _is_still_called(self, failure: str) -> bool:
        """If the new code itself calls what was not found, then the code is broken, and the test is not outdated."""
        matches = (re.search(support.missing_reference, failure) for support in all_test_support())
        if not (found := next(filter(None, matches), None)):
            return False
        call = ".".join(filter(None, found.groups())) + "("
        if call not in self._called:
            uses = (line for line in self._change.head.search([call]) if role_of(line.path) == "source")
            outside_comments = re.compile(rf"(?!\s*(?:/?\*|>>>))(?:(?!#|//).)*?(?<![\w.`]){re.escape(call)}")
            self._called[call] = any(outside_comments.match(line.text) for line in uses)
        return self._called[call]

    def is_named_in(self, text: str) -> bool:
        """Whether the text names something that the change removed or moved."""
        moved = {module_stem(path) for path in self._code if path not in self._change.head}
        return not (self.gone | moved).isdisjoint(_WORD.findall(text))

    def _offered(self, snapshot: Snapshot) -> set[str]:
        names: set[str] = set()
        for path in self._code:
            if source := read_source(snapshot, path):
                names.update(_OPTION_OR_ROUTE.findall(source.text))
                symbols = (symbol for symbol in find_symbols(source) if not is_test_code(symbol.node, source))
                names.update(f"{symbol.name}=" if symbol.is_parameter else symbol.name for symbol in symbols)
        return names


def is_interface_error(message: str) -> bool:
    """Whether this is a failure to find or call something, as opposed to a wrong result."""
    return any(re.search(support.interface_error, message.partition("\n")[0]) for support in all_test_support())


def _free_words(code: str, test: TestDefinition) -> set[str]:
    """The words of the code without its own variables, which may share a name with anything."""
    variables = re.findall(rf"\b(\w+) :?= |\b(?:{test.support.declares_variable}) (\w+)", code)
    own = {name for names in variables for name in names}
    return (set(_WORD.findall(code)) - own) | {f"{name}=" for name in _KEYWORD.findall(code)}
