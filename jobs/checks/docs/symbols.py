"""Functions, types, methods and constants that a change removed, and how a page names one."""

import re
from collections.abc import Iterator
from functools import lru_cache, partial

from config.text import split_lines
from jobs.checks.docs.passages import Passage
from jobs.checks.docs.removals import WORD, CodeSearch, Removal, code_words
from jobs.contracts.requirements import Document
from jobs.formats.markdown import Fence, parse, walk
from jobs.languages.nodes import line_of
from jobs.languages.roles import role_of
from jobs.languages.source import read_source
from jobs.languages.symbols import find_symbols
from jobs.workspace.change import Change, FileChange

_COMPOUND = re.compile(r"[^\W_]_+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_IMPORT = re.compile(r"\s*(?:>>> )?(?:import|from|use)\b|.*\brequire\(")
_FROM_IMPORT = re.compile(r"\s*(?:>>> )?from (\w+)(?:\.[\w.]+)? import (.+)")
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|const|let|var|type|struct|interface|enum|as) (\w+)")


def removed_symbols(change: Change, file: FileChange, head: CodeSearch, vocabulary: set[str]) -> Iterator[Removal]:
    """The file is parsed only if it loses a word that is in the pages' `vocabulary`."""
    old_path = file.old_path
    if old_path is None or role_of(old_path) != "source":
        return
    old = split_lines(change.old_text(file))
    removed = code_words(old[number - 1] for number in file.removed_lines) & vocabulary
    if removed:
        removed -= code_words(split_lines(change.new_text(file)))
    if not removed or (source := read_source(change.base, old_path)) is None:
        return
    language, symbols = source.language, list(find_symbols(source, in_functions=True))
    names = [export.name_node for export in language.syntax.exports(source)]
    names += [symbol.node for symbol in symbols if symbol.kind in language.definition_kinds]
    owners = {word.lower() for word in (*WORD.findall(old_path), *(node.text() for node in names))}
    # The names of fields and keyword arguments repeat from library to library, so only compound ones count.
    members = (symbol for symbol in symbols if symbol.kind in language.member_kinds)
    names += [member.node for member in members if _COMPOUND.search(member.name)]
    for name in sorted({node.text() for node in names if line_of(node) in file.removed_lines} & removed):
        if not name.startswith("__") and not head.find(name):
            yield Removal("symbol", name, old_path, partial(_is_named, name, owners))


def _is_named(name: str, owners: set[str], passage: Passage, page: Document) -> bool:
    uses = list(re.finditer(rf"(?<![\w/$-]){re.escape(name)}(?![\w/-])", passage.text))
    if not uses or passage.kind == "link" or _belongs_to_an_example(name, owners, page):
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


def _belongs_to_an_example(name: str, owners: set[str], page: Document) -> bool:
    """The page's code defines the name, or imports it from another project."""
    defined, imported = _example_names(page)
    return name in defined or any(other == name and package.lower() not in owners for package, other in imported)


@lru_cache(maxsize=8)
def _example_names(page: Document) -> tuple[set[str], set[tuple[str, str]]]:
    blocks = walk(parse(page.text), quotes=True) if "```" in page.text else ()
    fences = (block for block in blocks if isinstance(block, Fence) and not block.is_indented)
    lines = [line for fence in fences for line in split_lines(fence.text)]
    bodies = (line for line in lines if line.rstrip().endswith(("{", ":")) or " = " in line)  # not bare signatures
    imports = filter(None, map(_FROM_IMPORT.match, lines))
    imported = {(found[1], name) for found in imports for name in WORD.findall(found[2])}
    return {name for line in bodies for name in _DEFINITION.findall(line)}, imported
