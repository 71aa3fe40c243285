"""Finds the worker's toolchains from its PATH, by looking at files: no program is started."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from jobs.ecosystems.registry import all_toolchains, ecosystems

SYSTEM_FOLDERS = tuple(map(Path, ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")))
OWN_PYTHON = Path(sys.executable).resolve()

# From a folder that is no toolchain's own, such as ~/.local/bin, only these are taken.
_PROGRAMS = (*all_toolchains().programs, "dotnet", "git", "make", "just", "task")
_MAX_LINK_HOPS = 16


class WorkerTools:
    def __init__(
        self, env: Mapping[str, str], home: Path, extra: Sequence[Path] = (), chosen: Mapping[str, Path] = {}
    ) -> None:
        """`chosen` are programs, by name, that commands get in place of those on the PATH."""
        self._chosen = chosen
        self._env = env
        self._home = home
        self._other_versions: list[Path] = []
        self.path: list[Path] = []
        self.shown = [path for path in extra if os.access(path, os.F_OK)]  # what lies outside the system's folders
        self.links: dict[Path, Path] = {}
        self.variables: dict[str, str] = {}
        for entry in dict.fromkeys(env.get("PATH", os.defpath).split(os.pathsep)):
            folder = Path(os.path.normpath(entry))
            if folder.is_absolute() and os.access(folder, os.X_OK):
                self._add_path_entry(folder)
        for program in (OWN_PYTHON, *chosen.values()):
            self._follow(program)
        for name in all_toolchains().root_variables:
            if (value := env.get(name, "")).startswith("/") and self._show_prefix(Path(value, "bin")):
                self.variables[name] = value
        last = (Path("/usr/bin"), Path("/bin"), OWN_PYTHON.parent)
        self.path = list(dict.fromkeys([*self.path, *self._other_versions, *last]))

    @property
    def python(self) -> Path:
        on_path = shutil.which("python3", path=os.pathsep.join(map(str, self.path)))
        return self._chosen.get("python3") or Path(on_path or OWN_PYTHON)

    def versions(self) -> list[tuple[str, int, int]]:
        """Each program's real path, size and time, which tell one version from another."""
        path = os.pathsep.join(map(str, self.path))
        programs = (shutil.which(name, path=path) for name in (*_PROGRAMS, "cc", "ldd"))
        real = (Path(program).resolve() for program in programs if program)
        return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in real]

    def _add_path_entry(self, folder: Path) -> None:
        if folder.name == "shims":
            self._add_versions(folder.parent)
            return
        for ecosystem in ecosystems():
            paths, variables = ecosystem.version_manager(self._env, self._home, folder)
            self.variables |= variables
            for path in paths:
                self._show(path)
        whole = self._show_prefix(folder)
        tools = [folder / name for name in _PROGRAMS if os.access(f"{folder}/{name}", os.X_OK)]
        for tool in tools:
            self._follow(tool)
        if whole or tools:
            self.path.append(folder)

    def _follow(self, program: Path) -> None:
        """Show the program, and each link on the way to it."""
        for _ in range(_MAX_LINK_HOPS):
            covered = self._show_prefix(program.parent) or program.is_relative_to("/etc/alternatives")
            if not program.is_symlink():
                self._show(program)
                return
            target = program.readlink()
            if not target.is_absolute():
                start = program.parent.resolve() if ".." in target.parts else program.parent
                target = Path(os.path.normpath(start / target))
            if not covered:
                self.links[program] = target
            program = target

    def _show_prefix(self, folder: Path) -> bool:
        """Show the installation that has its programs in `folder`, if there is one. Says if the folder is in view."""
        prefix = folder.parent
        if folder.name == "bin" and not self._in_view(folder) and self._is_installation(prefix):
            self._show(prefix)
            for marker, link in all_toolchains().environment_markers.items():
                if (prefix / marker).exists():
                    self._follow(folder / link)
        return self._in_view(folder)

    def _is_installation(self, prefix: Path) -> bool:
        if self._holds_home(prefix) or prefix.name == ".local":
            return False
        names = {name for name in ("lib", "libexec", ".git", "Cellar") if os.access(prefix / name, os.F_OK)}
        # A checkout with bin and lib folders is somebody's project, unless it is Homebrew.
        return "Cellar" in names or (bool(names) and ".git" not in names)

    def _holds_home(self, path: Path) -> bool:
        return self._home.resolve().is_relative_to(path.resolve())

    def _add_versions(self, root: Path) -> None:
        """For a version manager that uses shims: the chosen versions stand in for the shims, which are slow."""
        versions = root / "versions"
        if not versions.is_dir():
            return
        self._show(versions)
        chosen = self._env.get(f"{root.name.lstrip('.').upper()}_VERSION", "").replace(":", " ").split()
        if not chosen and (root / "version").is_file():
            chosen = (root / "version").read_text(errors="replace").split()
        installed = [version.name for version in versions.iterdir()]
        installed.sort(key=lambda name: list(map(int, re.findall(r"[0-9]+", name))), reverse=True)
        for wanted in chosen:
            matches = [name for name in installed if f"{name}.".startswith(f"{wanted}.")]
            self.path += [versions / name / "bin" for name in matches[:1]]
        self._other_versions += [versions / name / "bin" for name in installed]

    def _show(self, path: Path) -> None:
        if not self._in_view(path) and os.access(path, os.F_OK) and not self._holds_home(path):
            self.shown.append(path)

    def _in_view(self, path: Path) -> bool:
        return any(f"{path}/".startswith(f"{folder}/") for folder in (*SYSTEM_FOLDERS, *self.shown))
