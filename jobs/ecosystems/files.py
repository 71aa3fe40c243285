"""The trusted commit's manifests, each parsed once. One that is broken reads as empty."""

import json
import posixpath
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property

from config.yaml_reader import parse_yaml
from jobs.workspace.snapshot import Snapshot

Data = Mapping[str, object]


def join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def parent(path: str) -> str:
    return posixpath.dirname(path) or "."


def upwards(folder: str) -> Iterator[str]:
    """The folder, and each above it up to the root, `.`."""
    while folder not in (".", "/"):
        yield folder
        folder = parent(folder)
    yield "."


def is_within(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(folder + "/")


def table(data: object, *keys: str) -> Data:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


class ProjectFiles:
    def __init__(self, trusted: Snapshot, changed_paths: Sequence[str]) -> None:
        self.trusted = trusted
        self.changed = frozenset(changed_paths)
        self.unreadable: list[str] = []
        self._parsed: dict[str, Data] = {}

    def __contains__(self, path: str) -> bool:
        return path in self.trusted

    @cached_property
    def folders(self) -> frozenset[str]:
        return frozenset(above for folder in set(map(parent, self.trusted.entries)) for above in upwards(folder))

    @cached_property
    def with_added(self) -> list[str]:
        """Every path, with those that the change adds: its first test must run too."""
        return [*self.trusted.entries, *sorted(path for path in self.changed if path not in self)]

    def exists(self, path: str) -> bool:
        return path in self or path in self.folders

    def first(self, folder: str, *names: str) -> str | None:
        return next((path for name in names if (path := join(folder, name)) in self), None)

    def nearest(self, folder: str, *names: str) -> str | None:
        """The closest folder, from this one upwards, that holds one of the files."""
        return next((above for above in upwards(folder) if self.first(above, *names)), None)

    def text(self, path: str) -> str:
        return self.trusted.text(self.trusted.follow(path) or path) or ""

    def data(self, folder: str, name: str) -> Data:
        path = join(folder, name)
        if path not in self._parsed:
            try:
                self._parsed[path] = table(_PARSERS[name.rpartition(".")[2]](self.text(path))) if path in self else {}
            except (ValueError, RecursionError):
                self._parsed[path] = {}
                self.unreadable.append(path)
        return self._parsed[path]

    def place(self, path: str, words: str, after: str = "") -> str:
        """`path:line` of the first line that holds the words."""
        text = self.text(path)
        at = text.find(words, max(0, text.find(after)))
        line = text.count("\n", 0, at) + 1
        return f"{path}:{line}" if at >= 0 else path


_PARSERS: dict[str, Callable[[str], object]] = {
    "json": json.loads,
    "toml": tomllib.loads,
    "yaml": lambda text: parse_yaml(text).value,
}
