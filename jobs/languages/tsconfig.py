"""The import aliases of a tsconfig.json or jsconfig.json."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from jobs.workspace.snapshot import Snapshot

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")
_MAX_CONFIGS = 16


@dataclass(frozen=True)
class Aliases:
    base_url: str | None = None
    paths: Mapping[str, list[str]] = field(default_factory=dict)
    paths_folder: str = ""

    def expand(self, module: str) -> Iterator[str]:
        """The places that a module name may stand for, the best match first."""
        for alias in sorted(self.paths, key=lambda alias: ("*" in alias, -alias.find("*"))):
            prefix, star, suffix = alias.partition("*")
            if module == alias or (star and module.startswith(prefix) and module.endswith(suffix)):
                middle = module.removeprefix(prefix).removesuffix(suffix)
                folder = self.paths_folder if self.base_url is None else self.base_url
                yield from (join(folder, target.replace("*", middle)) for target in self.paths[alias])
        if self.base_url is not None:
            yield join(self.base_url, module)


def join(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def read_aliases(snapshot: Snapshot, path: str) -> Aliases:
    """Follows `extends` and `references` within the commit. The first file to set an option wins."""
    base_url, paths, paths_folder = None, None, ""
    queue = [path]
    for config_path in queue:
        config, folder = read_object(snapshot.text(config_path) or ""), posixpath.dirname(config_path)
        options = config.get("compilerOptions")
        options = options if isinstance(options, dict) else {}
        if base_url is None and isinstance(options.get("baseUrl"), str):
            base_url = join(folder, options["baseUrl"])
        if paths is None and isinstance(options.get("paths"), dict):
            paths, paths_folder = {alias: strings(each) for alias, each in options["paths"].items()}, folder
        linked = (join(folder, each) for each in strings([config.get("extends"), config.get("references")]))
        queue += [each.removesuffix(".json") + ".json" for each in linked][: _MAX_CONFIGS - len(queue)]
    return Aliases(base_url, paths or {}, paths_folder)


def read_object(text: str) -> dict[str, object]:
    """JSON with comments and trailing commas. Anything else is empty."""
    try:
        value = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text)))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Every string among the values of a JSON or TOML structure."""
    found, pending = [], [value]
    for each in pending:
        if isinstance(each, str):
            found.append(each)
        elif isinstance(each, dict | list):
            pending += each.values() if isinstance(each, dict) else each
    return found
