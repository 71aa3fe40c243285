"""The flags, environment variables, scripts and symbols that a change removed, and how a page names each kind."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from config.text import split_lines
from jobs.checks.docs.pages import Passage
from jobs.contracts.requirements import Document
from jobs.ecosystems.base import CommandTable
from jobs.ecosystems.registry import ecosystems
from jobs.formats import makefile
from jobs.formats.markdown import Fence, parse, walk
from jobs.languages.base import FLAG, QUOTE, VARIABLE
from jobs.languages.nodes import line_of
from jobs.languages.registry import LANGUAGES, language_of
from jobs.languages.roles import is_test_data, role_of
from jobs.languages.source import find_symbols, read_source
from jobs.workspace.change import Change, FileChange
from jobs.workspace.snapshot import SearchMatch, Snapshot

WORD = re.compile(r"\w+")

_COMMENT = re.compile(r'\s*(?:#(?![\[!]|define)|//|/\*|\* |"""|<!--)')

_DECLARATION_LINES = 8
# Only where a flag is declared or parsed. One in a list of arguments belongs to the program that is being called.
_FLAG_DECLARATIONS = (
    rf"(?:\bcase |==\s|\.includes\(|\.indexOf\(|\bis ){QUOTE}--{FLAG}",
    rf"{QUOTE}--{FLAG}=?{QUOTE}(?: in | =>)",
    rf"(?:add_argument|[oO]ption)\(\s*(?:[^()\s,]{{1,40}},\s*){{0,3}}?{QUOTE}(?:-\w[, |]+)?--{FLAG}",
    rf"(?:\blong ?= ?|\.long\(|\blong:|\.option\(\s*){QUOTE}{FLAG}{QUOTE}",
    *(pattern for language in LANGUAGES.values() for pattern in language.flag_declarations),
)
_VARIABLE_READ = (
    rf"(?:(?i:env)\w{{0,12}}(?:\.get|::var|::var_os|\.fetch|!)?(?:[(\[]\s*| ?[=:] ?){QUOTE}|\benv\.){VARIABLE}"
)
_VARIABLE_SAMPLE = rf"(?m)^(?:# ?|export )?{VARIABLE}="
_ENV_SAMPLE_FILE = re.compile(r"(?:^|/)\.?env\.(?:example|sample|template|dist)$")
# Set by the system or read by common tools, and so still of use to a reader after the project stops reading them.
_SHARED_VARIABLES = (
    r"PATH|HOME|USER|SHELL|TERM|LANG|EDITOR|PAGER|TMPDIR|DEBUG|NO_COLOR|\w+_PROXY",
    r"(?:XDG|LC|GIT|GITHUB|GH|AWS|DOCKER|OTEL)_\w+",
    *(language.tool_variables for language in LANGUAGES.values()),
)
_COMMON_PROGRAMS = "git|gh|docker|docker-compose|kubectl|helm|curl|wget|brew|apt|apt-get|tar"

_RECIPE = re.compile(r"(?m)^(?:alias +([\w-]+) *:=|@?([\w-]+)(?: [^:\n]*)?:(?!=))")
_TASK_RUNNERS = (
    CommandTable((*makefile.NAMES, "*.mk"), makefile.read_targets, r"\bmake(?: -[\w=-]+){0,4} "),
    CommandTable(
        ("[jJ]ustfile", ".[jJ]ustfile", "*.just"),
        lambda text: [alias or recipe for alias, recipe in _RECIPE.findall(text)],
        r"\bjust ",
    ),
)

