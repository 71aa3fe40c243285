"""Reads the commands of a CMake file, as written: no variable is expanded and no condition decided."""

import re
from functools import lru_cache
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\#\[(?P<comment>=*)\[.*?(?:\](?P=comment)\]|\Z) | \#[^\n]*
    | \[(?P<level>=*)\[(?P<bracketed>.*?)(?:\](?P=level)\]|\Z)
    | "(?P<quoted>(?:\\.|[^"\\])*+)"? | (?P<word>[()]|[^\s()"\#]+)""",
    re.DOTALL | re.VERBOSE,
)


class CMakeCommand(NamedTuple):
    name: str  # in lower case
    arguments: tuple[str, ...]


@lru_cache(maxsize=256)
def commands(text: str) -> tuple[CMakeCommand, ...]:
    found, name, arguments, depth = [], "", list[str](), 0
    for token in _TOKEN.finditer(text):
        word = token["word"]
        if word == "(":
            depth += 1
        elif word == ")" and depth:
            depth -= 1
            if not depth:
                found.append(CMakeCommand(name.lower(), tuple(arguments)))
                arguments = []
        elif not depth:
            name = word or name
        elif not token[0].startswith("#"):
            arguments.append(word or token["quoted"] or token["bracketed"] or "")
    return tuple(found)
