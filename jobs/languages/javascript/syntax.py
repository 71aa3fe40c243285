"""How a JavaScript or TypeScript file is parsed, what it defines and imports, and where its imports lead."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, partial
from typing import NamedTuple

from jobs.formats.data import Data, nested_strings, parse_table, table
from jobs.languages.nodes import decorators, field_text, local_and_original, parts, string_argument, unquote
from jobs.languages.source import Export, Import, Resolver, Source, Syntax, exports_of, join, nearest
from jobs.workspace.snapshot import Snapshot

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_COMPILED_SUFFIX = re.compile(r"\.[cm]?jsx?$")
_MAX_CONFIGS = 16

_COMMON_KINDS = (
    *("call_expression", "catch_clause", "debugger_statement", "if_statement", "expression_statement"),
    *("import_statement", "export_statement", "function_declaration", "variable_declarator"),
)
_DECLARATION_LISTS = ("lexical_declaration", "variable_declaration", "export_clause", "ambient_declaration")

# Valid TypeScript that the grammar lacks.
_GENERIC_SIGNATURE = re.compile(r"\s+<(?:$|(?:const )?[A-Z]\w*(?: extends |,| = |>\())")
_ENDS_A_TYPE = re.compile(r"(?:[\w\])}\"']|(?<!=)>)$")
_TYPE_STAR = re.compile(r"(?<=\bexport )type(?= \*)")
_VARIANCE = re.compile(
    r"(?:(?<=<)|(?<=, )|(?<=  )|(?<=\t))(?:in out|in|out)(?= [A-Z]\w*(?:[,>]| extends | = |$))", re.M
)


class JavaScriptResolver(Resolver):
    """Follows a relative path, an alias in tsconfig.json, or the name of a workspace package."""

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot)
        self._aliases = cache(partial(_read_aliases, snapshot))

    def resolve(self, importer: str, imported: Import) -> list[str]:
        return self.module(importer, imported.module)

    def module(self, importer: str, module: str) -> list[str]:
        """A relative import of a missing file gives the path that it would have."""
        if module.startswith("."):
            path = join(posixpath.dirname(importer), module)
            return self._file_at(path) or ([path] if path else [])
        config = nearest(self.snapshot, importer, "tsconfig.json", "jsconfig.json")
        paths = self._aliases(config).expand(module) if config else ()
        return next(filter(None, map(self._file_at, paths)), None) or self._workspace_package(module)

    def _file_at(self, path: str) -> list[str]:
        stems = (_COMPILED_SUFFIX.sub("", path), join(path, "index"))
        return self.first_present([path, *(stem + suffix for stem in stems for suffix in _SUFFIXES)])

    def _workspace_package(self, module: str) -> list[str]:
        name = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
        if (manifest := self._manifests.get(name)) is None:
            return []
        folder, inner = posixpath.dirname(manifest), module.removeprefix(name).lstrip("/")
        return self._file_at(join(folder, "src", inner)) or self._file_at(join(folder, inner)) or [manifest]

    @cached_property
    def _manifests(self) -> dict[str, str]:
        paths = (path for path in self.files_named("package.json") if "node_modules/" not in path)
        return {str(read_object(self.snapshot, path).get("name")): path for path in paths}


class _Aliases(NamedTuple):
    base_url: str | None
    paths: Mapping[str, list[str]]
    paths_folder: str

    def expand(self, module: str) -> Iterator[str]:
        """The paths that a module name may stand for, the best match first."""
        for alias in sorted(self.paths, key=lambda alias: ("*" in alias, -alias.find("*"))):
            prefix, star, suffix = alias.partition("*")
            if module == alias or (star and module.startswith(prefix) and module.endswith(suffix)):
                middle = module.removeprefix(prefix).removesuffix(suffix)
                folder = self.paths_folder if self.base_url is None else self.base_url
                yield from (join(folder, target.replace("*", middle)) for target in self.paths[alias])
        if self.base_url is not None:
            yield join(self.base_url, module)


def _read_aliases(snapshot: Snapshot, path: str) -> _Aliases:
    """Follows `extends` and `references` within the commit. The first file to set an option wins."""
    base_url, paths, paths_folder = None, None, ""
    queue = [path]
    for config_path in queue:
        config, folder = read_object(snapshot, config_path), posixpath.dirname(config_path)
        options = table(config, "compilerOptions")
        if base_url is None and isinstance(url := options.get("baseUrl"), str):
            base_url = join(folder, url)
        if paths is None and isinstance(aliases := options.get("paths"), dict):
            paths, paths_folder = {alias: nested_strings(targets) for alias, targets in aliases.items()}, folder
        linked = (join(folder, link) for link in nested_strings([config.get("extends"), config.get("references")]))
        queue += [link.removesuffix(".json") + ".json" for link in linked][: _MAX_CONFIGS - len(queue)]
    return _Aliases(base_url, paths or {}, paths_folder)


def read_object(snapshot: Snapshot, path: str) -> Data:
    """Empty if the file is missing, or is no JSON object."""
    return parse_table(snapshot.text(path) or "", "jsonc")


class JavaScriptSyntax(Syntax):
    resolver = JavaScriptResolver

    def grammar(self, dialect: str, text: str) -> str:
        """TSX is the nearest grammar to Flow's annotations."""
        return "tsx" if dialect == "javascript" and "@flow" in text[:2000] else dialect

    def is_other_format(self, path: str, data: bytes) -> bool:
        """An MPEG transport stream: packets of 188 bytes that start with `G`, or of 192 with a time stamp first."""
        return path.lower().endswith((".ts", ".mts")) and {ord("G")} in (set(data[::188]), set(data[4::192]))

    def rewrite_for_parser(self, source: Source, text: str) -> str:
        if not is_typed(source):
            return text
        for modifier in (_TYPE_STAR, _VARIANCE):
            text = modifier.sub(lambda match: " " * len(match[0]), text)
        return "\n".join(_separate_signatures(text.split("\n")))

    def common_kinds(self, source: Source) -> Iterable[str]:
        return (*_COMMON_KINDS, "predefined_type") if is_typed(source) else _COMMON_KINDS

    def exports(self, source: Source) -> Iterator[Export]:
        for statement in parts(source.root):
            if statement.kind() != "export_statement" or statement.field("source"):
                continue
            if any(child.kind() == "default" for child in statement.children()):
                continue
            for child in parts(statement):
                if child.kind() not in _DECLARATION_LISTS:
                    yield from exports_of(child, decorators(statement))
                    continue
                for declared in parts(child):
                    named = exports_of(declared, field="alias" if declared.field("alias") else "name")
                    yield from (export for export in named if export.name != "default")

    def imports(self, source: Source) -> Iterator[Import]:
        for statement in source.nodes("import_statement", "export_statement"):
            children = parts(statement)
            holder = next((child for child in children if child.kind() == "import_require_clause"), statement)
            if module := holder.field("source"):
                clauses = (part for child in children if child.kind() == "import_clause" for part in parts(child))
                specifiers = [part for clause in clauses for part in parts(clause) if part.kind() == "import_specifier"]
                yield Import(statement, unquote(module), dict(map(local_and_original, specifiers)))
        for call in source.nodes("call_expression"):
            if field_text(call, "function") in ("require", "import") and (module_name := string_argument(call)):
                yield Import(call, module_name)

    def import_names(self, imported: Import) -> list[str]:
        return [imported.module, imported.module.removeprefix("node:")]

    def ships_a_program(self, snapshot: Snapshot, path: str) -> bool:
        return "bin" in read_object(snapshot, nearest(snapshot, path, "package.json") or "")


def is_typed(source: Source) -> bool:
    return source.grammar != "javascript"


def _separate_signatures(lines: list[str]) -> Iterator[str]:
    """With no semicolon before it, `<T>(value: T): T` is taken for type arguments of the line above."""
    previous = ""
    for line in lines:
        needs_semicolon = _GENERIC_SIGNATURE.match(line) and _ENDS_A_TYPE.search(previous[-2:])
        yield f";{line[1:]}" if needs_semicolon else line
        code = line.partition("//")[0].strip()
        if code and not code.startswith(("/*", "*")):
            previous = code
