"""Which file a JavaScript import leads to: by a relative path, an alias in tsconfig.json, or a workspace package."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property, partial
from typing import NamedTuple

from jobs.formats.data import Data, nested_strings, parse_table, table
from jobs.languages.syntax import Import, Resolver, join, nearest
from jobs.workspace.snapshot import Snapshot

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_COMPILED_SUFFIX = re.compile(r"\.[cm]?jsx?$")
_MAX_CONFIGS = 16


class JavaScriptResolver(Resolver):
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
