"""A Makefile's targets, read as text: asking make would run the repository's code."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

NAMES = ("GNUmakefile", "makefile", "Makefile")

_VARIABLE = re.compile(r"(?:export +)?([\w.-]+) *[:?+]{0,2}= *(.*)")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?!=)([^;#]*)(?:;(.*))?")
_USE = re.compile(r"(?<!\$)\$[({]([\w.-]+)[)}]")
_IGNORES_ERRORS = re.compile(
    r"^(?:\.IGNORE *: *$|MAKEFLAGS *[:+]?= *(?:\S+ +)*?(?:-[in]|--ignore-errors|--dry-run)\b"
    r"|SHELL *:?= *(?:\S*/)?(?:true|echo)\b)",
    re.M,
)
_STRICT_SHELL = re.compile(r"^\.?SHELL(?:FLAGS)? *[:+]?=.*?(?: -\w*e|pipefail)", re.M)
_INCLUDE = re.compile(r"^-?include ", re.M)
_NEEDS_MAKE = re.compile(
    r"^(?:-?include|export|define|ifn?(?:eq|def)|\.ONESHELL|\.EXPORT_ALL_VARIABLES|\.?SHELL\w*|PATH)\b"
    r"|^\t[@+ ]*-|^[^\s#=][^=\n]*: [^\n]*=|^[\w.-]+ *[+!]=|\$(?![({][\w.-]+[)}])|venv|activate",
    re.M | re.I,
)
_EXPANSIONS = 3


@dataclass
class Target:
    line: int
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)
    checked_recipe: list[str] = field(default_factory=list)  # the lines whose failure fails make, with shell options


@lru_cache(maxsize=32)
def read_targets(text: str) -> dict[str, Target]:
    """In the file's order, with plain variables filled in."""
    lines = _logical_lines(text)
    variables = {"MAKE": "make"} | {found[1]: found[2] for _, line in lines if (found := _VARIABLE.fullmatch(line))}
    targets: dict[str, Target] = {}
    current: list[Target] = []
    options = "set -eo pipefail; " if _STRICT_SHELL.search(text) else ""
    ignores_errors = _IGNORES_ERRORS.search(text)
    for number, raw in lines:
        line = _expand(raw, variables)
        recipe = line if line.startswith("\t") else None
        may_be_rule = not recipe and not _VARIABLE.fullmatch(raw) and not line.startswith(".PHONY")
        if may_be_rule and (rule := _RULE.match(line)):
            current = [targets.setdefault(name, Target(number)) for name in rule[1].split()]
            for target in current:
                target.prerequisites += rule[2].split()
            recipe = rule[3]
        if recipe:
            command, is_ignored = recipe.lstrip("\t @+-"), recipe.lstrip("\t @+").startswith("-")
            for target in current:
                target.recipe.append(command)
                target.checked_recipe += [] if is_ignored or ignores_errors else [options + command]
    return targets


def has_plain_lines(text: str) -> bool:
    """Whether each line of a recipe, as `read_targets` gives it, would do the same outside make and its own venv."""
    defined = {found[1] for _, line in _logical_lines(text) if (found := _VARIABLE.fullmatch(line))}
    return not _NEEDS_MAKE.search(text) and defined.union(["MAKE"]).issuperset(_USE.findall(text))


def has_includes(text: str) -> bool:
    return _INCLUDE.search(text) is not None


def _logical_lines(text: str) -> list[tuple[int, str]]:
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if lines and lines[-1][1].endswith("\\"):
            lines[-1] = (lines[-1][0], f"{lines[-1][1][:-1]} {line.strip()}")
        else:
            lines.append((number, line))
    return lines


def _expand(line: str, variables: dict[str, str]) -> str:
    for _ in range(_EXPANSIONS):
        line = _USE.sub(lambda use: variables.get(use[1], ""), line)
    return line