_COMPOUND = re.compile(r"[^\W_]_+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_IMPORT = re.compile(r"\s*(?:>>> )?(?:import|from|use)\b|.*\brequire\(")
_FROM_IMPORT = re.compile(r"\s*(?:>>> )?from (\w+)(?:\.[\w.]+)? import (.+)")
_DEFINITION = re.compile(r"\b(?:def|class|function|func|fn|const|let|var|type|struct|interface|enum|as) (\w+)")


class Removal(NamedTuple):
    kind: Literal["file", "folder", "module", "symbol", "flag", "script", "variable"]
    name: str
    old_path: str  # the file of the base that had it
    is_named_in: Callable[[Passage, Document], bool]
    # Whether the mention is right after all, as the thing exists in another form. Slow, and so asked last.
    still_exists: Callable[[Passage], bool] = lambda _: False
    new_path: str | None = None

    @property
    def keyword(self) -> str:
        """A page without this cannot name it."""
        return self.name.rpartition("/")[2] if self.kind in ("file", "folder") else self.name


class CodeSearch:
    """Searches the code and configuration of a commit. Prose and comments go stale too, and do not count."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._found: dict[str, list[SearchMatch]] = {}

    def find(self, name: str) -> list[SearchMatch]:
        """The lines that have the name as a whole word."""
        if name not in self._found:
            whole = re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-])" if "-" in name else re.escape(name))
            self._found[name] = [
                match
                for match in self.snapshot.search([name], words=True)
                if role_of(match.path) != "docs" and not _COMMENT.match(match.text) and whole.search(match.text)
            ]
        return self._found[name]


def _code_words(lines: Iterable[str]) -> set[str]:
    return set(WORD.findall("\n".join(line for line in lines if not _COMMENT.match(line))))


def removed_settings(change: Change, file: FileChange, head: CodeSearch) -> Iterator[Removal]:
    old_path = file.old_path
    if old_path is None or not (role_of(old_path) in ("source", "script") or _ENV_SAMPLE_FILE.search(old_path)):
        return
    old, new = _around(change.old_text(file), file.removed_lines), change.new_text(file)
    flags, variables = _flags(old), _variables(old_path, old)
    for flag in sorted(flags and flags - _flags(new)):
        still_exists = partial(_flag_still_exists, flag, head)
        yield Removal("flag", f"--{flag}", old_path, partial(_names_flag, flag), still_exists)
    for name in sorted(variables and variables - _variables(old_path, new)):
        if not any(re.fullmatch(pattern, name) for pattern in _SHARED_VARIABLES):
            still_exists = partial(_variable_still_exists, name, head)
            yield Removal("variable", name, old_path, partial(_names_variable, name), still_exists)


def _around(text: str, numbers: frozenset[int]) -> str:
    """Those lines, with enough around each to contain a declaration. Searching all of a long file is slow."""
    near = {number + offset for number in numbers for offset in range(-_DECLARATION_LINES, _DECLARATION_LINES + 1)}
    return "\n".join(line for number, line in enumerate(split_lines(text), 1) if number in near)


def _flags(text: str) -> set[str]:
    found = {name.replace("_", "-") for pattern in _FLAG_DECLARATIONS for name in re.findall(pattern, text)}
    return found - {"help", "version"}  # parsers supply these unasked


def _variables(path: str, text: str) -> set[str]:
    language = language_of(path)
    read = (language and language.variable_read) or _VARIABLE_READ
    return set(re.findall(_VARIABLE_SAMPLE if _ENV_SAMPLE_FILE.search(path) else read, text))


def _names_flag(flag: str, passage: Passage, _: Document) -> bool:
    found = re.search(rf"(?<![\w-])--{flag}(?![\w-])", passage.text)
    return found is not None and passage.kind != "link" and not _runs_another_program(passage.text[: found.start()])


def _runs_another_program(start: str) -> bool:
    """Whether the flags that follow this start of a command belong to a well-known tool."""
    programs = "|".join(name for ecosystem in ecosystems() for name in ecosystem.standalone_programs)
    managers = "|".join(name for ecosystem in ecosystems() for name in ecosystem.package_managers)
    command = rf"{_COMMON_PROGRAMS}|{programs}|(?:{managers}) (?!run\b|exec\b|start\b)[a-z]+"
    return re.search(rf"(?<![\w./-])(?:{command}) (?!.*(?: -- |[|;&]))", start[-300:]) is not None


def _names_variable(name: str, passage: Passage, _: Document) -> bool:
    is_marked = passage.is_code or (passage.kind == "prose" and "_" in name)
    return is_marked and re.search(rf"\b{name}\b", passage.text) is not None


def _flag_still_exists(flag: str, head: CodeSearch, _: Passage) -> bool:
    """Still written out somewhere, or declared by its bare name, perhaps as the opposite of `--no-…`."""
    if head.find(f"--{flag}"):
        return True
    names = {flag, flag.removeprefix("no-")}
    paths = {match.path for name in names for word in {name, name.replace("-", "_")} for match in head.find(word)}
    is_quoted = "-" in flag and any(f'"{flag}"' in match.text.replace("'", '"') for match in head.find(flag))
    return is_quoted or any(names & _flags(head.snapshot.text(path) or "") for path in paths)


def _variable_still_exists(name: str, head: CodeSearch, _: Passage) -> bool:
    """A settings library may put it together from a prefix and the name of a field."""
    prefix, _separator, field = name.partition("_")
    is_composed = bool(field) and head.find(f"{prefix}_") and (head.find(field) or head.find(field.lower()))
    classes = [base for language in LANGUAGES.values() for base in language.settings_classes]
    texts = (head.snapshot.text(match.path) or "" for match in head.find(name.lower()))
    is_a_field = any(base in text for text in texts for base in classes)
    return bool(head.find(name) or is_composed or is_a_field)


def removed_scripts(change: Change, file: FileChange) -> Iterator[Removal]:
    old_path = file.old_path
    if old_path is None or is_test_data(old_path) or role_of(old_path) != "other":
        return
    for commands in (*(table for ecosystem in ecosystems() for table in ecosystem.command_tables), *_TASK_RUNNERS):
        if _is_defined_in(commands, old_path):
            old, new = _script_names(commands, change.old_text(file)), _script_names(commands, change.new_text(file))
            for name in sorted(old - new) if old is not None and new is not None else ():
                still_exists = partial(_script_still_exists, commands, name, change)
                yield Removal("script", name, old_path, partial(_names_script, commands, name, old_path), still_exists)


def _is_defined_in(commands: CommandTable, path: str) -> bool:
    return any(fnmatchcase(posixpath.basename(path), name) for name in commands.manifests)


def _script_names(commands: CommandTable, text: str) -> set[str] | None:
    """None for a file that cannot be parsed, which the commands will report."""
    try:
        return {name for name in commands.read(text) if name and name.isprintable()} if text else set()
    except ValueError:
        return None


def _names_script(commands: CommandTable, name: str, old_path: str, passage: Passage, page: Document) -> bool:
    folder = posixpath.dirname(old_path)
    is_in_scope = page.source.startswith(f"{folder}/") or posixpath.basename(folder) in page.text
    is_called = re.search(rf"{commands.call}{re.escape(name)}(?![\w:./-]| ?=)", passage.text) is not None
    return passage.is_code and is_in_scope and is_called


def _script_still_exists(commands: CommandTable, name: str, change: Change, passage: Passage) -> bool:
    """Another manifest has it, a pattern rule takes it, or the package manager runs something else by that name."""
    is_bare = bool(commands.built_in) and " run" not in passage.text
    for path in change.head.entries:
        if _is_defined_in(commands, path) and not is_test_data(path):
            text = change.head.text(path) or ""
            if {name, "%"} & (_script_names(commands, text) or set()) or (is_bare and f'"{name}":' in text):
                return True
    return is_bare and name in commands.built_in


def removed_symbols(change: Change, file: FileChange, head: CodeSearch, vocabulary: set[str]) -> Iterator[Removal]:
    """The file is parsed only if it loses a word that is in the pages' `vocabulary`."""
    old_path = file.old_path
    if old_path is None or role_of(old_path) != "source":
        return
    old = split_lines(change.old_text(file))
    removed = _code_words(old[number - 1] for number in file.removed_lines) & vocabulary
    if removed:
        removed -= _code_words(split_lines(change.new_text(file)))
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
            yield Removal("symbol", name, old_path, partial(_names_symbol, name, owners))


def _names_symbol(name: str, owners: set[str], passage: Passage, page: Document) -> bool:
    uses = list(re.finditer(rf"(?<![\w/$-]){re.escape(name)}(?![\w/-])", passage.text))
    if not uses or passage.kind == "link" or _belongs_to_an_example(name, owners, page):
        return False
    if _COMPOUND.search(name):
        return passage.kind != "prose" or "_" in name or f"{name}(" in passage.text
    # A plain word means this symbol only where it is written as one, and not as a member of something foreign.
    if passage.kind == "prose":
        return f"{name}()" in passage.text
    other_words = set(WORD.findall(passage.text.lower())) - {name.lower()}
    if passage.text == name or (_IMPORT.match(passage.text) and owners & other_words):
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
