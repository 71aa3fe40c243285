"""Command-line flags and environment variables that a change removed, and how a page names one."""

import re
from collections.abc import Iterator
from functools import partial

from config.text import split_lines
from jobs.checks.docs.loss import Loss
from jobs.checks.docs.passages import Passage
from jobs.checks.docs.remains import Remains
from jobs.contracts.requirements import Document
from jobs.languages.roles import role_of
from jobs.workspace.change import Change, FileChange

_DECLARATION_LINES = 8
_NAME = r"([a-z][a-z\d-]+)"
_QUOTE = "[\"'`]"
# Only where a flag is declared or parsed. One in a list of arguments belongs to the program that is being called.
_FLAG_DECLARATIONS = [
    re.compile(pattern)
    for pattern in (
        rf"(?:add_argument|[oO]ption)\(\s*(?:[^()\s,]{{1,40}},\s*){{0,3}}?{_QUOTE}(?:-\w[, |]+)?--{_NAME}",
        rf"(?:\bcase |==\s|\.includes\(|\.indexOf\(|\bis ){_QUOTE}--{_NAME}",
        rf"{_QUOTE}--{_NAME}=?{_QUOTE}(?: in | =>)",
        rf"(?m)^[ \t]*(?:-\w ?\| ?)?--{_NAME}(?:=\*)?(?: ?\| ?-\w)?\)",
        rf"(?:[fF]lags?(?:\(\))?|\bfs|[fF]lagSet)\.(?!Get|Set|Lookup|Changed|Mark)[A-Z]\w+\((?:&?[\w.]+,\s*)?\"{_NAME}\"",
        rf"Flag\{{\s*Name:\s*\"{_NAME}\"",
        rf"(?:\blong ?= ?|\.long\(|\blong:|\.option\(\s*){_QUOTE}{_NAME}{_QUOTE}",
        r"#\[(?:arg|clap|structopt)\([^\]]{0,200}?\blong\b(?! ?=)[^\]]{0,400}\]\s*(?:pub(?:\(\w+\))? )?(\w+):",
        r"(?m)^[ \t]*(\w+): [^=\n]{1,80}(?:= )?typer\.Option\((?![^()]{0,200}\"--)",
    )
]
_VARIABLE = r"([A-Z][A-Z\d_]{2,})\b"
_VARIABLE_READ = re.compile(
    rf"(?:(?i:env)\w{{0,12}}(?:\.get|::var|::var_os|\.fetch|!)?(?:[(\[]\s*| ?[=:] ?){_QUOTE}|\benv\.){_VARIABLE}"
)
_VARIABLE_SAMPLE = re.compile(rf"(?m)^(?:# ?|export )?{_VARIABLE}=")
_SHELL_DEFAULT = re.compile(rf"\$\{{{_VARIABLE}:?[-=?]")
_ENV_SAMPLE_FILE = re.compile(r"(?:^|/)\.?env\.(?:example|sample|template|dist)$")
# Set by the system or read by common tools, and so still of use to a reader after the project stops reading them.
_SHARED_VARIABLE = re.compile(
    r"PATH|HOME|USER|SHELL|TERM|LANG|EDITOR|PAGER|TMPDIR|DEBUG|NO_COLOR|\w+_PROXY"
    r"|(?:XDG|LC|GIT|GITHUB|GH|NODE|NPM|CARGO|RUST|AWS|DOCKER|OTEL|UV|PIP)_\w+|(?:PYTHON|GO)[A-Z]+"
)
_OTHER_PROGRAM = re.compile(
    r"(?<![\w./-])(?:git|gh|docker|docker-compose|kubectl|helm|curl|wget|pipx?|pip3|brew|apt|apt-get|pytest|rustup|tar"
    r"|(?:npm|pnpm|yarn|bun|uv|poetry|cargo|go) (?!run\b|exec\b|start\b)[a-z]+) (?!.*(?: -- |[|;&]))"
)


def lost_settings(change: Change, file: FileChange, remains: Remains) -> Iterator[Loss]:
    home = file.old_path
    if home is None or not (role_of(home) in ("source", "script") or _ENV_SAMPLE_FILE.search(home)):
        return
    old, new = _around(change.old_text(file), file.removed_lines), change.new_text(file)
    flags, variables = _flags(old), _variables(home, old)
    for flag in sorted(flags and flags - _flags(new)):
        survives = partial(_flag_survives, flag, change, remains)
        yield Loss("flag", f"--{flag}", home, f"--{flag}", partial(_names_flag, flag), survives)
    for name in sorted(variables and variables - _variables(home, new)):
        if not _SHARED_VARIABLE.fullmatch(name):
            survives = partial(_variable_survives, name, change, remains)
            yield Loss("variable", name, home, name, partial(_names_variable, name), survives)


def _around(text: str, numbers: frozenset[int]) -> str:
    """Those lines, with enough around each to hold a declaration. Searching all of a long file is slow."""
    near = {number + offset for number in numbers for offset in range(-_DECLARATION_LINES, _DECLARATION_LINES + 1)}
    return "\n".join(line for number, line in enumerate(split_lines(text), 1) if number in near)


def _flags(text: str) -> set[str]:
    found = {name.replace("_", "-") for pattern in _FLAG_DECLARATIONS for name in pattern.findall(text)}
    return found - {"help", "version"}  # parsers supply these unasked


def _variables(path: str, text: str) -> set[str]:
    if _ENV_SAMPLE_FILE.search(path):
        return set(_VARIABLE_SAMPLE.findall(text))
    return set((_SHELL_DEFAULT if path.endswith((".sh", ".bash")) else _VARIABLE_READ).findall(text))


def _names_flag(flag: str, passage: Passage, _: Document) -> bool:
    found = re.search(rf"(?<![\w-])--{flag}(?![\w-])", passage.text)
    return (
        found is not None and passage.kind != "link" and not _OTHER_PROGRAM.search(passage.text[: found.start()][-300:])
    )


def _names_variable(name: str, passage: Passage, _: Document) -> bool:
    is_marked = passage.kind in ("code", "example") or (passage.kind == "prose" and "_" in name)
    return is_marked and re.search(rf"\b{name}\b", passage.text) is not None


def _flag_survives(flag: str, change: Change, remains: Remains, _: Passage) -> bool:
    """Still written out somewhere, or declared by its bare name, perhaps as the opposite of `--no-…`."""
    if remains.of(f"--{flag}"):
        return True
    names = {flag, flag.removeprefix("no-")}
    paths = {match.path for name in names for word in {name, name.replace("-", "_")} for match in remains.of(word)}
    is_quoted = "-" in flag and any(f'"{flag}"' in match.text.replace("'", '"') for match in remains.of(flag))
    return is_quoted or any(names & _flags(change.head.text(path) or "") for path in paths)


def _variable_survives(name: str, change: Change, remains: Remains, _: Passage) -> bool:
    """A settings library may put it together from a prefix and the name of a field."""
    prefix, _separator, field = name.partition("_")
    is_composed = bool(field) and remains.of(f"{prefix}_") and (remains.of(field) or remains.of(field.lower()))
    is_a_field = any("BaseSettings" in (change.head.text(match.path) or "") for match in remains.of(name.lower()))
    return bool(remains.of(name) or is_composed or is_a_field)
