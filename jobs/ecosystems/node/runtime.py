"""Versions of Node: npm's ranges, nvm's aliases, and the version managers' folders."""

import re

from jobs.contracts.requirements import RuntimeRequirement
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.runtime import Fetcher, Runtime, VersionRange, dotted, versions_in
from jobs.formats.data import table

_LTS = {"dubnium": 10, "erbium": 12, "fermium": 14, "gallium": 16, "hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_NEWEST = re.compile(r"(?:lts/)?(?:latest|current|node|stable|lts)|lts/\*")
_FNM_PROGRAMS = "node-versions/*/installation/bin"


class NodeRuntime(Runtime):
    name = program = "node"
    title = "Node"
    series_length = 1
    conda_package = "nodejs"
    companions = ("npm", "npx", "corepack")
    version_files = (".nvmrc", ".node-version")
    plugin_names = ("nodejs", "node")
    installations = (
        ("NVM_DIR", "~/.nvm", "versions/node/*/bin"),
        ("FNM_DIR", "~/.local/share/fnm", _FNM_PROGRAMS),
        ("FNM_DIR", "~/.fnm", _FNM_PROGRAMS),
        ("NODENV_ROOT", "~/.nodenv", "versions/*/bin"),
    )
    fetchers = (Fetcher("fnm install --fnm-dir {folder} {version}", _FNM_PROGRAMS),)

    def read_range(self, text: str) -> VersionRange | None:
        if major := _LTS.get(text.removeprefix("lts/")):
            return VersionRange.starting_with((major,))
        if _NEWEST.fullmatch(text):
            newest = (max(_LTS.values()),)
            return VersionRange(lambda version: version >= newest, (newest,), floats=True)
        from nodesemver import make_range  # slow to import

        try:
            parsed = make_range(text, loose=False)
        except (ValueError, TypeError):
            return None
        return VersionRange(lambda version: bool(parsed.test(dotted(version))), versions_in(text))

    def manifest_requirement(self, files: ProjectFiles, folder: str) -> RuntimeRequirement | None:
        wanted = table(files.data(folder, "package.json"), "engines").get("node")
        if not isinstance(wanted, str) or not wanted.strip():
            return None
        return RuntimeRequirement(self.name, (wanted,), files.place(join(folder, "package.json"), '"engines"'))
