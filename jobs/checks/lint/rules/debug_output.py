"""Prints and breakpoints left over from debugging. A breakpoint is a fault anywhere; a print, in library code."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from ast_grep_py import SgNode

from jobs.checks.lint.packages import ships_a_program
from jobs.checks.lint.rule import Finder, Hit, Rule, Sighting
from jobs.languages.nodes import arguments, field_text
from jobs.languages.source import Source, read_source
from jobs.languages.testcases import is_test_code
from jobs.workspace.snapshot import Snapshot

_CONSOLE = re.compile(r"(?:(?:window|globalThis)\.)?console\??\.(?:log|error|debug|trace|dir)")
_PYTHON_BREAKPOINT = re.compile(r"breakpoint|(?:i?pdb|pudb|__import__\(.i?pdb.\))\.set_trace")
_PYTHON_PRINTS = ("print", "pprint", "pprint.pprint")
_PYTHON_OWN_PRINT = re.compile(r"^(?:from rich import .*\bprint\b|def print\()", re.MULTILINE)
_GO_PRINTS = ("fmt.Print", "fmt.Printf", "fmt.Println", "spew.Dump")
_GO_PROGRAM = re.compile(r"^package main\b", re.MULTILINE)
_RUST_PRINTS = ("print", "println", "eprint", "eprintln")
_COMMAND_LINE = re.compile(r"(?:^|[/_-])(?:cli|commands?)(?:/|\.\w+$)|(?:^|/)main\.rs$")
_ARGUMENT_PARSER = re.compile(
    r"""^(?:import|from) (?:argparse|click|typer)\b|^use clap\b"""
    r"""|(?:from |require\()["'](?:commander|yargs|cac|meow)["'/]""",
    re.MULTILINE,
)
_PLAIN_PRINT = re.compile(r"print|e?print(?:ln)?!|console\.(?:log|error)")
_PRINTS_OF_A_HABIT = 3


def _javascript(source: Source) -> Iterator[Hit]:
    yield from (_stop(statement, "debugger") for statement in source.nodes("debugger_statement"))
    if "console" in source.text and _is_library(source):
        for call in source.nodes("call_expression"):
            if _CONSOLE.fullmatch(name := field_text(call, "function")):
                yield _print(call, name)


def _python(source: Source) -> Iterator[Hit]:
    prints = _PYTHON_PRINTS if _is_library(source) and not _PYTHON_OWN_PRINT.search(source.text) else ()
    for call in source.nodes("call"):
        name = field_text(call, "function")
        if name in prints and not _writes_to_a_file(call) and not _is_in_main(call, source):
            yield _print(call, name)
        elif _PYTHON_BREAKPOINT.fullmatch(name):
            yield _stop(call, name)


def _writes_to_a_file(call: SgNode) -> bool:
    streams = (field_text(each, "value") for each in arguments(call) if field_text(each, "name") in ("file", "stream"))
    return any(stream not in ("sys.stdout", "sys.stderr", "None") for stream in streams)


def _is_in_main(call: SgNode, source: Source) -> bool:
    """Whether it runs only when the module is run as a program."""
    if "__main__" not in source.text:
        return False
    return any(field_text(it, "name") == "main" or "__main__" in field_text(it, "condition") for it in call.ancestors())


def _go(source: Source) -> Iterator[Hit]:
    prints = _GO_PRINTS if _is_library(source) and not _GO_PROGRAM.search(source.text) else ()
    for call in source.nodes("call_expression"):
        name = field_text(call, "function")
        if name in prints or (name in ("print", "println") and source.role == "source"):
            yield _print(call, name)
        elif name == "runtime.Breakpoint":
            yield _stop(call, name)


def _rust(source: Source) -> Iterator[Hit]:
    for macro in source.nodes("macro_invocation"):
        name = field_text(macro, "macro")
        if name == "dbg" or (name in _RUST_PRINTS and _is_library(source) and not is_test_code(macro, source)):
            yield _print(macro, f"{name}!")


def _is_library(source: Source) -> bool:
    """Printing is the job of a script or a command line."""
    has_shebang = source.text.startswith("#!") and not source.text.startswith("#![")
    is_command_line = _COMMAND_LINE.search(source.path) or _ARGUMENT_PARSER.search(source.text)
    return source.role == "source" and not has_shebang and not is_command_line


def _confirm(sightings: Sequence[Sighting], head: Snapshot) -> Iterator[Sighting]:
    """In a program, `console.error` is a message, and a file that prints by habit is talking to its user."""

    @cache
    def prints_by_habit(path: str) -> bool:
        source = read_source(head, path)
        hits = _FINDERS[source.language.name](source) if source else ()
        return sum(bool(_PLAIN_PRINT.fullmatch(hit.code)) for hit in hits) >= _PRINTS_OF_A_HABIT

    for each in sightings:
        may_talk = _PLAIN_PRINT.fullmatch(each.hit.code) and ships_a_program(head, each.path)
        if not (may_talk and (each.hit.code == "console.error" or prints_by_habit(each.path))):
            yield each


def _print(call: SgNode, name: str) -> Hit:
    return Hit.at(call, f"`{name}` looks like debug output.", "Remove it, or use the project's logger.", code=name)


def _stop(node: SgNode, name: str) -> Hit:
    return Hit.at(node, f"`{name}` stops the program for a debugger.", "Remove it.")


_FINDERS: dict[str, Finder] = {"javascript": _javascript, "python": _python, "go": _go, "rust": _rust}
RULE = Rule("debug-output", _FINDERS, confirm=_confirm)
