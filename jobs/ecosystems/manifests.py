"""The packages that a manifest asks for from outside the repository."""

import ast
import configparser
import json
import posixpath
import re
import tomllib
import warnings
from collections.abc import Callable, Iterator

from jobs.formats.data import nested_strings

_REQUIREMENTS_FILE = re.compile(r"(^|/)([\w.-]*requirements[\w.-]*|requirements/[\w.-]+)\.(txt|in)$", re.IGNORECASE)
_REQUIREMENT = re.compile(r"\s*([A-Za-z0-9][\w.-]*+)\s*+(?:$|[\[(<>=!~;@#\\]|--)")
_REQUIREMENT_URL = re.compile(r"\s*(?:-e\s+)?((?:git\+)?\w+://[^\s#]+)(?:#egg=([\w.-]+))?")
_COMPILED = re.compile(r"^#.*(?:pip-compile|uv pip compile|uv export)", re.MULTILINE)
_GO_REQUIREMENT = re.compile(r'(?:require\s+)?"?([^\s"]+)"?\s+v\d\S*\s*(//.*)?')
_NPM_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_CARGO_SECTIONS = ("dependencies", "dev-dependencies", "build-dependencies")
_SETUP_KEYWORDS = ("install_requires", "extras_require", "setup_requires", "tests_require")

_Reader = Callable[[str], Iterator[str]]


class ManifestError(ValueError):
    """The file is not what its name says. The message is the parser's."""


def is_manifest(path: str) -> bool:
    return _reader_for(path) is not None


def dependencies_in(path: str, text: str) -> list[str]:
    reader = _reader_for(path)
    try:
        return list(dict.fromkeys(reader(text))) if reader and text.strip() else []
    except (ValueError, SyntaxError, RecursionError, MemoryError, configparser.Error) as error:
        raise ManifestError(str(error)) from None


def _reader_for(path: str) -> _Reader | None:
    by_name: dict[str, _Reader] = {
        "package.json": _package_json,
        "pyproject.toml": _pyproject,
        "Pipfile": _pipfile,
        "setup.cfg": _setup_cfg,
        "setup.py": _setup_py,
        "go.mod": _go_mod,
        "Cargo.toml": _cargo,
    }
    return _requirements if _REQUIREMENTS_FILE.search(path) else by_name.get(posixpath.basename(path))


def _table(value: object, *keys: str) -> dict[str, object]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _package_json(text: str) -> Iterator[str]:
    package = json.loads(text)
    for section in _NPM_SECTIONS:
        for name, version in _table(package, section).items():
            if alias := re.match(r"npm:(@?[^@]+)", str(version)):
                yield alias[1]
            elif not str(version).startswith(("workspace:", "file:", "link:")):
                yield name


def _requirements(text: str) -> Iterator[str]:
    """A compiled list is a lock file: its new lines follow from entries elsewhere."""
    for line in [] if _COMPILED.search(text[:500]) else text.split("\n"):
        if url := _REQUIREMENT_URL.match(line):
            yield url[2] or posixpath.basename(url[1]).partition("@")[0].removesuffix(".git")
        elif requirement := _REQUIREMENT.match(line):
            yield requirement[1]


def _pyproject(text: str) -> Iterator[str]:
    data = tomllib.loads(text)
    project, poetry = _table(data, "project"), _table(data, "tool", "poetry")
    groups = [group for group in _table(data, "dependency-groups").values() if isinstance(group, list)]
    listed = [
        project.get("dependencies"),
        project.get("optional-dependencies"),
        _table(data, "build-system").get("requires"),
        _table(data, "tool", "uv").get("dev-dependencies"),
        _table(data, "tool", "pdm").get("dev-dependencies"),
        [each for group in groups for each in group if isinstance(each, str)],
    ]
    yield from (name for name in _requirements("\n".join(nested_strings(listed))) if name != project.get("name"))
    for holder in (poetry, *_table(poetry, "group").values()):
        names = [*_table(holder, "dependencies"), *_table(holder, "dev-dependencies")]
        yield from (name for name in names if name != "python")


def _pipfile(text: str) -> Iterator[str]:
    data = tomllib.loads(text)
    yield from (*_table(data, "packages"), *_table(data, "dev-packages"))


def _setup_cfg(text: str) -> Iterator[str]:
    config = configparser.ConfigParser(interpolation=None, strict=False)
    config.read_string(text)
    extras = config["options.extras_require"].values() if config.has_section("options.extras_require") else ()
    yield from _requirements(
        "\n".join([*(config.get("options", key, fallback="") for key in _SETUP_KEYWORDS), *extras])
    )


def _setup_py(text: str) -> Iterator[str]:
    """Lists that are written out, in the call or in a variable that it names. Nothing is run."""
    with warnings.catch_warnings(action="ignore"):
        nodes = list(ast.walk(ast.parse(text)))
    assignments = (node for node in nodes if isinstance(node, ast.Assign))
    variables = {each.id: node.value for node in assignments for each in node.targets if isinstance(each, ast.Name)}
    pending = [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg in _SETUP_KEYWORDS]
    for node in pending:
        if isinstance(node, ast.Name) and node.id in variables:
            pending.append(variables.pop(node.id))
        elif isinstance(node, ast.List | ast.Tuple | ast.Dict):
            pending += node.values if isinstance(node, ast.Dict) else node.elts
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _requirements(node.value)


def _go_mod(text: str) -> Iterator[str]:
    block = ""
    for line in map(str.strip, text.split("\n")):
        if line.endswith("(") or line == ")":
            block = line.rstrip("( )")
        elif block == "require" or line.startswith("require"):
            match = _GO_REQUIREMENT.fullmatch(line)
            if match and "indirect" not in (match[2] or ""):
                yield re.sub(r"[/.]v\d+$", "", match[1])  # a new major version is no new dependency


def _cargo(text: str) -> Iterator[str]:
    data = tomllib.loads(text)
    for holder in (data, _table(data, "workspace"), *_table(data, "target").values()):
        for name, details in (entry for section in _CARGO_SECTIONS for entry in _table(holder, section).items()):
            if not _table(details).keys() & {"path", "workspace"}:
                yield str(_table(details).get("package", name))
