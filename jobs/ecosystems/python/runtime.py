"""Versions of Python: `requires-python` and its older forms, and the version managers' folders."""

import re
from typing import ClassVar

from jobs.contracts.requirements import RuntimeRequirement
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.runtime import Fetcher, Runtime, VersionRange, dotted, versions_in
from jobs.formats.data import table

_PYTHON_REQUIRES = {
    "setup.cfg": re.compile(r"^python[_-]requires *[=:]\s*([<>=!~].*)", re.MULTILINE),
    "setup.py": re.compile(r"""^[^#\n]{0,200}\bpython_requires *= *["']([<>=!~][^"'{%\n]*)["']""", re.MULTILINE),
}
_CLAUSE = re.compile(r"([<>=!~^]*) *([^\s,<>=!~^]+)")
_UV_PROGRAMS = "cpython-*[0-9]-*/bin"


class PythonRuntime(Runtime):
    name = conda_package = "python"
    title = "Python"
    program = "python3"
    series_length = 2
    companions = ("python{series}",)
    version_files = (".python-version",)
    plugin_names = ("python",)
    program_patterns = ("python3.[0-9]", "python3.[0-9][0-9]")
    installations = (
        ("PYENV_ROOT", "~/.pyenv", "versions/3.*[0-9]/bin"),
        ("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python", _UV_PROGRAMS),
    )
    fetchers = (Fetcher("uv python install --no-bin --install-dir {folder} {version}", _UV_PROGRAMS),)
    variables: ClassVar = {"UV_PYTHON": "{version}"}  # not a path, into which `uv pip` would install

    def read_range(self, text: str) -> VersionRange | None:
        from packaging.specifiers import InvalidSpecifier, SpecifierSet  # slow to import

        if not versions_in(text) and text != "*":
            return None
        try:
            sets = [SpecifierSet(_as_specifiers(part)) for part in text.removeprefix("cpython").split("||")]
        except InvalidSpecifier:
            return None
        return VersionRange(lambda version: any(dotted(version) in allowed for allowed in sets), versions_in(text))

    def manifest_requirement(self, files: ProjectFiles, folder: str) -> RuntimeRequirement | None:
        data = files.data(folder, "pyproject.toml")
        for section, key in ((("project",), "requires-python"), (("tool", "poetry", "dependencies"), "python")):
            if isinstance(wanted := table(data, *section).get(key), str) and wanted.strip():
                source = files.place(join(folder, "pyproject.toml"), key, after=f"[{'.'.join(section)}]")
                return RuntimeRequirement(self.name, (wanted,), source)
        for name, pattern in _PYTHON_REQUIRES.items():
            if found := pattern.search(files.text(path := join(folder, name))):
                return RuntimeRequirement(self.name, (found[1].strip(),), files.place(path, found[0]))
        return None


def _as_specifiers(text: str) -> str:
    """Poetry and setup-python also write `^3.9`, `~3.9`, `3.9.*` and `>=3.9 <3.12`, and old packages `>=3.6.*`."""
    specifiers = []
    for operator, version in _CLAUSE.findall(text.lstrip("@-")):
        start = version.removesuffix(".*")
        if operator in ("^", "~"):
            specifiers += [f">={start}", f"=={'.'.join(start.split('.')[: 1 if operator == '^' else 2])}.*"]
        elif operator in ("", "="):
            specifiers += [] if version == "*" else [f"=={start}.*"]
        else:
            specifiers.append(operator + (version if operator in ("==", "!=") else start))
    return ",".join(specifiers)
