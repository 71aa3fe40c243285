"""Node projects: their package manager, their usual scripts, and how they are installed."""

import json
import re
from collections.abc import Iterator

from jobs.discovery.choice import Candidate
from jobs.ecosystems.files import ProjectFiles, is_within, join, table, upwards
from jobs.ecosystems.scripts import MANAGERS, scripts_in
from jobs.ecosystems.tools import facts_of, tool_of
from jobs.formats.shell import call_of, split
from jobs.projects.projects import Project, members_of

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_DEPENDENCY_KINDS = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_CHECK_SCRIPTS = (("lint:check", "lint"), ("typecheck", "type-check", "check-types", "check:types", "tsc"))
_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "test:run", "tests", "unit")
_RUNNERS = {"vitest": "npx vitest run", "jest": "npx jest"}
_PACKAGE_OF = {"tsc": "typescript", "biome": "@biomejs/biome"}
_PNPM_FOR_LOCK = {"5": "7", "6": "8", "9": "10"}
_TEST_FILE = re.compile(r"(?:[._-](?:test|spec)|(?:^|/)(?:__tests__|test)/.*)\.[cm]?[jt]sx?$")
_BUILT = re.compile(r'"(?:\./)?(dist|build|lib|out)/')


def scripts_of(files: ProjectFiles, folder: str) -> dict[str, str]:
    return scripts_in(files.data(folder, "package.json"))


def provides(files: ProjectFiles, folder: str, program: str) -> bool:
    """Whether installing brings the program. `npx` would try to download any other."""
    return any(_PACKAGE_OF.get(program, program) in _dependencies(files, above) for above in upwards(folder))


def manager_of(files: ProjectFiles, home: str) -> str:
    pinned = _pin(files, home).partition("@")[0]
    locked = next((manager for name, manager in _LOCK_FILES.items() if join(home, name) in files), None)
    return pinned or locked or ("pnpm" if join(home, "pnpm-workspace.yaml") in files else "npm")


def checks(files: ProjectFiles, project: Project) -> Iterator[list[Candidate]]:
    """For each kind of check, the scripts that may do it, likeliest first."""
    for names in _CHECK_SCRIPTS:
        yield _scripts(files, project, names)


def tests(files: ProjectFiles, project: Project) -> Iterator[Candidate]:
    """Likeliest first. Where `test` also does what a review must not, the runner in it is still tried alone."""
    yield from _scripts(files, project, _TEST_SCRIPTS)
    manifest = join(project.folder, "package.json")
    for command in split(scripts_of(files, project.folder).get("test", "")).commands:
        call = call_of(command)
        if facts_of(tool_of(call)) == ("node", "test") and command.startswith(call.program):
            prefix = "" if " " in tool_of(call) else "npx "
            yield Candidate(prefix + command, project.folder, files.place(manifest, '"test":'))
    if has_tests(files, project):
        for runner in _RUNNERS.keys() & _dependencies(files, project.folder):
            yield Candidate(_RUNNERS[runner], project.folder, files.place(manifest, f'"{runner}":'))
        if manager_of(files, project.home) == "bun":
            yield Candidate("bun test", project.folder, manifest)


def has_tests(files: ProjectFiles, project: Project) -> bool:
    inside = (path for path in files.with_added if is_within(path, project.folder) and _TEST_FILE.search(path))
    return any(files.nearest(path, "package.json") == project.folder for path in inside)


def build(files: ProjectFiles, project: Project, *, only_if_needed: bool) -> list[Candidate]:
    """Tests need a build where a package's entry points lie in a folder that is not committed."""
    members = members_of(files, project.folder)
    built = [folder for folder in (project.folder, *members) if _points_at_build(files, folder)]
    if project.home != project.folder or (only_if_needed and not built):
        return []
    everywhere = {"npm": "npm run build --workspaces --if-present", "pnpm": "pnpm -r run build"}
    command = everywhere.get(manager_of(files, project.home)) if members else None
    fallback = [Candidate(command, project.folder, join(project.folder, "package.json"))] if command else []
    return _scripts(files, project, ("build",)) + fallback


def install(files: ProjectFiles, home: str, called: set[str]) -> Iterator[Candidate]:
    """`called` holds the programs that the commands start there."""
    manager, manifest = manager_of(files, home), join(home, "package.json")
    lock = files.first(home, *(name for name, owner in _LOCK_FILES.items() if owner == manager))
    members = members_of(files, home)
    # The change may bring the first dependency.
    needed = bool(members or _dependencies(files, home) or manifest in files.changed)
    for tool in MANAGERS[1:]:
        if tool in called or (needed and tool == manager):
            yield Candidate(_get_manager(files, home, tool), ".", lock or manifest)
    if needed:
        yield Candidate(_install_command(files, home, manager, is_locked=bool(lock)), home, lock or manifest)


def _install_command(files: ProjectFiles, home: str, manager: str, *, is_locked: bool) -> str:
    if not is_locked:
        return f"{manager} install"
    if manager == "npm":
        return "npm ci"
    return (
        f"{manager} install {'--immutable' if manager == 'yarn' and _is_new_yarn(files, home) else '--frozen-lockfile'}"
    )


def _get_manager(files: ProjectFiles, home: str, tool: str) -> str:
    pin = _pin(files, home)
    package = pin if pin.startswith(f"{tool}@") else tool
    if tool == "yarn" and _is_new_yarn(files, home):
        return f"npm install -g --prefix ~/.local @yarnpkg/cli-dist@{package.partition('@')[2] or 4}"
    format_ = re.match(r"lockfileVersion: '?(\d)", files.text(join(home, "pnpm-lock.yaml")))
    if package == "pnpm" and format_ and format_[1] in _PNPM_FOR_LOCK:
        package = f"pnpm@{_PNPM_FOR_LOCK[format_[1]]}"
    return f"command -v {tool} || npm install -g --prefix ~/.local {package}"


def _pin(files: ProjectFiles, home: str) -> str:
    found = re.match(r"(?:npm|pnpm|yarn|bun)@[\w.-]+", str(files.data(home, "package.json").get("packageManager")))
    return found[0] if found else ""


def _is_new_yarn(files: ProjectFiles, home: str) -> bool:
    return bool(re.match(r"yarn@(?!1\.)", _pin(files, home))) or "__metadata:" in files.text(join(home, "yarn.lock"))


def _dependencies(files: ProjectFiles, folder: str) -> set[str]:
    return {name for kind in _DEPENDENCY_KINDS for name in table(files.data(folder, "package.json"), kind)}


def _scripts(files: ProjectFiles, project: Project, names: tuple[str, ...]) -> list[Candidate]:
    manager, manifest = manager_of(files, project.home), join(project.folder, "package.json")
    return [
        Candidate(
            f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}",
            project.folder,
            files.place(manifest, f'"{name}":', after='"scripts"'),
        )
        for name in names
        if name in scripts_of(files, project.folder)
    ]


def _points_at_build(files: ProjectFiles, folder: str) -> bool:
    package = files.data(folder, "package.json")
    entry_points = json.dumps([package.get(key) for key in ("main", "module", "exports", "bin", "types")])
    return any(join(folder, name) not in files.folders for name in _BUILT.findall(entry_points))
