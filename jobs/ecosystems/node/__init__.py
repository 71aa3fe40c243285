"""Node packages, workspaces and scripts, with npm, pnpm, yarn or bun."""

import json
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

from jobs.ecosystems.base import LINE_START, CommandTable, Ecosystem, Project, ProjectCommand, ScriptCall
from jobs.ecosystems.files import ProjectFiles, is_within, join, upwards
from jobs.ecosystems.install import Install, InstallCommand, ProjectUsage
from jobs.ecosystems.node.runtime import NodeRuntime
from jobs.ecosystems.node.settings import SETTINGS
from jobs.ecosystems.registry import call_of
from jobs.ecosystems.tool import MissingScriptError, ScriptBody, SkipReason, Tool, ToolCall, ToolLookup
from jobs.ecosystems.toolchain import PrivateMirror, Toolchain, read_worker_file
from jobs.formats.data import parse_data, strings, table
from jobs.formats.shell import Call, split
from jobs.languages.javascript import LANGUAGE as JAVASCRIPT

_MANIFEST = "package.json"
_MANAGERS = ("npm", "pnpm", "yarn", "bun")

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

_INSTALL_FLAGS = ("--ignore-scripts", "--legacy-peer-deps", "--force", "--ignore-engines")
_PACKAGE = re.compile(r"(?:@[\w.-]+/)?\w[\w.-]*(?:@[\w.^~-]+)?")

_SCRIPT_PATTERN = re.compile(r"/([^{}]{1,100})/")
_MAX_CHOICES = 10
_MAX_NAME = 60

_ORCHESTRATORS = ("turbo", "lerna", "nx")
_PARALLEL_RUNNERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")

_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_FILTER_OPTIONS = ("--filter", "-F", "--workspace", "--scope")
_EVERYWHERE_OPTIONS = ("-r", "--recursive", "--workspaces", "-ws", "--ws")
_VERBS = ("run", "run-script", "run-many", "workspaces", "foreach", "recursive")
_OWN_COMMANDS = ("install", "i", "ci", "add", "audit", "publish", "pack", "dlx", "link", "update", "version", "why")

_LINTERS = ("eslint", "vue-tsc", "svelte-check", "oxlint", "xo", "standard", "stylelint", "tsd", "knip")
_COVERAGE_OPTIONS = ("--reporter", "-r", "--include", "--exclude", "--lines", "--branches", "--functions")
_NEED_TARGETS = ("prettier", "stylelint")
_PACKAGE_OF = {"tsc": "typescript", "biome": "@biomejs/biome"}
_CHECK_SCRIPTS = (("lint:check", "lint"), ("typecheck", "type-check", "check-types", "check:types", "tsc"))
_TEST_SCRIPTS = ("test", "test:unit", "test:ci", "test:run", "tests", "unit")
_RUNNER_COMMANDS = {"vitest": "npx vitest run", "jest": "npx jest"}
_BUILD_MEMBERS = {"npm": "npm run build --workspaces --if-present", "pnpm": "pnpm -r run build"}
_BUILD_FOLDER = re.compile(r'"(?:\./)?(dist|build|lib|out)/')
_OPTIONS = r"(?: -[\w=-]+){0,4}"
_RUN_SCRIPT = rf"\b(?:(?:npm|pnpm|yarn|bun){_OPTIONS} run(?:-script)?{_OPTIONS} |(?:pnpm|yarn) |npm (?=test|start))"
_BUILT_IN = ("install", "publish", "pack", "version", "audit", "link", "update", "upgrade", "add", "init", "create")
_REGISTRY_VARIABLES = ("NPM_CONFIG_REGISTRY", "PNPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER")
_MIRROR_VARIABLES = {
    **dict.fromkeys(_REGISTRY_VARIABLES, "{url}/"),
    "COREPACK_NPM_REGISTRY": "{url}",
    "NPM_CONFIG_REPLACE_REGISTRY_HOST": "{real_host}",  # lock files name the real one
    "YARN_UNSAFE_HTTP_WHITELIST": "{host}",
}
_SYSTEM_CONFIGS = ("/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc")


