"""Which files of a commit an import leads to."""

import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from jobs.languages.imports import Import
from jobs.languages.nodes import field_text
from jobs.languages.source import Source
from jobs.languages.tsconfig import join, read_aliases, read_object
from jobs.workspace.snapshot import Snapshot

_SCRIPT_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_COMPILED_SUFFIX = re.compile(r"\.[cm]?jsx?$")
_GO_MODULE = re.compile(r'^module[ \t]+"?([^\s"]+)', re.MULTILINE)
_RUST_MODULE_FILES = ("mod.rs", "lib.rs", "main.rs")


class Resolver:
    """Make one for a commit and keep it: it remembers the project files that it has read."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._aliases = cache(lambda path: read_aliases(snapshot, path))

    def resolve(self, source: Source, imported: Import) -> list[str]:
        """Empty for a package from outside. A relative import of a missing file gives the path that it would have."""
        if source.language.name == "javascript":
            found = [self.script(source.path, imported.module)]
        elif source.language.name == "python":
            found = self._python(source.path, imported)
        elif source.language.name == "go":
            found = [self._go_package(imported.module)]
        else:
            found = [self._rust_module(source.path, imported)]
        return list(dict.fromkeys(filter(None, found)))

    def nearest(self, path: str, *names: str) -> str | None:
        """The closest file of one of those names, in the path's folder or above."""
        return self._first(join(folder, name) for folder in _folders_above(path) for name in names)

    def script(self, importer: str, module: str) -> str | None:
        if module.startswith("."):
            place = join(posixpath.dirname(importer), module)
            return self._script_at(place) or place
        config = self.nearest(importer, "tsconfig.json", "jsconfig.json")
        places = self._aliases(config).expand(module) if config else ()
        return next(filter(None, map(self._script_at, places)), None) or self._workspace_package(module)

    def python_module(self, importer: str, module: str) -> str | None:
        name = module.lstrip(".")
        if dots := len(module) - len(name):
            roots = [join(posixpath.dirname(importer), "../" * (dots - 1))]
        elif name.partition(".")[0] in sys.stdlib_module_names:
            return None
        else:
            outside = [each for each in _folders_above(importer) if join(each, "__init__.py") not in self._snapshot]
            roots = [*outside, "", "src", *self._python_source_folders]
        places = [join(root, name.replace(".", "/")) for root in roots]
        return self._first(each for at in places for each in (join(at, "__init__.py"), f"{at}.py", f"{at}.pyi"))

    def _first(self, paths: Iterable[str]) -> str | None:
        return next((path for path in paths if path in self._snapshot), None)

    def _named(self, name: str) -> list[str]:
        return [path for path in self._snapshot.entries if path == name or path.endswith(f"/{name}")]

    def _script_at(self, place: str) -> str | None:
        stems = (_COMPILED_SUFFIX.sub("", place), join(place, "index"))
        return self._first([place, *(stem + suffix for stem in stems for suffix in _SCRIPT_SUFFIXES)])

    def _workspace_package(self, module: str) -> str | None:
        name = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
        if (manifest := self._package_manifests.get(name)) is None:
            return None
        folder, inner = posixpath.dirname(manifest), module.removeprefix(name).lstrip("/")
        return self._script_at(join(join(folder, "src"), inner)) or self._script_at(join(folder, inner)) or manifest

    @cached_property
    def _package_manifests(self) -> dict[str, str]:
        manifests = (path for path in self._named("package.json") if "node_modules/" not in path)
        return {str(read_object(self._snapshot.text(path) or "").get("name")): path for path in manifests}

    def _python(self, importer: str, imported: Import) -> list[str | None]:
        """`from app import db` may name a module, or something inside `app`."""
        package = self.python_module(importer, imported.module)
        prefix = imported.module if imported.module.endswith(".") else f"{imported.module}."
        return [self.python_module(importer, prefix + name) or package for name in imported.names.values()] or [package]

    @cached_property
    def _python_source_folders(self) -> list[str]:
        projects = map(posixpath.dirname, self._named("pyproject.toml"))
        return [folder for project in projects for folder in (project, join(project, "src"))]

    def _go_package(self, module: str) -> str | None:
        for name, folder in self._go_modules:
            if f"{module}/".startswith(f"{name}/"):
                return self._go_files.get(join(folder, module.removeprefix(name).lstrip("/")))
        return None

    @cached_property
    def _go_modules(self) -> list[tuple[str, str]]:
        """Names with their folders, the longest first."""
        named = ((_GO_MODULE.search(self._snapshot.text(path) or ""), path) for path in self._named("go.mod"))
        return sorted(((name[1], posixpath.dirname(path)) for name, path in named if name), reverse=True)

    @cached_property
    def _go_files(self) -> dict[str, str]:
        """One file of each package, to stand for it."""
        paths = (path for path in self._snapshot.entries if path.endswith(".go") and not path.endswith("_test.go"))
        return {posixpath.dirname(path): path for path in paths}

    def _rust_module(self, importer: str, imported: Import) -> str | None:
        first, *rest = imported.module.split("::")
        if first == "crate":
            root = self.nearest(importer, "lib.rs", "main.rs")
            place = posixpath.dirname(root) if root else "src"
        elif first in ("self", "super"):
            inline = [field_text(each, "name") for each in imported.node.ancestors() if each.kind() == "mod_item"]
            is_folder = posixpath.basename(importer) in _RUST_MODULE_FILES
            own = posixpath.dirname(importer) if is_folder else importer.removesuffix(".rs")
            place, rest = join(own, "/".join(reversed(inline))), [first, *rest]
        else:
            return None
        steps = [{"super": "..", "self": "."}.get(each, each) for each in rest]
        places = (join(place, "/".join(steps[:count])) for count in range(len(steps), 0, -1))
        return self._first(each for at in places for each in (f"{at}.rs", join(at, "mod.rs")))


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path
