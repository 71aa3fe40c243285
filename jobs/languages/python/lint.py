"""The lint patterns of Python."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from ast_grep_py import SgNode

from jobs.languages import lint
from jobs.languages.lint import LintPatterns, Violation
from jobs.languages.nodes import (
    FUNCTIONS,
    arguments,
    decorators,
    enclosing,
    expression_of,
    field_text,
    parent_kind,
    parts,
    statements,
)
from jobs.languages.python.syntax import PythonResolver, manifest_text
from jobs.languages.source import Source
from jobs.languages.syntax import Export, join, nearest
from jobs.workspace.snapshot import Snapshot

_DIRECTIVE = re.compile(r"#\s*((?:type|pyright|ty):\s*ignore\b|mypy:\s*ignore-errors)")
_ANY = re.compile(r"(?:(?:t|typing|typing_extensions)\.)?Any")
# `dict[str, Any]` is how JSON is typed, and the others have slots that most callers have no use for.
_OPEN_GENERICS = re.compile(r"(?:[dD]ict|Mapping|Callable|Coroutine|Generator|Literal)$")
_ANNOTATED = ("typed_parameter", "typed_default_parameter", "assignment", "function_definition")
_OVERLOAD = re.compile(r"@(?:\w+\.)?overload\b")
_CATCH_ALL = re.compile(r"(?<![\w.])(?:builtins\.)?(?:Base)?Exception\b")
_BREAKPOINT = re.compile(r"breakpoint|(?:i?pdb|pudb|__import__\(.i?pdb.\))\.set_trace")
_PRINTS = ("print", "pprint", "pprint.pprint")
_PRINTS_ON_PURPOSE = re.compile(
    r"^(?:from rich import .*\bprint\b|def print\(|(?:import|from) (?:argparse|click|typer)\b)", re.MULTILINE
)
_ENTRY_POINT = re.compile(
    r"(^|/)(__init__|apps|admin|models|handler|lambda_function)\.py$|(^|/)(migrations|versions|commands)/.*\.py$|\.pyi$"
)
_STAR_IMPORT = re.compile(r"from (\S+) import \*")
_LIBRARY = re.compile(r"Intended Audience :: Developers|Software Development :: Libraries")


class PythonLint(LintPatterns):
    plain_prints = ("print",)

    async_definition_kinds = ("function_definition",)
    class_kinds = ("class_definition",)
    known_async_calls = re.compile(r"asyncio\.(?:sleep|wait|wait_for|to_thread)|(?:anyio|trio)\.sleep")
    await_suggestion = "Await it, or hand it to `asyncio.create_task`."

    def weak_types(self, source: Source) -> Iterator[Violation]:
        for comment in source.comments:
            if match := _DIRECTIVE.search(comment.text()):
                yield Violation.at(
                    comment, f"`# {match[1]}` hides type errors.", lint.FIX_THE_TYPE_ERROR, code=match[1]
                )
        if "Any" not in source.text:
            return
        issue, suggestion = "`Any` switches type checking off for this value.", "Name the real type, or use `object`."
        for annotation in source.nodes("type"):
            owner = annotation.parent() if "Any" in annotation.text() else None
            if owner and owner.kind() in _ANNOTATED and not _is_untyped_by_convention(owner, source):
                name = field_text(owner, "name") or parts(owner)[0].text()
                yield from (Violation.at(node, issue, suggestion, code=f"{name}: Any") for node in _anys([annotation]))
        for call in source.nodes("call"):
            if field_text(call, "function").rpartition(".")[2] == "cast":
                yield from (Violation.at(node, issue, suggestion) for node in _anys(arguments(call)[:1]))

    def swallowed_errors(self, source: Source) -> Iterator[Violation]:
        for clause in source.nodes("except_clause"):
            *caught, body = parts(clause) or [clause]
            catches_all = not caught or any(_CATCH_ALL.search(node.text()) for node in caught)
            if catches_all and all(statement.text() in ("pass", "...", "continue") for statement in statements(body)):
                suggestion = "Catch only the exception that you expect, or log it."
                yield Violation.at(clause, "This `except` swallows every error.", suggestion, code="except: pass")

    def debug_output(self, source: Source, is_library: bool) -> Iterator[Violation]:
        prints = _PRINTS if is_library and not _PRINTS_ON_PURPOSE.search(source.text) else ()
        for call in source.nodes("call"):
            name = field_text(call, "function")
            if name in prints and not _writes_to_a_file(call) and not _is_in_main(call, source):
                yield lint.debug_print(call, name)
            elif _BREAKPOINT.fullmatch(name):
                yield lint.debugger_stop(call, name)

    def is_async(self, function: SgNode) -> bool:
        """A decorator may turn a coroutine function into a plain one."""
        marks = decorators(function.parent())
        return function.text().startswith("async") and set(marks) <= {"@staticmethod", "@classmethod"}

    def is_unawaited_on_purpose(self, call: SgNode, definition: SgNode | None) -> bool:
        blocks = (node for node in call.ancestors() if node.kind() == "with_statement")
        return any(re.search(r"raises|warns", parts(block)[0].text(), re.IGNORECASE) for block in blocks)

    def names_unset_by_handlers(self, source: Source) -> Iterator[tuple[SgNode, Iterable[str]]]:
        return ((clause, _first_assigned_in(clause.ancestors()[0], source)) for clause in source.nodes("except_clause"))

    def unraised_errors(self, source: Source) -> Iterator[Violation]:
        for call in source.dropped_values("call"):
            if lint.ERROR_CLASS.fullmatch(field_text(call, "function")):
                yield Violation.at(call, "This exception is made but never raised.", "Put `raise` before it.")

    def needs_no_running(self, statement: SgNode) -> bool:
        """A `yield` makes its function a generator."""
        return expression_of(statement).kind() == "yield"

    def exports_that_need_a_user(self, source: Source) -> Iterator[Export]:
        """Frameworks find module-level variables and pytest's hooks by name, and definitions by a decorator."""
        for export in () if _ENTRY_POINT.search(source.path) else source.language.syntax.exports(source):
            is_found_by_name = export.definition.kind() == "assignment" or export.name.startswith("pytest_")
            if not is_found_by_name and all(re.match(r"@(?:dataclasses\.)?dataclass", mark) for mark in export.marks):
                yield export

    def public_files(self, snapshot: Snapshot, paths: Iterable[str]) -> Iterator[str]:
        yield from (path for path in paths if _is_public_module(snapshot, path))
        resolver = PythonResolver(snapshot)
        for match in snapshot.search(["import *"], within=["*.py", "*.pyi"]):
            if star := _STAR_IMPORT.search(match.text):
                yield from resolver.module(match.path, star[1])