def _outside_dependencies(text: str) -> Iterator[str]:
    package = parse_data(text, "json")
    for section in _SECTIONS:
        for name, version in table(package, section).items():
            if alias := re.match(r"npm:(@?[^@]+)", str(version)):
                yield alias[1]
            elif not str(version).startswith(("workspace:", "file:", "link:")):
                yield name


class NodeEcosystem(Ecosystem):
    name = "node"
    languages = ("javascript", "vue", "svelte")
    manifests = script_manifests = (_MANIFEST,)
    command_files = (_MANIFEST, "pnpm-workspace.yaml")
    command_tables = (
        CommandTable((_MANIFEST,), lambda text: table(parse_data(text, "json"), "scripts"), _RUN_SCRIPT, _BUILT_IN),
        CommandTable(
            (_MANIFEST,), lambda text: table(parse_data(text, "json"), "bin"), rf"(?:{LINE_START}|\bnpx )", _BUILT_IN
        ),
    )
    programs = (*_MANAGERS, *_ORCHESTRATORS, "node", "npx", "bunx")
    launchers = ("npx", "bunx", "npm exec", "pnpm exec", "yarn exec", "c8", "nyc", "dotenv")
    launcher_options = ("--package", "-e", *_COVERAGE_OPTIONS)
    interpreters = ("node",)
    loaders = ("tsx", "bun")
    package_managers = _MANAGERS
    unquoted_programs = ("npm", "pnpm", "yarn")
    dependency_readers: ClassVar = {r"package\.json": _outside_dependencies}
    manifests_class = "jobs.ecosystems.node.manifests:NodeManifests"
    cache_function = "jobs.ecosystems.node.cache:cached_install"
    tools = (
        Tool("tsc", wait_options=("-w",), switches=("--noEmit",), compared_by_operands=True, also_builds=True),
        Tool(
            "biome",
            rewrite_options=("--apply", "--apply-unsafe"),
            subcommands=("check", "format", "lint", "ci"),
            compared_by_operands=True,
        ),
        Tool("prettier", rewrite_options=("-w",)),
        *map(Tool, _LINTERS),
    )
    settings = SETTINGS
    type_checkers = ("tsc", "tsgo", "vue-tsc", "svelte-check")
    check_forms: ClassVar = {"prettier": "--check", **dict.fromkeys((*_LINTERS, "biome"), "")}
    script_names: ClassVar = {"check": ("tsc",)}
    skipped_commands: ClassVar = {
        SkipReason.NEVER_ENDS: ("nodemon", "vitest watch", "vitest dev", "next dev", "vite dev"),
        SkipReason.PUBLISHES: ("npm publish", "pnpm publish", "yarn publish", "semantic-release", "changeset publish"),
        SkipReason.DOWNLOADS: (
            *("npm ci", "npm install", "npm i", "npm audit", "pnpm install", "pnpm audit", "pnpm dlx"),
            *("yarn install", "yarn audit", "yarn dlx", "bun install"),
        ),
        SkipReason.NEEDS_SERVICES: ("playwright", "cypress", "karma", "wdio", "ng test", "start-server-and-test"),
    }
    runtime = NodeRuntime()
    toolchain = Toolchain(
        programs=("node", "npm", "npx", "corepack", "pnpm", "yarn", "bun", "bunx", "deno"),
        version_options={"node": "--version", "npm": "--version"},
        credential_files=(".npmrc", "etc/npmrc", "local/etc/npmrc", "lib/node_modules/npm/npmrc"),
        path=("node_modules/.bin",),
        variables={
            "NPM_CONFIG_PREFIX": "~/.local",
            "NPM_CONFIG_UPDATE_NOTIFIER": "false",
            "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
        },
        proxy_variables={
            "YARN_HTTP_PROXY": "http://{host}:{port}",
            "YARN_HTTPS_PROXY": "http://{host}:{port}",
            "NODE_USE_ENV_PROXY": "1",
        },
        index_variables=(*_REGISTRY_VARIABLES, "COREPACK_NPM_REGISTRY"),
        certificate_variables=("NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "PNPM_CONFIG_CAFILE"),
        mirror_variables=("COREPACK_INTEGRITY_KEYS",),
        private_mirrors={"npm": PrivateMirror(_MIRROR_VARIABLES)},
        download_folders=("~/.npm",),
        dependency_folders=("node_modules", ".yarn"),
        build_suffixes=(".js", ".cjs", ".mjs", ".node"),
    )

    def member_patterns(self, files: ProjectFiles, root: str) -> list[str]:
        listed = files.data(root, _MANIFEST).get("workspaces")
        for_pnpm = files.data(root, "pnpm-workspace.yaml").get("packages")
        return strings(for_pnpm) or strings(listed) or strings(table(listed).get("packages"))

    def declared_name(self, files: ProjectFiles, folder: str) -> object:
        return files.data(folder, _MANIFEST).get("name")

    def opt_in_dependencies(self, path: str, text: str) -> Iterable[str]:
        package = parse_data(text, "json")
        shipped = {name for section in _SECTIONS if section != "devDependencies" for name in table(package, section)}
        types = {name for name in shipped if name.startswith("@types/")}
        return table(package, "devDependencies").keys() - shipped | types

    def dependency_aliases(self, name: str) -> set[str]:
        """People call `@astrojs/rss` "Astro", and take type definitions for their package."""
        scope, _, package = name.partition("/")
        if scope == "@types":
            return {package}
        return {scope[1:], re.sub(r"(?<=...)-?js$", "", scope[1:])} if package else set()

    def program_name(self, word: str) -> str:
        name = posixpath.basename(word) if posixpath.dirname(word).endswith(".bin") else word
        return "env" if name == "cross-env" else name

    def script_call(self, call: Call) -> ScriptCall | None:
        if call.program not in (*_MANAGERS, *_ORCHESTRATORS):
            return None
        filters = (*_FILTER_OPTIONS, "-w") if call.program == "npm" else _FILTER_OPTIONS
        folder, selected = call.value_of(*_FOLDER_OPTIONS), call.value_of(*filters)
        pairs, with_value = pairwise(("", *call.arguments)), (*_FOLDER_OPTIONS, *filters)
        words = [word for previous, word in pairs if not word.startswith("-") and previous not in with_value]
        if words[:1] == ["workspace"] and len(words) > 2:
            selected, words = words[1], words[2:]
        verbs = [word for word in words if word in _VERBS]
        name = next((word for word in words if word not in _VERBS), None)
        if name is None or (not verbs and not _is_shorthand(call.program, name)):
            return None
        is_everywhere = call.has(*_EVERYWHERE_OPTIONS) or call.program in _ORCHESTRATORS or "workspaces" in verbs
        rest = call.arguments[call.arguments.index(name) + 1 :]
        if "--" in rest:
            rest = rest[rest.index("--") + 1 :]
        elif call.program in ("npm", *_ORCHESTRATORS) or selected:
            rest = tuple(words[words.index(name) + 1 :]) if call.program == "npm" else ()
        may_be_program = call.program in _MANAGERS[1:] and (name in _ORCHESTRATORS or not (selected or is_everywhere))
        may_be_program &= not (call.program == "pnpm" and "run" in verbs)  # unlike yarn's and bun's, it runs no program
        name = "test" if name == "t" else name
        return ScriptCall(self, name, rest, folder or ".", selected or ("*" if is_everywhere else None), may_be_program)

    def scripts(self, files: ProjectFiles, folder: str) -> Mapping[str, str]:
        return _scripts_of(files, folder)

    def scripts_run_by(self, files: ProjectFiles, call: Call, folder: str) -> list[ScriptBody] | None:
        if call.program in _PARALLEL_RUNNERS:
            return [ScriptBody("", folder, list(_parallel_commands(files, call, folder)))]
        script = self.script_call(call)
        return _package_scripts(files, script, call, folder) if script else None

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        """Installing must bring the program, since `npx` would try to download any other."""
        name = _PACKAGE_OF.get(run.tool, run.tool)
        is_installed = " " in run.tool or any(name in _dependencies_of(files, above) for above in upwards(run.folder))
        return is_installed and (bool(run.call.operands) or run.tool not in _NEED_TARGETS)

    def launcher(self, files: ProjectFiles, folder: str, tool: str) -> str:
        return "" if " " in tool or tool in self.programs else "npx "

    def build_commands(self, files: ProjectFiles, project: Project) -> Iterator[ProjectCommand]:
        if project.root == project.folder:
            yield from self._script_commands(files, project, ("build",))
            command = _BUILD_MEMBERS.get(_manager_of(files, project.root))
            if command and self.workspace_members(files, project.folder):
                yield ProjectCommand(command, project.folder, join(project.folder, _MANIFEST))

    def tests_need_build(self, files: ProjectFiles, project: Project) -> bool:
        """They do where a package's entry points lie in a folder that is not committed."""
        folders = (project.folder, *self.workspace_members(files, project.folder))
        has_tests = any("test" in _scripts_of(files, folder) for folder in folders)
        return has_tests and any(_points_at_build(files, folder) for folder in folders)

    def check_commands(self, files: ProjectFiles, project: Project) -> Iterator[Iterator[ProjectCommand]]:
        for names in _CHECK_SCRIPTS:
            yield self._script_commands(files, project, self._own_scripts(files, project.folder, names))

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        """Where `test` also does what a review must not, the runner in it is still tried alone."""
        folder, manifest = project.folder, join(project.folder, _MANIFEST)
        yield from self._script_commands(files, project, self._own_scripts(files, folder, _TEST_SCRIPTS))
        for command in split(_scripts_of(files, folder).get("test", "")).commands:
            tool = tool_of(call := call_of(command))
            if tool and (tool.ecosystem, tool.kind) == (self.name, "test") and command.startswith(call.program):
                launched = self.launcher(files, folder, tool.name) + command
                yield ProjectCommand(launched, folder, files.place(manifest, '"test":'))
        if self.has_test_files(files, project):
            for runner, command in _RUNNER_COMMANDS.items():
                if runner in _dependencies_of(files, folder):
                    yield ProjectCommand(command, folder, files.place(manifest, f'"{runner}":'))
            if _manager_of(files, project.root) == "bun":
                yield ProjectCommand("bun test", folder, manifest)

    def has_test_files(self, files: ProjectFiles, project: Project) -> bool:
        inside = (path for path in files.with_added if is_within(path, project.folder))
        return any(
            JAVASCRIPT.is_test_file(path) and files.nearest(path, _MANIFEST) == project.folder for path in inside
        )

    def is_tested_from_root(self, files: ProjectFiles, member: Project, run: ToolCall) -> bool:
        own_script = _scripts_of(files, member.folder).get("test", run.tool)
        return run.tool in ("jest", "vitest", "bun test") and run.tool in own_script

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        manager, manifest = _manager_of(files, root), join(root, _MANIFEST)
        if manifest not in files:
            return
        lock = files.first(root, *(name for name, owner in _LOCK_FILES.items() if owner == manager))
        # The change may bring the first dependency.
        is_needed = self.workspace_members(files, root) or _dependencies_of(files, root) or manifest in files.changed
        for other in _MANAGERS[1:]:
            if other in usage.programs or (is_needed and other == manager):
                yield _install_manager(files, root, other, lock or manifest, usage.after or usage)
        if is_needed:
            frozen = "--immutable" if manager == "yarn" and _is_new_yarn(files, root) else "--frozen-lockfile"
            locked = "npm ci" if manager == "npm" else f"{manager} install {frozen}"
            own = (call for _, call in (usage.after or usage).installs if call.program == manager)
            asked = [call for call in own if _is_install(call) and len(call.operands) <= 1]
            may_update = manager == "npm" and asked and not any(call.operands[:1] == ["ci"] for call in asked)
            command = locked if lock and not may_update else f"{manager} install"
            flags = [flag for flag in _INSTALL_FLAGS if any(call.has(flag) for call in asked)]
            yield Install((InstallCommand.of(command, *flags),), root, lock or manifest)
        for call in (call for _, call in usage.installs if call.program in _MANAGERS and _is_install(call)):
            packages = [name for name in call.operands[1:] if _PACKAGE.fullmatch(name)]
            packages = [name for name in packages if name.partition("@")[0] not in (*_MANAGERS, "corepack")]
            if packages and call.has("-g", "--global"):
                yield Install((InstallCommand.of(_INSTALL_GLOBALLY, *packages),), ".", manifest)
            elif packages and call.program == manager == "npm":
                yield Install((InstallCommand.of("npm install --no-save", *packages),), root, manifest)

    def configured_variables(self, env: Mapping[str, str], home: Path) -> dict[str, str]:
        paths = (*_SYSTEM_CONFIGS, env.get("NPM_CONFIG_USERCONFIG", home / ".npmrc"))
        pairs = (line.partition("=") for path in paths for line in read_worker_file(path).splitlines())
        for_npm = {f"NPM_CONFIG_{key.strip().upper()}": value.strip().strip("\"'") for key, _, value in pairs}
        for_npm |= {name.upper(): value for name, value in env.items() if value and name.upper().startswith("NPM_")}
        return for_npm | {f"P{name}": value for name, value in for_npm.items()}  # from 11 on, pnpm reads only its own

    def _script_commands(self, files: ProjectFiles, project: Project, names: Iterable[str]) -> Iterator[ProjectCommand]:
        manager, manifest = _manager_of(files, project.root), join(project.folder, _MANIFEST)
        for name in names:
            if name in _scripts_of(files, project.folder):
                command = f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
                yield ProjectCommand(command, project.folder, files.place(manifest, f'"{name}":', after='"scripts"'))

    def _own_scripts(self, files: ProjectFiles, folder: str, names: Sequence[str]) -> Iterator[str]:
        """Without those that only run their namesake in each member. Run there, they can skip untouched members."""
        scripts = _scripts_of(files, folder)
        for name in names:
            calls = [call_of(command) for command in split(scripts.get(name, "")).commands]
            inner = self.script_call(calls[0]) if len(calls) == 1 and calls[0].program in _MANAGERS else None
            if f"pre{name}" in scripts or inner is None or (inner.name, inner.filter) != (name, "*"):
                yield name


def _is_install(call: Call) -> bool:
    return next(iter(call.operands), "install") in ("install", "i", "ci", "add")


def _points_at_build(files: ProjectFiles, folder: str) -> bool:
    manifest = files.data(folder, _MANIFEST)
    entry_points = json.dumps([manifest.get(key) for key in ("main", "module", "exports", "bin", "types")])
    return any(join(folder, name) not in files.folders for name in _BUILD_FOLDER.findall(entry_points))


def _scripts_of(files: ProjectFiles, folder: str) -> dict[str, str]:
    scripts = table(files.data(folder, _MANIFEST), "scripts")
    return {name: body for name, body in scripts.items() if isinstance(body, str)}


def _dependencies_of(files: ProjectFiles, folder: str) -> set[str]:
    return {name for section in _SECTIONS for name in table(files.data(folder, _MANIFEST), section)}


def _manager_of(files: ProjectFiles, root: str) -> str:
    pinned = _pinned_manager(files, root).partition("@")[0]
    locked = next((manager for name, manager in _LOCK_FILES.items() if join(root, name) in files), None)
    return pinned or locked or ("pnpm" if join(root, "pnpm-workspace.yaml") in files else "npm")


def _install_manager(files: ProjectFiles, root: str, manager: str, source: str, usage: ProjectUsage) -> Install:
    """In the version that the manifest pins, else in the one that CI installs, else in one that reads the lock file."""
    asked = (word for _, call in usage.installs for word in call.operands if _PACKAGE.fullmatch(word))
    versions = (word for word in (_pinned_manager(files, root), *asked) if re.match(rf"{manager}@[\d^~]", word))
    package = next(versions, manager)
    if manager == "yarn" and _is_new_yarn(files, root):  # a `yarn` that is already there would be the old one
        package = f"@yarnpkg/cli-dist@{package.partition('@')[2] or 4}"
        return Install((InstallCommand.of(_INSTALL_GLOBALLY, package),), ".", source)
    lock_version = re.match(r"lockfileVersion: '?(\d)", files.text(join(root, "pnpm-lock.yaml")))
    if package == "pnpm" and lock_version and lock_version[1] in _PNPM_FOR_LOCK:
        package = f"pnpm@{_PNPM_FOR_LOCK[lock_version[1]]}"
    command = f"{_INSTALL_GLOBALLY} --allow-scripts=bun" if manager == "bun" else _INSTALL_GLOBALLY  # for npm 12
    return Install((InstallCommand.of(command, package),), ".", source, unless_found=manager)


def _pinned_manager(files: ProjectFiles, root: str) -> str:
    found = re.match(r"(?:npm|pnpm|yarn|bun)@[\w.-]+", str(files.data(root, _MANIFEST).get("packageManager")))
    return found[0] if found else ""


def _is_new_yarn(files: ProjectFiles, root: str) -> bool:
    is_pinned = re.match(r"yarn@(?!1\.)", _pinned_manager(files, root)) is not None
    return is_pinned or "__metadata:" in files.text(join(root, "yarn.lock"))


def _package_scripts(files: ProjectFiles, script: ScriptCall, call: Call, folder: str) -> list[ScriptBody]:
    """The script in each package that has it, between its `pre` and `post` scripts."""
    if script.folder != "." and join(folder, script.folder) not in files.folders:
        raise MissingScriptError
    found = []
    for package in script.packages(files, folder):
        scripts = _scripts_of(files, package)
        for name in _matching(script.name, scripts) if call.program == "pnpm" else {script.name} & scripts.keys():
            body = " ".join((scripts[name], *script.arguments))
            lines = (scripts.get(f"pre{name}", ""), body, scripts.get(f"post{name}", ""))
            found.append(ScriptBody(name, package, [body] if call.has("--ignore-scripts") else lines))
    if not found and script.may_be_program:
        return [ScriptBody("", folder, [" ".join((script.name, *script.arguments))])]
    if not found and not call.has("--if-present"):
        raise MissingScriptError
    return found


def _matching(wanted: str, names: Collection[str]) -> list[str]:
    """pnpm takes `/pattern/` for several scripts. A pattern that could take long to match is not followed."""
    found = _SCRIPT_PATTERN.fullmatch(wanted)
    if not found or len(re.findall(r"[*+?|]", wanted)) > _MAX_CHOICES or re.search(r"\)[*+]|[*+].*[*+].*[*+]", wanted):
        return [name for name in names if name == wanted]
    try:
        return [name for name in names if re.search(found[1], name[:_MAX_NAME])]
    except re.error:
        return []


def _parallel_commands(files: ProjectFiles, call: Call, folder: str) -> Iterator[str]:
    """Each operand of one of the `_PARALLEL_RUNNERS` is a pattern for scripts, or else a whole command."""
    for word in call.operands:
        pattern = re.sub(r"^(?:npm|pnpm|yarn|bun):", "", word)
        commands = [f"npm run {name}" for name in _scripts_of(files, folder) if fnmatchcase(name, pattern)]
        yield from commands or ([word] if " " in word else [])


def _is_shorthand(program: str, name: str) -> bool:
    """Whether `program name` runs the script of that name. `bun test` is bun's own runner."""
    if program == "npm":
        return name in ("test", "t", "start")
    return name not in _OWN_COMMANDS and (program, name) not in (("bun", "test"), ("bun", "build"))
