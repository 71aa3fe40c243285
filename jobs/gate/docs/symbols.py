"""Functions, types, methods and constants that a change removed, and how a page names one."""

import re
from collections.abc import Container, Iterator
from functools import partial

from config.text import split_lines
from jobs.checklist.syntax.exports import find_exports
from jobs.checklist.syntax.source import read_source
from jobs.contracts.duties import Document
from jobs.gate.docs.loss import Loss
from jobs.gate.docs.passages import Passage
from jobs.gate.docs.remains import Remains
from jobs.workspace.change import Change, FileChange
from jobs.workspace.roles import role_of

WORD = re.compile(r"\w+")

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
_COMPOUND = re.compile(r"[^\W_]_+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_IMPORT = re.compile(r"\s*(?:>>> )?(?:import|from|use)\b|.*\brequire\(")
_DEFINING_WORDS = "def|class|function|func|fn|const|let|var|type|struct|interface|enum|as"


def lost_symbols(change: Change, file: FileChange, remains: Remains, vocabulary: Container[str]) -> Iterator[Loss]:
    """The file is parsed only if it loses a word that is in the pages' `vocabulary`."""
    home = file.old_path
    if home is None or role_of(home) != "source":
        return
    old = split_lines(change.old_text(file))
    removed = {word for number in file.removed_lines for word in WORD.findall(old[number - 1]) if word in vocabulary}
    if not removed or (source := read_source(change.base, home)) is None:
        return
    nodes = (node.field("name") for node in source.nodes(*_DEFINITIONS.get(source.language, ())))
    names = [export.name_node for export in find_exports(source)] + [node for node in nodes if node]
    for name in sorted({node.text() for node in names if node.range().start.line + 1 in file.removed_lines} & removed):
        if not name.startswith("__"):
            owners = {*WORD.findall(home), *(node.text() for node in names)}
            yield Loss("symbol", name, home, name, partial(_is_named, name, owners), partial(_survives, name, remains))


def _survives(name: str, remains: Remains, _: Passage) -> bool:
    return bool(remains.of(name))


def _is_named(name: str, owners: set[str], passage: Passage, page: Document) -> bool:
    word = re.escape(name)
    uses = list(re.finditer(rf"(?<![\w/$-]){word}(?![\w/-])", passage.text))
    if not uses or passage.kind == "link" or re.search(rf"\b(?:{_DEFINING_WORDS}) {word}\b", _examples(page)):
        return False
    if _COMPOUND.search(name):
        return passage.kind != "prose" or "_" in name or f"{name}(" in passage.text
    # A plain word means this symbol only where it is written as one, and not as a member of something foreign.
    if passage.kind == "prose":
        return f"{name}()" in passage.text
    if passage.text == name or (_IMPORT.match(passage.text) and owners & set(WORD.findall(passage.text)) - {name}):
        return True
    for use in uses:
        before = passage.text[max(use.start() - 80, 0) : use.start()]
        if before.endswith((".", "::")) and (owner := WORD.findall(before)):
            if owner[-1].lower() in map(str.lower, owners):
                return True
        elif passage.text[use.end() :].startswith("("):
            return True
    return False


def _examples(page: Document) -> str:
    """The fenced code, less the lines that only show a signature."""
    fenced = "\n".join(page.text.split("```")[1::2])
    return "\n".join(line for line in fenced.split("\n") if line.rstrip().endswith(("{", ":")) or " = " in line)