def _is_untyped_by_convention(annotated: SgNode, source: Source) -> bool:
    """`*args`, and the signature that implements a run of overloads, which no caller sees."""
    if annotated.text().startswith("*"):
        return True
    if annotated.kind() == "assignment" or "overload" not in source.text:
        return False
    functions = (node for node in (annotated, *annotated.ancestors()) if node.kind() == "function_definition")
    function = next(functions, annotated)
    statement = function.parent() if parent_kind(function) == "decorated_definition" else function
    above = statement.prev() if statement else None
    overload = above.field("definition") if above and _OVERLOAD.search(above.text()) else None
    if statement is None or overload is None or _OVERLOAD.search(statement.text()):
        return False
    return field_text(overload, "name") == field_text(function, "name")


def _anys(annotations: list[SgNode]) -> Iterator[SgNode]:
    pending = list(annotations)
    while pending:
        node = pending.pop()
        if _ANY.fullmatch(node.text().strip("\"'")):
            yield node
        elif node.kind() in ("generic_type", "subscript"):
            generic, *slots = parts(node)
            pending += [] if _OPEN_GENERICS.search(generic.text()) else slots
        elif node.kind() not in ("attribute", "string"):
            pending += parts(node)


def _writes_to_a_file(call: SgNode) -> bool:
    streams = (field_text(node, "value") for node in arguments(call) if field_text(node, "name") in ("file", "stream"))
    return any(stream not in ("sys.stdout", "sys.stderr", "None") for stream in streams)


def _is_in_main(call: SgNode, source: Source) -> bool:
    """Whether it runs only when the module is run as a program."""
    around = call.ancestors() if "__main__" in source.text else ()
    return any(field_text(node, "name") == "main" or "__main__" in field_text(node, "condition") for node in around)


def _first_assigned_in(attempt: SgNode, source: Source) -> Iterator[str]:
    """The names that first appear as a target in the `try`."""
    start = (enclosing(attempt, FUNCTIONS) or source.root).range().start.index
    known = lint.WORD.findall(source.text[start : attempt.range().start.index])
    targets = (field_text(expression_of(statement), "left") for statement in statements(attempt.field("body")))
    yield from (name for name in targets if name.isidentifier() and name not in known)


def _is_public_module(snapshot: Snapshot, path: str) -> bool:
    """Whether it is in a package that calls itself a library, under no name that starts with an underscore."""
    if "/_" in f"/{path}" or join(posixpath.dirname(path), "__init__.py") not in snapshot:
        return False
    return bool(nearest(snapshot, path, "py.typed") or _LIBRARY.search(manifest_text(snapshot, path)))
