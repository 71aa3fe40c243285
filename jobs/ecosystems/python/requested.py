"""What the install commands of a workflow, a task or the instructions ask for."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.python.requirements import canonical_name, parse_requirement
from jobs.formats.shell import Call

_MANAGERS = ("uv", "poetry", "pdm", "pipenv")
# Setup brings its own installers, and runs the commands of task runners without them.
_NOT_NEEDED = re.compile(r"pip|pipx|uv|virtualenv|(?:tox|nox|hatch|poetry|pdm|pipenv)(?:-.*)?|codecov|coveralls")
_EXTRA_OPTIONS = ("--extra", "--extras", "-E")
_GROUP_OPTIONS = ("--group", "--only-group", "--with", "--only", "-G")
_FILE_OPTIONS = {"-r": "-r", "--requirement": "-r", "--requirements": "-r", "-c": "-c", "--constraint": "-c"}
_OTHER_OPTIONS_WITH_VALUE = (
    *("-i", "--index-url", "--extra-index-url", "--index", "-f", "--find-links", "-p", "--python", "-t", "--target"),
    *("--no-binary", "--only-binary", "--upgrade-strategy", "--resolution", "--progress-bar", "--prerelease", "-C"),
    *("--python-preference", "--config-settings", "--timeout", "--retries", "--cache-dir", "--exclude-newer"),
    *("--trusted-host", "--prefix", "--link-mode", "--upgrade-package", "-P", "--no-group", "--use-feature"),
)
_LOCAL = re.compile(r"([^\[]+)(?:\[([\w, .-]*)\])?")


@dataclass
class Requested:
    """Paths are from the project's root. Indexes and addresses are left out: the operator decides on hosts."""

    sets: set[tuple[str, str]] = field(default_factory=set)  # each a kind of `RequirementSet` and a name, or `*`
    files: list[tuple[str, str]] = field(default_factory=list)  # each `-r` or `-c`, and a path
    packages: list[str] = field(default_factory=list)
    projects: list[str] = field(default_factory=list)  # other folders of the repository, with their extras
    itself: bool = False

    def names(self, kind: str, name: str) -> bool:
        return not self.sets.isdisjoint(((kind, canonical_name(name)), (kind, "*")))


def read_requested(files: ProjectFiles, root: str, installs: Iterable[tuple[str, Call]]) -> Requested:
    requested = Requested()
    for folder, call in installs:
        words = [call.program, *call.arguments]
        is_like_pip = call.program in ("pip", "pip3", "pipx") or words[:2] in (["uv", "pip"], ["uv", "tool"])
        verb = next((word for word in words[:4] if word in ("install", "sync")), None)
        if verb and (is_like_pip or call.program in _MANAGERS):
            _read_sets(requested, call)
        if words[:2] == ["uv", "sync"] and not call.has("--no-dev", "--only-group", "--no-default-groups"):
            requested.sets.add(("group", "dev"))
        if verb and is_like_pip:
            _read_arguments(requested, files, root, folder, words[words.index(verb) + 1 :])
    return requested


def _read_sets(requested: Requested, call: Call) -> None:
    for kind, options in (("extra", (*_EXTRA_OPTIONS, "-G")), ("group", _GROUP_OPTIONS)):
        names = re.findall(r"[\w.-]+", " ".join(call.values_of(*options)))
        requested.sets |= {(kind, canonical_name(name)) for name in names}
        if call.has(f"--all-{kind}s") or ":all" in call.values_of("-G"):
            requested.sets.add((kind, "*"))


def _read_arguments(requested: Requested, files: ProjectFiles, root: str, folder: str, arguments: list[str]) -> None:
    def find(name: str) -> str | None:
        paths = (join(start, name) for start in (folder, root, "."))
        return next((posixpath.relpath(path, root) for path in paths if files.exists(path)), None)

    words = iter(part for word in arguments for part in _option_and_value(word))
    for word in words:
        local = _LOCAL.fullmatch(word)
        if word in _FILE_OPTIONS:
            if (path := find(next(words, ""))) and path.endswith((".txt", ".in", ".lock", ".pip")):
                requested.files.append((_FILE_OPTIONS[word], path))
        elif word in (*_EXTRA_OPTIONS, *_GROUP_OPTIONS, *_OTHER_OPTIONS_WITH_VALUE):
            next(words, "")
        elif local and (word.startswith(".") or "/" in local[1]) and (path := find(local[1])):
            if path == ".":
                requested.itself = True
                requested.sets |= {("extra", canonical_name(name)) for name in (local[2] or "").split(",") if name}
            elif files.first(join(root, path), "pyproject.toml", "setup.py"):
                start = "./" if is_within(join(root, path), root) and not path.startswith(".") else ""
                requested.projects.append(start + path + word[len(local[1]) :])
        elif (found := parse_requirement(word)) and not found.url and not word.endswith((".txt", ".whl", ".gz")):
            requested.packages += [] if _NOT_NEEDED.fullmatch(canonical_name(found.name)) else [word]


def _option_and_value(word: str) -> list[str]:
    if word.startswith("--"):
        option, _, value = word.partition("=")
        is_known = option in (
            *_FILE_OPTIONS,
            *_EXTRA_OPTIONS,
            *_GROUP_OPTIONS,
            *_OTHER_OPTIONS_WITH_VALUE,
            "--editable",
        )
        return [option, value] if value and is_known else [option]
    return [word[:2], word[2:]] if re.match(r"-[rce].", word) else [word]
