"""Command-line flags and environment variables that a change removed, and how a page names one."""

import re
from collections.abc import Iterator
from functools import partial

from config.text import split_lines
from jobs.checks.docs.passages import Passage
from jobs.checks.docs.removals import CodeSearch, Removal
from jobs.contracts.requirements import Document
from jobs.ecosystems.registry import ecosystems
from jobs.languages.base import FLAG, QUOTE, VARIABLE
from jobs.languages.registry import LANGUAGES, language_of
from jobs.languages.roles import role_of
from jobs.workspace.change import Change, FileChange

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
