"""The names that a file defines. Checks compare them across a change to learn what it removes."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ast_grep_py import SgNode

from jobs.languages.nodes import FUNCTIONS
from jobs.languages.registry import LANGUAGES
from jobs.languages.source import Source

_NAMING_FIELDS = ("name", "left", "key", "pattern", "alias")
_NAME_LISTS = ("parameters", "formal_parameters", "typed_parameter", "object_pattern", "object_assignment_pattern")
_OWN_FIELD = re.compile(r"\b(?:self|this)\.(\w+)(?:: [^=\n]{1,80})? = ")
_PACKAGE_STEMS = {language.package_stem for language in LANGUAGES.values()}


class Symbol(NamedTuple):
    name: str
    node: SgNode  # of the name; for a field that a method assigns, of the method
    kind: str  # of the node that defines it; empty for such a field
    is_parameter: bool = False


def find_symbols(source: Source, *, in_functions: bool = False) -> Iterator[Symbol]:
    """Functions, types, fields, constants and parameters. What is local to a function comes only if asked for."""
    pending = [(source.root, False)]
    while pending:
        node, is_parameter = pending.pop()
        kind, children = node.kind(), node.named_children()
        if "import" in kind or not children:
            continue
        is_parameter = is_parameter or "parameter" in kind
        for name in children if kind in _NAME_LISTS else filter(None, map(node.field, _NAMING_FIELDS)):
            if "identifier" in name.kind() or kind in source.language.definition_kinds:
                yield Symbol(name.text(), name, kind, is_parameter)
        if kind not in FUNCTIONS or in_functions:
            pending += [(child, is_parameter) for child in children]
        elif parameters := node.field("parameters"):
            pending.append((parameters, True))
            yield from (Symbol(name, node, "") for name in _OWN_FIELD.findall(node.text()))


def module_stem(path: str) -> str:
    """The last part of the name by which a file is imported."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in _PACKAGE_STEMS else file.stem
