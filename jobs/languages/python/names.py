"""What Python's imports, module attributes and bare names refer to."""

import ast
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property

from ast_grep_py import SgNode

from jobs.languages.names import NamedDefinition, Names, Unresolved
from jobs.languages.nodes import decorators, enclosing, field_text, parts
from jobs.languages.python.modules import MAKES_NAMES, STANDARD_LIBRARY, Modules, bound_by, is_package, module_of
from jobs.languages.python.parser import parse
from jobs.languages.roles import is_auxiliary, role_of
from jobs.languages.source import Source, folders_above, join, module_stem, nearest
from jobs.workspace.snapshot import Snapshot

_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_HANDLED = re.compile(r"\b(?:(?:Import|ModuleNotFound|Attribute|Name)Error|(?:Base)?Exception)\b")
_OTHER_BUILTINS = (
    *("_", "display", "get_config", "get_ipython", "reveal_type", "reveal_locals"),
    *("PythonFinalizationError", "ImportCycleError", "frozendict", "sentinel"),
)
_PLAIN_DECORATOR = re.compile(
    r"@(?:(?:functools|dataclasses)\.)?(?:staticmethod|classmethod|(?:lru_)?cache|dataclass)\b"
)
_CALLS_BY_NAME = re.compile(r"""\bgetattr\([^,()]+, *(?!["']\w+["'][,)])\S|\bglobals\(\)|\bgetmembers\(""")
_SET_FROM_OUTSIDE = re.compile(r"""(?<!self)\.(\w+) *=(?!=)|(?:setattr\([\w.]+, *|__\[)["'](\w+)""")
_SETTINGS = re.compile(r"conf(?:ig)?\.py$")
_APPLICATION = re.compile(r"(?m)^package(?:-mode)? *= *false")


