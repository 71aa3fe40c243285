"""Functions, types, methods and constants that a change removed, and how a page names one."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from ast_grep_py import SgNode

from config.text import split_lines
from jobs.checks.docs.loss import Loss
from jobs.checks.docs.passages import Passage
from jobs.checks.docs.remains import WORD, Remains, code_words
from jobs.contracts.requirements import Document
from jobs.languages.nodes import line_of
from jobs.languages.roles import role_of
from jobs.languages.source import Source, read_source
from jobs.workspace.change import Change, FileChange

# Beyond the top-level exports: the kinds of node that define something by a `name`.
_DEFINITIONS = {
    "python": ("function_definition", "class_definition"),
    "javascript": ("function_declaration", "class_declaration", "method_definition"),
    "go": ("method_declaration", "function_declaration"),
    "rust": ("function_item", "macro_definition"),
    "java": ("class_declaration", "interface_declaration", "method_declaration"),
    "csharp": ("class_declaration", "interface_declaration", "method_declaration"),
    "php": ("class_declaration", "function_definition", "method_declaration"),
    "ruby": ("class", "module", "method", "singleton_method"),
}
# Fields and keyword arguments. Their names repeat from library to library, so only compound ones count.
_MEMBERS = {
    "python": ("default_parameter", "typed_default_parameter"),
    "typescript": ("property_signature", "public_field_definition"),
    "tsx": ("property_signature", "public_field_definition"),
    "go": ("field_declaration",),
    "rust": ("field_declaration", "enum_variant"),
}
_COMPOUND = re.compile(r"[^\W_]_+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_IMPORT = re.compile(r"\s*(?:>>> )?(?:import|from|use)\b|.*\brequire\(")
_FROM_IMPORT = re.compile(r"\s*(?:>>> )?from (\w+)(?:\.[\w.]+)? import (.+)")
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|const|let|var|type|struct|interface|enum|as) (\w+)")


def lost_symbols(change: Change, file: FileChange, remains: Remains, vocabulary: set[str]) -> Iterator[Loss]:
    """The file is parsed only if it loses a word that is in the pages' `vocabulary`."""
    home = file.old_path
    if home is None or role_of(home) != "source":
        return
    old = split_lines(change.old_text(file))
    removed = code_words(old[number - 1] for number in file.removed_lines) & vocabulary
    if removed:
        removed -= code_words(split_lines(change.new_text(file)))
    if not removed or (source := read_source(change.base, home)) is None:
        return
    names = [export.name_node for export in source.language.syntax.exports(source)] + _names(
        source, _DEFINITIONS.get(source.language.name, ())
    )
    owners = {word.lower() for word in (*WORD.findall(home), *(node.text() for node in names))}
    names += [node for node in _names(source, _MEMBERS.get(source.grammar, ())) if _COMPOUND.search(node.text())]
    for name in sorted({node.text() for node in names if line_of(node) in file.removed_lines} & removed):
        if not name.startswith("__") and not remains.of(name):
            yield Loss("symbol", name, home, name, partial(_is_named, name, owners))


def _names(source: Source, kinds: tuple[str, ...]) -> list[SgNode]:
    return [name for node in source.nodes(*kinds) if (name := node.field("name"))]


def _is_named(name: str, owners: set[str], passage: Passage, page: Document) -> bool:
    uses = list(re.finditer(rf"(?<![\w/$-]){re.escape(name)}(?![\w/-])", passage.text))
    if not uses or passage.kind == "link" or _is_the_examples_own(name, owners, page):
        return False
    if _COMPOUND.search(name):
        return passage.kind != "prose" or "_" in name or f"{name}(" in passage.text
    # A plain word means this symbol only where it is written as one, and not as a member of something foreign.
    if passage.kind == "prose":
        return f"{name}()" in passage.text
    if passage.text == name or (
        _IMPORT.match(passage.text) and owners & set(WORD.findall(passage.text.lower())) - {name.lower()}
    ):
        return True
    for use in uses:
        before = passage.text[max(use.start() - 80, 0) : use.start()]
        if before.endswith((".", "::")) and (owner := WORD.findall(before)):
            if owner[-1].lower() in owners:
                return True
        elif passage.text.startswith("(", use.end()):
            return True
    return False


def _is_the_examples_own(name: str, owners: set[str], page: Document) -> bool:
    """The page's code defines the name, or imports it from another project."""
    defined, imported = _example_names(page)
    return name in defined or any(each == name and package.lower() not in owners for package, each in imported)


@lru_cache(maxsize=8)
def _example_names(page: Document) -> tuple[set[str], set[tuple[str, str]]]:
    lines = "\n".join(page.text.split("```")[1::2]).split("\n")
    bodies = (line for line in lines if line.rstrip().endswith(("{", ":")) or " = " in line)  # not bare signatures
    imports = filter(None, map(_FROM_IMPORT.match, lines))
    imported = {(found[1], name) for found in imports for name in WORD.findall(found[2])}
    return {name for line in bodies for name in _DEFINITION.findall(line)}, imported
