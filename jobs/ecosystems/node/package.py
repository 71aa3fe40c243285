"""What `package.json` and the lock files say, and how to install from them."""

import re
from collections.abc import Collection, Iterator

from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.install import Install, InstallCommand
from jobs.formats.data import parse_data, table

MANIFEST = "package.json"
MANAGERS = ("npm", "pnpm", "yarn", "bun")

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_PNPM_FOR_LOCK = {"5": "7", "6": "8", "9": "10"}
_INSTALL_GLOBALLY = "npm install -g --prefix ~/.local"


def scripts_of(files: ProjectFiles, folder: str) -> dict[str, str]:
    scripts = table(files.data(folder, MANIFEST), "scripts")
    return {name: body for name, body in scripts.items() if isinstance(body, str)}


def dependencies_of(files: ProjectFiles, folder: str) -> set[str]:
    return {name for section in _SECTIONS for name in table(files.data(folder, MANIFEST), section)}


def outside_dependencies(text: str) -> Iterator[str]:
    package = parse_data(text, "json")
    for section in _SECTIONS:
        for name, version in table(package, section).items():
            if alias := re.match(r"npm:(@?[^@]+)", str(version)):
                yield alias[1]
            elif not str(version).startswith(("workspace:", "file:", "link:")):
                yield name


def manager_of(files: ProjectFiles, root: str) -> str:
    pinned = _pinned_manager(files, root).partition("@")[0]
    locked = next((manager for name, manager in _LOCK_FILES.items() if join(root, name) in files), None)
    return pinned or locked or ("pnpm" if join(root, "pnpm-workspace.yaml") in files else "npm")


def install_steps(files: ProjectFiles, root: str, programs: Collection[str], *, has_members: bool) -> Iterator[Install]:
    manager, manifest = manager_of(files, root), join(root, MANIFEST)
    lock = files.first(root, *(name for name, owner in _LOCK_FILES.items() if owner == manager))
    # The change may bring the first dependency.
    is_needed = has_members or dependencies_of(files, root) or manifest in files.changed
    for other in MANAGERS[1:]:
        if other in programs or (is_needed and other == manager):
            yield _install_manager(files, root, other, lock or manifest)
    if is_needed:
        command = _locked_install(files, root, manager) if lock else f"{manager} install"
        yield Install((InstallCommand.of(command),), root, lock or manifest)


def _locked_install(files: ProjectFiles, root: str, manager: str) -> str:
    if manager == "yarn" and _is_new_yarn(files, root):
        return "yarn install --immutable"
    return "npm ci" if manager == "npm" else f"{manager} install --frozen-lockfile"


def _install_manager(files: ProjectFiles, root: str, manager: str, source: str) -> Install:
    pinned = _pinned_manager(files, root)
    package = pinned if pinned.startswith(f"{manager}@") else manager
    if manager == "yarn" and _is_new_yarn(files, root):  # a `yarn` that is already there would be the old one
        package = f"@yarnpkg/cli-dist@{package.partition('@')[2] or 4}"
        return Install((InstallCommand.of(_INSTALL_GLOBALLY, package),), ".", source)
    lock_version = re.match(r"lockfileVersion: '?(\d)", files.text(join(root, "pnpm-lock.yaml")))
    if package == "pnpm" and lock_version and lock_version[1] in _PNPM_FOR_LOCK:
        package = f"pnpm@{_PNPM_FOR_LOCK[lock_version[1]]}"
    return Install((InstallCommand.of(_INSTALL_GLOBALLY, package),), ".", source, unless_found=manager)


def _pinned_manager(files: ProjectFiles, root: str) -> str:
    found = re.match(r"(?:npm|pnpm|yarn|bun)@[\w.-]+", str(files.data(root, MANIFEST).get("packageManager")))
    return found[0] if found else ""


def _is_new_yarn(files: ProjectFiles, root: str) -> bool:
    is_pinned = re.match(r"yarn@(?!1\.)", _pinned_manager(files, root)) is not None
    return is_pinned or "__metadata:" in files.text(join(root, "yarn.lock"))