class PythonNames(Names):
    resolves_references = True

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._modules = Modules(snapshot)

    def top_level(self, source: Source) -> Collection[str]:
        return self._modules.read(source.path).names

    def unresolved(self, source: Source) -> Iterator[Unresolved]:
        try:
            tree = parse(source.text)
        except SyntaxError:
            return
        nodes = [] if source.path.endswith(".pyi") else list(_unguarded(tree))
        for node, is_conditional in nodes:
            found = self._in_import(source.path, node) if isinstance(node, ast.Import | ast.ImportFrom) else ()
            yield from (reference for reference in found if not (is_conditional and reference.is_outside))
        yield from self.missing_methods(source, _calls_on_self(source, [node for node, _ in nodes]))
        loaded = [node for node, _ in nodes if isinstance(getattr(node, "ctx", None), ast.Load)]
        for reference in (*self._in_attributes(source, tree, loaded), *_undefined(source, tree, loaded)):
            # From Python 3.14 on, an annotation may name what is defined further down.
            is_defined_later = reference.name in self.top_level(source)
            if not is_defined_later and reference.name.rpartition(".")[2] not in self._set_from_outside:
                yield reference

    def missing(self, importer: str, line: int, module: str, name: str = "") -> Unresolved | None:
        """What is wrong with importing the module, or one name of it."""
        package = module.partition(".")[0]
        if package in STANDARD_LIBRARY or (path := self._modules.find(importer, module)) == importer:
            return None
        if path is None:
            return self._missing_module(importer, line, module)
        if not name or name == "*" or self._has(path, name) or name in self._set_from_outside:
            return None
        return Unresolved(line, f"{module}.{name}", f"`{path}` does not define `{name}`.", package)

    def _in_import(self, importer: str, node: ast.Import | ast.ImportFrom) -> Iterator[Unresolved]:
        for alias in node.names:
            module, name = (module_of(node), alias.name) if isinstance(node, ast.ImportFrom) else (alias.name, "")
            if reference := self.missing(importer, alias.lineno, module, name):
                yield reference

    def _missing_module(self, importer: str, line: int, module: str) -> Unresolved | None:
        package, *steps = module.split(".")
        if not package:
            steps = module.lstrip(".").split(".")
            folders = [join(posixpath.dirname(importer), "../" * (len(module) - len(module.lstrip(".")) - 1))]
        elif package not in self._top_level_names:
            issue = f"`{package}` is not in the repository, the standard library or the project's dependencies."
            is_built = package.startswith("_") or self.may_be_built(f"{package}.py")
            return None if is_built else Unresolved(line, package, issue, package, is_outside=True)
        elif not (folders := list(filter(self._is_a_top_package, self._package_folders.get(package, [])))):
            return None
        if any(self._may_be_within(folder, steps) for folder in folders):
            return None
        return Unresolved(line, module, f"The module `{module}` does not exist.", package)

    def _is_a_top_package(self, folder: str) -> bool:
        """A subpackage, or a folder of examples or tests, is often named after the library that it is for."""
        init = join(folder, "__init__.py")
        may_be_one = init in self.snapshot or not (is_auxiliary(init) or role_of(join(folder, "../a.py")) == "test")
        return may_be_one and join(posixpath.dirname(folder), "__init__.py") not in self.snapshot

    def _may_be_within(self, folder: str, steps: list[str]) -> bool:
        """A package can extend its path, and a plain module can register submodules."""
        for step in steps:
            init = join(folder, "__init__.py")
            if re.search(r"__path__|\bmodules\[|declare_namespace|meta_path", self.snapshot.text(init) or ""):
                return True
            if self._is_built(folder := join(folder, step)):
                return True
        return folder in self.folders

    def _is_built(self, stem: str) -> bool:
        if self.may_be_built(f"{stem}.py"):
            return True
        name = posixpath.basename(stem)
        # A build writes the version, and compiles the extensions that its settings name.
        is_named = name.startswith("_") and re.search(rf"[./\"']{re.escape(name)}\b", self._manifest_text(stem))
        return bool(is_named) or name.strip("_") == "version"

    def _has(self, path: str, name: str) -> bool:
        stem = join(posixpath.dirname(path), name)
        if self._modules.may_define(path, name) or self._modules.submodule(path, name):
            return True
        return is_package(path) and (stem in self.folders or self._is_built(stem))

    def _in_attributes(self, source: Source, tree: ast.Module, loaded: list[ast.AST]) -> Iterator[Unresolved]:
        modules = self._imported_modules(source.path, tree)
        for node in loaded if modules else ():
            if isinstance(node, ast.Attribute) and (owner := self._module_at(node.value, modules)):
                path, package = owner
                if not self._has(path, node.attr) and not re.search(rf"""attr\(.*["']{node.attr}["']""", source.text):
                    yield Unresolved(
                        node.lineno, ast.unparse(node), f"`{path}` does not define `{node.attr}`.", package
                    )

    def _imported_modules(self, importer: str, tree: ast.Module) -> dict[str, tuple[str, str]]:
        """The names that stand for a module of the repository and nothing else, each with its file and package."""
        found: dict[str, tuple[str | None, str]] = {}
        meanings = Counter[str]()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    [name], (path, package) = bound_by(alias), self._imported_module(importer, node, alias)
                    meanings[name] += name not in found or found[name] != (path, package)
                    found[name] = (path, package)
            elif not isinstance(node, ast.alias):
                meanings.update(bound_by(node))
        return {
            name: (path, package)
            for name, (path, package) in found.items()
            if path and path != importer and meanings[name] == 1
        }

    def _imported_module(
        self, importer: str, node: ast.Import | ast.ImportFrom, alias: ast.alias
    ) -> tuple[str | None, str]:
        if isinstance(node, ast.Import):
            package = alias.name.partition(".")[0]
            return self._modules.find(importer, alias.name if alias.asname else package), package
        parent = self._modules.find(importer, module_of(node))
        return parent and self._inner_module(parent, alias.name), module_of(node).partition(".")[0]

    def _inner_module(self, path: str, name: str) -> str | None:
        """None too where the package may have something else under that name."""
        inner = self._modules.submodule(path, name)
        return None if inner is None or self._modules.may_define(path, name) else inner

    def _module_at(self, node: ast.expr, modules: dict[str, tuple[str, str]]) -> tuple[str, str] | None:
        if isinstance(node, ast.Name):
            return modules.get(node.id)
        if isinstance(node, ast.Attribute) and (owner := self._module_at(node.value, modules)):
            return (inner, owner[1]) if (inner := self._inner_module(owner[0], node.attr)) else None
        return None

    @cached_property
    def _set_from_outside(self) -> set[str]:
        """As by `settings.DEBUG = True` or `builtins.tr = translate`."""
        lines = self.snapshot.search([r"\.[[:alnum:]_]+ *=|setattr\(|__\["], regex=True, within=["*.py"])
        return {"".join(groups) for line in lines for groups in _SET_FROM_OUTSIDE.findall(line.text)}

    @cached_property
    def _top_level_names(self) -> set[str]:
        """All that an edit to `sys.path` could bring within reach. A package's own modules are not among it."""
        stems = (path for path in self.snapshot.entries if path.endswith((".py", ".pyi", ".pyx", ".so")))
        loose = (path for path in stems if join(posixpath.dirname(path), "__init__.py") not in self.snapshot)
        links = (path for path, entry in self.snapshot.entries.items() if entry.kind != "file")
        return {module_stem(path).partition(".")[0] for path in (*loose, *links)} | self._package_folders.keys()

    @cached_property
    def _package_folders(self) -> dict[str, list[str]]:
        parents = {posixpath.dirname(path) for path in self.snapshot.entries if path.endswith(".py")}
        found: dict[str, list[str]] = {}
        for folder in {above for parent in parents for above in (parent, *folders_above(parent))}:
            found.setdefault(posixpath.basename(folder), []).append(folder)
        return found

    def _manifest_text(self, path: str) -> str:
        folder = posixpath.dirname(nearest(self.snapshot, path, *_MANIFESTS) or "")
        return "\n".join(self.snapshot.text(join(folder, name)) or "" for name in _MANIFESTS)

    def definitions(self, source: Source) -> Iterator[NamedDefinition]:
        if _CALLS_BY_NAME.search(source.text) or source.path.endswith(".pyi"):
            return
        offered = {export.name for export in source.language.lint.exports_that_need_a_user(source)}
        for node in _plain_definitions(source.root):
            name = field_text(node, "name")
            is_subclass = node.field("superclasses") is not None  # its base may register it, or call its methods
            if (name in offered or _is_private(name)) and not is_subclass:
                yield NamedDefinition(name, node, _is_private(name))
            is_plain_class = node.kind() == "class_definition" and not is_subclass
            for method in _plain_definitions(node.field("body")) if is_plain_class else ():
                if not (own := field_text(method, "name")).endswith("_"):
                    yield NamedDefinition(own, method, _is_private(own), is_method=True)

    def only_passes_on(self, source: Source, name: SgNode) -> bool:
        statement = enclosing(name, ("aliased_import", "import_from_statement"))
        return statement is not None and statement.kind() != "aliased_import" and not is_package(source.path)

    def is_internal(self, source: Source, definition: NamedDefinition) -> bool:
        if source.path in source.language.lint.public_files(self.snapshot, [source.path]):
            return False
        is_application = nearest(self.snapshot, source.path, "manage.py") or _APPLICATION.search(
            self._manifest_text(source.path)
        )
        return bool(is_application) or any(map(_is_private, source.path.removesuffix(".py").split("/")))


