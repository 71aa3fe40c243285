"""Python: its exports and imports, its lint patterns, and tests written for pytest or unittest."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property

from ast_grep_py import SgNode

from jobs.languages import lint, nodes
from jobs.languages.base import ALWAYS_TRUE, LITERAL, MESSAGE, SAME_LITERALS
from jobs.languages.lint import LintPatterns, Violation
from jobs.languages.nodes import FUNCTIONS, arguments, decorators, enclosing, expression_of, field_text, parts, squeeze
from jobs.languages.python.spelling import plain_form
from jobs.languages.source import (
    Export,
    Import,
    PlainForm,
    Resolver,
    Source,
    Syntax,
    exports_of,
    folders_above,
    join,
    nearest,
)
from jobs.languages.testing import SkipMark, TestDefinition, TestFile, TestSupport
from jobs.workspace.snapshot import Snapshot

_LOADERS = ("importlib.import_module", "import_module", "__import__")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_PROGRAM = re.compile(r"^\[(?:project|tool\.poetry)\.scripts\]|^scripts\b|console_scripts", re.MULTILINE)

_DIRECTIVE = re.compile(r"#\s*((?:type|pyright|ty):\s*ignore\b|mypy:\s*ignore-errors)")
_ANY = re.compile(r"(?:_?(?:t|typing|typing_extensions)\.)?Any")
# `dict[str, Any]` is how JSON is typed, and the others have slots that most callers have no use for.
_OPEN_GENERICS = re.compile(r"(?:[dD]ict|Mapping|Callable|Coroutine|Generator|Literal)$")
_ANNOTATED = ("typed_parameter", "typed_default_parameter", "assignment", "function_definition")
_SPECIAL_METHOD = re.compile(r"__(?!init__)\w+__")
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

_CONDITIONAL_MARK = (
    r"(?i)(?:skip_?if|skip_?unless|importorskip)(?!\(true)"
    r"|mark\.xfail\(\s*+(?:condition=|(?!\w+=(?!=)))(?!true\b)[a-z_(]"
)
_SKIP_CALL = r"(?:pytest\.)?(?:skip|xfail|importorskip)|self\.skipTest|(?:unittest\.)?SkipTest"
_SKIP_ATTRIBUTE = r"(?:\w+\.)?mark\.(?:skip|skipif|xfail|flaky)"
_SKIP_DECORATOR = r"@(?:\w+\.)?(?:skip|xfail|expectedFailure|flaky)\w*"
_BUILT_IN_ARGUMENTS = ("self", "cls", "tmp_path", "tmpdir", "monkeypatch", "capsys", "capfd", "caplog", "request")
_ANY_FAILURE = r"\b(?:AssertionError|(?:Base)?Exception)\b"


class PythonResolver(Resolver):
    def resolve(self, importer: str, imported: Import) -> list[str]:
        """`from app import db` may name a module, or something inside `app`."""
        package = self.module(importer, imported.module)
        prefix = imported.module if imported.module.endswith(".") else f"{imported.module}."
        found = (path for name in imported.names.values() for path in self.module(importer, prefix + name) or package)
        return list(dict.fromkeys(found)) or package

    def module(self, importer: str, module: str) -> list[str]:
        name = module.lstrip(".")
        if dots := len(module) - len(name):
            roots = [join(posixpath.dirname(importer), "../" * (dots - 1))]
        elif name.partition(".")[0] in sys.stdlib_module_names:
            return []
        else:
            outside = [folder for folder in folders_above(importer) if join(folder, "__init__.py") not in self.snapshot]
            roots = [*outside, "", "src", *self._source_folders]
        stems = [join(root, name.replace(".", "/")) for root in roots]
        paths = (path for stem in stems for path in (join(stem, "__init__.py"), f"{stem}.py", f"{stem}.pyi"))
        return self.first_present(paths)

    @cached_property
    def _source_folders(self) -> list[str]:
        projects = map(posixpath.dirname, self.files_named("pyproject.toml"))
        return [folder for project in projects for folder in (project, join(project, "src"))]


class PythonSyntax(Syntax):
    resolver = PythonResolver

    def common_kinds(self, source: Source) -> Iterable[str]:
        imports = ("import_statement", "import_from_statement")
        return *imports, "call", "except_clause", "function_definition", "type", "if_statement", "expression_statement"

    def plain_form(self, node: SgNode) -> PlainForm | None:
        return plain_form(node)

    def exports(self, source: Source) -> Iterator[Export]:
        for statement in parts(source.root):
            definition = statement.field("definition") or statement
            if definition.kind() in source.language.definition_kinds:
                found = list(exports_of(definition, decorators(statement)))
            else:
                assignments = (child for child in parts(statement) if child.kind() == "assignment")
                found = [export for assignment in assignments for export in exports_of(assignment, field="left")]
            yield from (export for export in found if not export.name.startswith("_"))

    def is_internal(self, source: Source, export: str) -> bool:
        lists = [node for node in source.nodes("assignment") if field_text(node, "left") == "__all__"]
        is_fixed = source.text.count("__all__") == len(lists) == 1
        return is_fixed and export not in lint.WORD.findall(lists[0].text())

    def imports(self, source: Source) -> Iterator[Import]:
        for statement in source.nodes("import_statement"):
            for name in statement.field_children("name"):
                yield Import(statement, nodes.local_and_original(name)[1])
        for statement in source.nodes("import_from_statement"):
            names = dict(map(nodes.local_and_original, statement.field_children("name")))
            yield Import(statement, squeeze(field_text(statement, "module_name")), names)
        for call in source.nodes("call") if "import_" in source.text else ():
            if field_text(call, "function") in _LOADERS and (module := nodes.string_argument(call)):
                yield Import(call, module)

    def import_names(self, imported: Import) -> list[str]:
        """`sqlalchemy` covers `sqlalchemy.orm`."""
        full_names = [f"{imported.module}.{name}" for name in imported.names.values()] or [imported.module]
        return [name[: end.start()] for name in full_names for end in re.finditer(r"\.|$", name)]

    def module_paths(self, name: str) -> list[str]:
        path = name if "/" in name else name.replace(".", "/")
        return [path, f"{path}.py"]

    def dotted_name(self, snapshot: Snapshot, path: str) -> str:
        root = next((folder for folder in folders_above(path) if f"{folder}/__init__.py" not in snapshot), "")
        module = path.removeprefix(root).strip("/").removesuffix(".py").removesuffix("/__init__")
        return module.replace("/", ".") if path.endswith(".py") else ""

    def ships_a_program(self, snapshot: Snapshot, path: str) -> bool:
        return _PROGRAM.search(_manifest_text(snapshot, path)) is not None


def _manifest_text(snapshot: Snapshot, path: str) -> str:
    """All the manifests of the project that the file is in."""
    folder = posixpath.dirname(nearest(snapshot, path, *_MANIFESTS) or "")
    return "\n".join(snapshot.text(join(folder, name)) or "" for name in _MANIFESTS)


class PythonLint(LintPatterns):
    unchecked_types = ("Any",)
    widest_types = ("object",)
    plain_prints = ("print",)

    async_definition_kinds = ("function_definition",)
    class_kinds = ("class_definition",)
    known_async_calls = re.compile(r"asyncio\.(?:sleep|wait|wait_for|to_thread)|(?:anyio|trio)\.sleep")
    await_suggestion = "Await it, or hand it to `asyncio.create_task`."

    def annotations(self, source: Source) -> Iterator[SgNode]:
        return (node for node in source.nodes("type") if nodes.parent_kind(node) in _ANNOTATED)

    def unchecked_parameters(self, source: Source) -> Iterator[SgNode]:
        parameters = (node for parameters in source.nodes("parameters") for node in parts(parameters))
        names = (node.field("name") or node for node in parameters if not node.field("type"))
        return (name for name in names if name.kind() == "identifier" and name.text() not in ("self", "cls"))

    def weak_types(self, source: Source) -> Iterator[Violation]:
        for comment in source.comments:
            if match := _DIRECTIVE.search(comment.text()):
                issue = f"`# {match[1]}` hides type errors."
                violation = Violation.at(comment, issue, lint.FIX_THE_TYPE_ERROR, code=match[1])
                is_narrow = comment.text()[match.end() :].lstrip().startswith("[")
                is_minor = is_narrow or lint.is_explained(source, violation.line)
                yield violation if match[1].startswith("mypy") else violation.weighed(match[1], is_minor=is_minor)
        if "Any" not in source.text:
            return
        for annotation in self.annotations(source):
            owner = annotation.parent() if "Any" in annotation.text() else None
            if owner and not _is_untyped_by_convention(owner, source):
                name = field_text(owner, "name") or parts(owner)[0].text()
                yield from (_any(node, source, code=f"{name}: Any") for node in _anys([annotation]))
        for call in source.nodes("call"):
            if field_text(call, "function").rpartition(".")[2] == "cast":
                yield from (_any(node, source) for node in _anys(arguments(call)[:1]))

    def swallowed_errors(self, source: Source) -> Iterator[Violation]:
        for clause in source.nodes("except_clause"):
            *caught, body = parts(clause) or [clause]
            catches_all = not caught or any(_CATCH_ALL.search(node.text()) for node in caught)
            if catches_all and all(step.text() in ("pass", "...", "continue") for step in nodes.statements(body)):
                comments = (source.comments_by_line.get(line, "") for line in nodes.lines_of(clause))
                if not any(map(lint.gives_a_reason, comments)):
                    issue = "This `except` swallows every error."
                    suggestion = "Catch only the exception that you expect, log it, or say why in a comment there."
                    # While cleaning up after an error, a second one must not hide the first.
                    is_cleanup = nodes.enclosing(clause, ("except_clause", "finally_clause")) is not None
                    violation = Violation.at(clause, issue, suggestion, code="except: pass")
                    yield violation.weighed("except", is_minor=is_cleanup)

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
        """Also those in a package that calls itself a library, under no name that starts with an underscore."""
        for path in paths:
            is_offered = "/_" not in f"/{path}" and join(posixpath.dirname(path), "__init__.py") in snapshot
            if is_offered and (nearest(snapshot, path, "py.typed") or _LIBRARY.search(_manifest_text(snapshot, path))):
                yield path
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
    statement = _with_decorators(function)
    above = statement.prev()
    overload = above.field("definition") if above and _OVERLOAD.search(above.text()) else None
    if overload is None or _OVERLOAD.search(statement.text()):
        return False
    return field_text(overload, "name") == field_text(function, "name")


def _any(node: SgNode, source: Source, code: str = "") -> Violation:
    issue, suggestion = "`Any` switches type checking off for this value.", "Name the real type, or use `object`."
    violation = Violation.at(node, issue, suggestion, code=code)
    is_minor = _has_no_better_type(node, source) or lint.is_explained(source, violation.line)
    return violation.weighed("Any", is_minor=is_minor)


def _has_no_better_type(node: SgNode, source: Source) -> bool:
    """In a stub, as a type argument, or in the signature of a special method, which Python calls with anything."""
    generic = enclosing(node, ("generic_type", "subscript"))
    if source.path.endswith(".pyi") or (generic and not parts(generic)[0].text().endswith(("Optional", "Union"))):
        return True
    owner = enclosing(node, ("function_definition", "block"))
    return owner is not None and _SPECIAL_METHOD.fullmatch(field_text(owner, "name")) is not None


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
    targets = (field_text(expression_of(statement), "left") for statement in nodes.statements(attempt.field("body")))
    yield from (name for name in targets if name.isidentifier() and name not in known)


class PythonTests(TestSupport):
    doctest_sign = ">>> "
    doctest_example = r"(?m)^[ \t]*>>> .*(?:\n(?![ \t]*(?:>>> |\r?$|\"{3}|'{3}|`{3})).*)*"
    doctest_skip = r"doctest:.*\+SKIP"
    doctest_switch = "doctest"
    affects_other_files = (  # an exit, or a patch that nothing undoes
        r"\b(?:os|sys)\._?exit\(|\bsys\.modules\[.*\] = |\n(?:[\w.]+\.\w+ = |setattr\(|\S.*\.start\(\))"
        r"|\n +(?!self\b)[\w.]+\.\w+ = lambda\b"
    )

    call_kinds = ("call",)
    group_kinds = ("class_definition",)
    helper_kinds = ("function_definition",)
    line_comment = r"#"
    setup_hook = r"(?:async )?def set_?up"
    redefinition_replaces = True

    assertion_callee = rf"{TestSupport.assertion_callee}|(?:pytest\.)?(?:raises|warns)$"
    exact_assertion = rf"{TestSupport.exact_assertion}|raises\(|Raises"
    loose_assertion = (
        rf"{TestSupport.loose_assertion}|isnotNone\)$|!=None\)?$|^assert\((?:isinstance|callable)\("
        r"|assertIsNotNone|assertIsInstance|or(?:True|1)\)$|[rR]aises\((?:Base)?Exception\)"
    )
    type_check = r"assert(?:type|isinstance)\((.+?)(?:\)(?:==|is)|,)([\w.]+)\)?$"
    expects_error = r"raises|assertRaises\w*"
    type_assertion = r"assert_type|assertType"
    false_condition = r"False|0|None"
    no_op = r"pass|\.\.\.|return|returnNone"
    tautologies = (
        rf"assert\(?{ALWAYS_TRUE}\)?{MESSAGE}",
        rf"(?:assert|self\.assertTrue)\({ALWAYS_TRUE}{MESSAGE}\)",
        rf"expect\({LITERAL}\)\.to\.equal\((?P=same)\)",
        rf"self\.assert(?:Equal|Is)\({SAME_LITERALS}{MESSAGE}\)",
        rf"self\.assertFalse\(False{MESSAGE}\)|self\.assertIsNone\(None\)",
    )

    interface_error = (
        r"(?:Attribute|Import|ModuleNotFound|Name|FileNotFound)Error|unexpected keyword|positional argument"
    )
    undefined_name = r"NameError|fixture '\w+' not found"
    deprecation_error = r"^[\w.]*Deprecat\w{0,100}Warning\b"  # in a suite that turns warnings into errors

    def find_tests(self, file: TestFile) -> Iterator[TestDefinition]:
        for function in file.source.nodes("function_definition"):
            name, body = field_text(function, "name"), function.field("body")
            if not name.startswith("test") or not body or enclosing(function, FUNCTIONS):
                continue
            owner = enclosing(function, ("class_definition",))
            if owner and "Test" not in field_text(owner, "name") + field_text(owner, "superclasses"):
                continue
            modifiers = decorators(_with_decorators(function)) + (decorators(_with_decorators(owner)) if owner else ())
            if not any("fixture" in decorator.partition("(")[0] for decorator in modifiers):
                yield TestDefinition(file, name, function, body, modifiers)

    def find_skip_marks(self, source: Source) -> Iterator[SkipMark]:
        if not re.search(r"[sS]kip|xfail|expectedFailure|flaky|__test__", source.text):
            return
        for call in source.nodes("call"):
            if re.fullmatch(_SKIP_CALL, name := field_text(call, "function")):
                yield _skip_mark(call, name, _has_condition(call))
        for attribute in source.nodes("attribute"):
            if re.fullmatch(_SKIP_ATTRIBUTE, attribute.text()):
                assignment = enclosing(attribute, ("assignment",))
                is_alias = assignment is not None and field_text(assignment, "left") != "pytestmark"
                yield _skip_mark(attribute, attribute.text(), _has_condition(attribute.parent() or attribute), is_alias)
        assignments = source.nodes("assignment")
        of_marks = (node for node in assignments if re.match(_SKIP_ATTRIBUTE, field_text(node, "right")))
        aliases = {field_text(node, "left") for node in of_marks}
        for decorator in source.nodes("decorator"):
            name = decorator.text().partition("(")[0]
            if re.fullmatch(_SKIP_DECORATOR, name) or name[1:] in aliases:
                # A project's own decorator, such as `@needs_network`, has its condition inside.
                yield _skip_mark(decorator, name, not re.search(r"[@.](?:skip|xfail|expectedFailure)$", name))
        for assignment in assignments:
            if re.fullmatch(r"(?:\w+\.)?__test__=False", squeeze(assignment.text())):
                yield _skip_mark(assignment, "__test__ = False", _has_condition(assignment))

    def doc_comments(self, source: Source) -> Iterator[tuple[tuple[str, ...], slice]]:
        for owner in (source.root, *source.nodes("function_definition", "class_definition")):
            first = next(iter(parts(owner.field("body") or owner)), None)
            if first and (owner == source.root or nodes.line_of(first) > nodes.line_of(owner)):
                names = tuple(filter(None, (field_text(node, "name") for node in (owner, *owner.ancestors()))))
                lines = nodes.lines_of(first)
                yield (
                    names,
                    slice(
                        lines.start - 1, (lines.stop if expression_of(first).kind() == "string" else lines.start) - 1
                    ),
                )

    def extent(self, test: TestDefinition) -> tuple[SgNode, SgNode]:
        decorated = _with_decorators(test.node)
        return decorated, decorated

    def find_assertions(self, test: TestDefinition) -> list[tuple[SgNode, str]]:
        statements = test.body.find_all(kind="assert_statement")
        return super().find_assertions(test) + [(node, f"assert({parts(node)[0].text()})") for node in statements]

    def swallows_failure(self, statement: SgNode) -> bool:
        if statement.kind() == "with_statement":
            return bool(re.search(rf"suppress\([^)]{{0,500}}{_ANY_FAILURE}", parts(statement)[0].text()))
        handlers = (part.text() for part in parts(statement) if part.kind() == "except_clause")
        catching = (handler for handler in handlers if re.match(rf"except\s*:|except[^:]*{_ANY_FAILURE}", handler))
        return any(not re.search(self.reports_failure, handler) for handler in catching)

    def needs_no_assertion(self, test: TestDefinition) -> bool:
        return any("abstractmethod" in decorator for decorator in test.modifiers)

    def may_be_empty(self, test: TestDefinition) -> bool:
        """A decorator may supply the body, a fixture may fail, and an override may switch an inherited test off."""
        cases = lint.WORD.findall(" ".join(test.modifiers))
        given = (lint.WORD.findall(parameter.text())[:1] for parameter in parts(test.node.field("parameters")))
        if any(name not in (*cases, *_BUILT_IN_ARGUMENTS) for names in given for name in names):
            return True
        if not all(re.match(r"@(?:pytest\.)?mark\.", decorator) for decorator in test.modifiers):
            return True
        owner = enclosing(test.node, ("class_definition",))
        bases = parts(owner.field("superclasses")) if owner else []
        return not all(re.search(r"TestCase$|^object$", base.text()) for base in bases)

    def is_no_op(self, statement: SgNode) -> bool:
        is_docstring = expression_of(statement).kind() == "string"
        return is_docstring or super().is_no_op(statement)


def _with_decorators(definition: SgNode) -> SgNode:
    parent = definition.parent()
    return parent if parent and parent.kind() == "decorated_definition" else definition


def _has_condition(mark: SgNode) -> bool:
    is_in_branch = enclosing(mark, ("if_statement", "except_clause", "conditional_expression")) is not None
    return is_in_branch or bool(re.search(_CONDITIONAL_MARK, mark.text()[:200]))


def _skip_mark(node: SgNode, word: str, is_conditional: bool, is_alias: bool = False) -> SkipMark:
    owner = enclosing(node, ("decorated_definition", "function_definition", "class_definition"))
    subject = field_text(owner.field("definition") or owner, "name") if owner else ""
    is_for_one_case = enclosing(node, ("keyword_argument",)) is not None
    still_runs = is_for_one_case or "flaky" in word or "importorskip" in word
    return SkipMark(node, word, subject, None if still_runs else owner, is_conditional, is_alias=is_alias)
