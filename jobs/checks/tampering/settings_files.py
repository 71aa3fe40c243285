"""The settings of test runners, linters, type checkers and coverage tools, in one shape whatever their file's."""

import configparser
import json
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator

from ast_grep_py import SgNode, SgRoot

from config.yaml_reader import MAX_CHARACTERS, parse_yaml
from jobs.languages.nodes import field_text, parts, unquote

Key = tuple[str, ...]  # the tool, then the way to the setting
Settings = dict[Key, set[str]]  # a list's items, or the one value

_TOOL_BY_FILE = {
    "pytest": r"\.?pytest\.(?:ini|toml)",
    "mypy": r"\.?mypy\.ini",
    "pyright": r"pyrightconfig\.json",
    "ruff": r"\.?ruff\.toml",
    "flake8": r"\.flake8",
    "pylint": r"\.?pylintrc",
    "coverage": r"\.coveragerc",
    "codecov": r"\.?codecov\.ya?ml",
    "pre-commit": r"\.pre-commit-config\.yaml",
    "tsc": r"tsconfig(?:\.base)?\.json",
    "eslint": r"\.eslintrc(?:\.\w+)?|eslint\.config\.\w+|\.eslintignore",
    "biome": r"biome\.jsonc?",
    "jest": r"jest\.config\.\w+",
    "vitest": r"vite(?:st)?\.config\.\w+",
    "mocha": r"\.mocharc\.\w+",
    "nyc": r"\.(?:nyc|c8)rc(?:\.\w+)?",
    "golangci": r"\.golangci\.(?:ya?ml|toml)",
    "cargo": r"Cargo\.toml",
}
_SHARED_FILES = ("pyproject.toml", "setup.cfg", "tox.ini", "package.json")
_OTHER_NAMES = {"eslintConfig": "eslint", "c8": "nyc", "basedpyright": "pyright"}
_INI = re.compile(r".*\.(?:ini|cfg)|\.flake8|\.coveragerc|\.?pylintrc")
_SCRIPT = re.compile(r".*\.[cm]?[jt]s|.*\.jsonc?")
_WORDS_AS_ONE = ("addopts", "exclude_lines", "exclude_also", "filterwarnings")


def holds_settings(path: str) -> bool:
    name = posixpath.basename(path)
    return name in _SHARED_FILES or _tool_of(name) is not None


def read_settings(path: str, text: str) -> Settings | None:
    """None for a file that cannot be parsed, at which its tool will fail by itself."""
    name = posixpath.basename(path)
    settings: Settings = defaultdict(set)
    try:
        for way, value in _entries(name, text) if len(text) <= MAX_CHARACTERS else ():
            if key := _key(name, way):
                settings[key].add(value)
    except (ValueError, RecursionError, configparser.Error):
        return None
    return dict(settings)


def _tool_of(name: str) -> str | None:
    return next((tool for tool, pattern in _TOOL_BY_FILE.items() if re.fullmatch(pattern, name)), None)


def _key(name: str, way: Key) -> Key | None:
    """The same for a setting wherever it is kept, so that moving it changes nothing."""
    steps = [each for each in way if each not in ("tool", "ini_options", "lint", "compilerOptions")]
    tool = _tool_of(name) or (_OTHER_NAMES.get(steps[0], steps[0]) if steps else "")
    rest = steps[1:] if steps[:1] == [tool] or name in _SHARED_FILES else steps
    is_foreign = (tool == "vitest" and "test" not in rest) or (tool == "cargo" and "lints" not in rest)
    return (tool, *rest) if tool in _TOOL_BY_FILE and rest and not is_foreign else None


def _entries(name: str, text: str) -> Iterator[tuple[Key, str]]:
    if name == ".eslintignore":
        return ((("ignores",), line) for line in text.split("\n") if line.strip() and not line.startswith("#"))
    if name.endswith(".toml"):
        return _flatten(tomllib.loads(text), ())
    if name == "package.json":
        return _flatten(json.loads(text or "{}"), ())
    if _INI.fullmatch(name):
        return _ini(text)
    if _SCRIPT.fullmatch(name):
        return _literals(
            SgRoot((f"({text}\n)" if "json" in name else text).replace("\0", " "), "typescript").root(), ()
        )
    return _flatten(parse_yaml(text).value, ())


def _flatten(data: object, way: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _flatten(value, (*way, str(key)))
    elif isinstance(data, list):
        for item in data:
            yield from _flatten(item, way)
    elif data is not None:
        yield way, str(data).lower() if isinstance(data, bool) else str(data)


def _ini(text: str) -> Iterator[tuple[Key, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#",))
    parser.read_string(text)
    for section in parser.sections():
        way = ("mypy", "overrides") if section.startswith("mypy-") else tuple(section.split(":"))
        for key, value in parser.items(section):
            items = re.split(r"\n" if key in _WORDS_AS_ONE else r"[\s,]+", value)
            yield from (((*way, key), it.lower() if it in ("True", "False") else it) for it in items if it)


def _literals(node: SgNode, way: Key) -> Iterator[tuple[Key, str]]:
    """What a configuration written as code spells out. What it computes is not seen."""
    if node.kind() == "pair":
        value = node.field("value")
        yield from _literals(value, (*way, field_text(node, "key").strip("\"'"))) if value else ()
    elif node.kind() in ("string", "template_string", "number", "true", "false", "regex"):
        yield from [(way, unquote(node))] if way else ()
    else:
        for child in parts(node):
            yield from _literals(child, way)