def _is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("_")


def _plain_definitions(body: SgNode | None) -> Iterator[SgNode]:
    """Any other decorator may register what it decorates."""
    for statement in parts(body):
        node = statement.field("definition") or statement
        if node.kind().endswith("_definition") and all(map(_PLAIN_DECORATOR.match, decorators(statement))):
            yield node


def _unguarded(tree: ast.Module) -> Iterator[tuple[ast.AST, bool]]:
    """The nodes whose failure to resolve nothing handles, and whether each is under an `if`."""
    pending: list[tuple[ast.AST, bool]] = [(tree, False)]
    for node, is_conditional in pending:
        yield node, is_conditional
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Try) and any(not h.type or _HANDLED.search(ast.unparse(h.type)) for h in node.handlers):
            children = list(node.finalbody)
        elif isinstance(node, ast.With) and any(_HANDLED.search(ast.unparse(item)) for item in node.items):
            children = []
        elif isinstance(node, ast.If) and re.search(r"version_info|PY[23]", ast.unparse(node.test)):
            children = [node.test]
        pending += ((child, is_conditional or isinstance(node, ast.If)) for child in children)


def _calls_on_self(source: Source, nodes: list[ast.AST]) -> Iterator[tuple[int, str]]:
    """Only in a class that makes its own instances whole: a mixin calls what its users bring."""
    if re.search(r"__getattr|setattr\(|__dict__", source.text):
        return
    unguarded = set(nodes)
    for owner in (node for node in nodes if isinstance(node, ast.ClassDef)):
        inner = [] if owner.bases or owner.keywords or owner.decorator_list else list(ast.walk(owner))[1:]
        has_constructor = any(isinstance(node, ast.FunctionDef) and node.name == "__init__" for node in inner)
        if has_constructor and "Mixin" not in owner.name and not any(isinstance(node, ast.ClassDef) for node in inner):
            for call in (node.func for node in inner if isinstance(node, ast.Call) and node in unguarded):
                if isinstance(call, ast.Attribute) and re.fullmatch(r"self\.(?!__)\w+", ast.unparse(call)):
                    yield call.lineno, call.attr


def _undefined(source: Source, tree: ast.Module, loaded: list[ast.AST]) -> Iterator[Unresolved]:
    """Not in a settings file, which its program runs with names of its own."""
    if not loaded or MAKES_NAMES.search(source.text) or (source.role != "source" and _SETTINGS.search(source.path)):
        return
    from pyflakes.checker import Checker
    from pyflakes.messages import UndefinedName

    used = {(node.lineno, node.id) for node in loaded if isinstance(node, ast.Name)}
    try:
        messages = Checker(tree, source.path, builtins=_OTHER_BUILTINS, withDoctest=False).messages
    except RecursionError:
        return
    for message in (message for message in messages if isinstance(message, UndefinedName)):
        line, [name] = message.lineno, message.message_args
        if (line, name) in used and "F821" not in source.lines[line - 1]:
            yield Unresolved(line, name, f"`{name}` is neither defined nor imported.")
