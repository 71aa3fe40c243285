"""What Python's manifests provide, and whether their entry points and lock files hold."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from jobs.ecosystems.manifests import Manifests, not_locked
from jobs.ecosystems.python.requirements import canonical_name, parse_requirement
from jobs.ecosystems.registry import dependencies_in, is_manifest
from jobs.formats.data import Data, DataError, nested_strings, parse_table, strings, table
from jobs.languages.names import Unresolved
from jobs.languages.python.names import PythonNames
from jobs.languages.source import folders_above, join, nearest

# Import names that cannot be told from the distribution's, and those of packages that it is known to bring along.
_ALSO_PROVIDES = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "biopython": "bio",
    "boto3": "botocore",
    "cattrs": "cattr",
    "celery": "kombu",
    "django": "asgiref",
    "djangorestframework": "rest_framework",
    "dnspython": "dns",
    "fastapi": "starlette pydantic",
    "flask": "werkzeug jinja2 click itsdangerous markupsafe",
    "grpcio": "grpc",
    "jinja2": "markupsafe",
    "matplotlib": "mpl_toolkits numpy",
    "mysqlclient": "mysqldb",
    "opencv": "cv2",
    "pandas": "numpy",
    "pillow": "pil",
    "protobuf": "google",
    "pycryptodome": "crypto",
    "pydantic": "pydantic_core annotated_types typing_extensions",
    "pygobject": "gi",
    "pymongo": "bson gridfs",
    "pymupdf": "fitz",
    "pywin32": "win32api win32con win32com win32file win32security ntsecuritycon pythoncom pywintypes",
    "requests": "urllib3",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "sphinx": "docutils",
    "twisted": "zope",
}
_ALWAYS_INSTALLED = ("pip", "setuptools", "pkg_resources")
_ENTRY_POINT = re.compile(r"(?<![\w.])([\w.]+) *: *(\w+)[\w.]*(?: *\[.{0,200}\])?")
_OTHER_LISTS = re.compile(
    r"(?:^|/)(?:environment[\w.-]*\.ya?ml|setup\.py|Dockerfile[\w.-]*|(?>[^/]*requirements).{0,300}\.txt)$"
)


class PythonManifests(Manifests):
    has_other_import_names = True

    def provides(self, importer: str, package: str) -> bool | None:
        projects = set(folders_above(importer))
        lists = [names for folder, names in self._provided if folder in projects]
        if any(package.lower() in names for names in lists):
            return True
        if "# /// script" in (self.snapshot.text(importer) or "") or not lists or self._is_a_tool(importer):
            return None
        return package in _ALWAYS_INSTALLED

    def _is_a_tool(self, path: str) -> bool:
        """Whether the file lies beside the packages that a project installs, as a script for its upkeep does."""
        folder = posixpath.dirname(nearest(self.snapshot, path, "pyproject.toml") or "")
        name = table(parse_table(self.snapshot.text(join(folder, "pyproject.toml")) or "", "toml"), "project").get(
            "name"
        )
        package = str(name).replace("-", "_").lower()
        roots = [root for root in ("", "src") if join(folder, root, package, "__init__.py") in self.snapshot]
        is_loose = join(posixpath.dirname(path), "__init__.py") not in self.snapshot
        is_inside = path.startswith(tuple(f"{join(folder, root or package)}/" for root in roots))
        return path.endswith(".py") and bool(roots) and not is_inside and (is_loose or roots == ["src"])

    def import_names(self, dependency: str) -> set[str]:
        """Any run of the words of its name, with or without `py`."""
        name = canonical_name(dependency)
        words = name.split("-")[:6]
        runs = [words[start:stop] for stop in range(len(words) + 1) for start in range(stop)]
        names = {glue.join(run) for run in runs for glue in ("", "_")}
        names |= {re.sub(r"^py(?:thon)?|py(?:thon)?$", "", spelling) for spelling in names}
        names |= {spelling.rstrip("0123456789") for spelling in names}
        return names - {""} | set(_ALSO_PROVIDES.get(name, _ALSO_PROVIDES.get(words[0], "")).split())

    @cached_property
    def _provided(self) -> list[tuple[str, set[str]]]:
        """The import names that each list of dependencies gives, with its project's folder."""
        found = []
        for path in self.snapshot.entries:
            is_own = re.search(r"(?:\.(?:toml|cfg|txt|in)|Pipfile)$", path) and is_manifest(path)
            text = self.snapshot.text(path) or "" if is_own or _OTHER_LISTS.search(path) else ""
            if not text or (path.endswith(".toml") and not re.search(r"(?m)^\[(?:project|tool\.poetry)|^depend", text)):
                continue
            # What is computed or compiled cannot be read as a list, so any word in it counts.
            listed = re.findall(r"[A-Za-z][\w.-]+", text) if _OTHER_LISTS.search(path) else []
            with suppress(DataError):
                listed += dependencies_in(path, text)
            if listed or "Dockerfile" not in path:
                names = {name for dependency in set(listed) for name in self.import_names(dependency)}
                found.append((re.sub(r"(?:^|/)requirements$", "", posixpath.dirname(path)), names))
        return found

    def unresolved(self, manifest: str) -> Iterator[Unresolved]:
        if not manifest.endswith((".toml", ".cfg")):
            return
        is_toml = manifest.endswith(".toml")
        data = parse_table(self.snapshot.text(manifest) or "", "toml" if is_toml else "ini")
        project, names = table(data, "project"), PythonNames(self.snapshot)
        tables = [project.get(key) for key in ("scripts", "gui-scripts", "entry-points")]
        tables += [table(data, "tool", "poetry", "scripts"), table(data, "options.entry_points")]
        for entry in (match for text in nested_strings(tables) for match in _ENTRY_POINT.finditer(text)):
            found = names.missing(manifest, self.line_of(manifest, entry[0]), entry[1], entry[2])
            if found and not self.provides(manifest, found.package):
                yield Unresolved(found.line, entry[0], f"The entry point `{entry[0]}` leads nowhere. {found.issue}")
        yield from self._not_locked(manifest, project)

    def _not_locked(self, manifest: str, project: Data) -> Iterator[Unresolved]:
        lock = nearest(self.snapshot, manifest, "uv.lock", "poetry.lock", "pdm.lock") or ""
        locked: dict[str, list[str]] = {}
        for name, version in re.findall(r'(?m)^name = "(.+)"\n(?:version = "(.+)")?', self.snapshot.text(lock) or ""):
            locked.setdefault(canonical_name(name), []).append(version)
        is_member = canonical_name(str(project.get("name"))) in locked
        if not locked or not (is_member or posixpath.dirname(lock) == posixpath.dirname(manifest)):
            return
        for line in strings(project.get("dependencies")):
            # A marker may rule it out for every platform that is locked.
            if (wanted := parse_requirement(line)) and not wanted.marker:
                versions = locked.get(canonical_name(wanted.name), [])
                if not any(not version or wanted.specifier.contains(version, prereleases=True) for version in versions):
                    yield not_locked(self.line_of(manifest, line), line, lock)
