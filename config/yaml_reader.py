"""YAML and JSON as people write them, with the line of every key kept for error messages."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

import yaml

Location = tuple[str | int, ...]

MAX_CHARACTERS = 256_000
_MAX_VALUES = 50_000  # aliases can make a short file expand without bound
_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
# What pasting brings along. The parser stumbles over these later on, and then blames something else.
_PASTE_ERRORS = {
    re.compile(r"^(?:```|~~~)"): "a Markdown code fence is no part of the file; remove it",
    re.compile(r"^ *//"): "JSON has no comments, and those of YAML start with #",
    re.compile(r"^[ -]*\xa0|^[^:#]*:\xa0"): "it has a no-break space, as from a web page; type a plain one",
}
_HINTS = {  # by a part of the parser's own message
    "'\\t'": "YAML does not allow tabs here; indent with spaces",
    "alphabetic or numeric character, but found": "a value that starts with * or & needs quotes",
}


class YamlError(ValueError):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class ParsedYaml(NamedTuple):
    value: object
    lines: Mapping[Location, int] = {}

    def line_of(self, location: Location) -> int | None:
        """The line of that key, or of the nearest one above it."""
        wanted = tuple(part.lower() if isinstance(part, str) else part for part in location)
        return next((self.lines[wanted[:n]] for n in range(len(wanted), 0, -1) if wanted[:n] in self.lines), None)


def parse_yaml(text: str) -> ParsedYaml:
    """Every scalar but null stays the text that was typed, so `off`, `true` and `1.10` mean what they say."""
    _refuse_oversized(text)
    try:
        node, reader = yaml.compose(text, Loader=yaml.SafeLoader), _NodeReader()
        return ParsedYaml(None if node is None else reader.read(node, ()), reader.lines)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.YAMLError as error:
        raise YamlError(str(error).split("\n")[0]) from None
    except RecursionError:
        raise YamlError("it is nested too deeply") from None


def parse_json_or_yaml(text: str) -> ParsedYaml:
    _refuse_oversized(text)
    try:
        return ParsedYaml(json.loads(text))
    except (ValueError, RecursionError):
        return parse_yaml(text)


def dotted(location: Location) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).removeprefix(".")


def _refuse_oversized(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise YamlError(f"it has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}")


def _explained(error: yaml.MarkedYAMLError, text: str) -> YamlError:
    line = error.problem_mark.line + 1 if error.problem_mark else None
    for number, words in enumerate(text.split("\n")[:line], 1):
        for sign, cause in _PASTE_ERRORS.items():
            if sign.match(words):
                return YamlError(cause, number)
    problem = error.problem or "not valid YAML"
    return YamlError(next((hint for sign, hint in _HINTS.items() if sign in problem), problem), line)


class _NodeReader:
    def __init__(self) -> None:
        self.lines: dict[Location, int] = {}
        self._values = 0

    def read(self, node: yaml.Node, location: Location) -> object:
        self._values += 1
        if self._values > _MAX_VALUES:
            raise YamlError(f"it expands to more than {_MAX_VALUES:,} values")
        self.lines.setdefault(location, node.start_mark.line + 1)
        if isinstance(node, yaml.SequenceNode):
            return [self.read(item, (*location, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, location)
        if node.tag.startswith("!"):
            raise YamlError("a value that starts with ! needs quotes", node.start_mark.line + 1)
        return None if node.tag == _NULL else node.value

    def _mapping(self, node: yaml.MappingNode, location: Location) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        for key, value in node.value:
            line = key.start_mark.line + 1
            if key.tag == _MERGE and isinstance(value, yaml.MappingNode):
                merged |= self._mapping(value, location)
            elif not isinstance(key, yaml.ScalarNode):
                raise YamlError("a key must be plain text", line)
            elif key.value in own:
                raise YamlError(f"the key {key.value!r} appears twice", line)
            else:
                self.lines[(*location, key.value.lower())] = line
                own[key.value] = self.read(value, (*location, key.value.lower()))
        return merged | own
