"""Node packages and workspaces, with npm, pnpm, yarn or bun."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from jobs.ecosystems.base import (
    LINE_START,
    CommandTable,
    DependencyReader,
    Ecosystem,
    Project,
    ProjectCommand,
    ProjectUsage,
    ScriptBody,
    ScriptCall,
    ToolLookup,
)
from jobs.ecosystems.files import ProjectFiles, is_within, join, upwards
from jobs.ecosystems.install import CachedInstall, Install, InstallCommand, InstallFolder
from jobs.ecosystems.launchers import call_of
from jobs.ecosystems.node import package
from jobs.ecosystems.node.package import MANAGERS, MANIFEST, dependencies_of, manager_of, scripts_of
from jobs.ecosystems.node.scripts import (
    ORCHESTRATORS,
    PARALLEL_RUNNERS,
    package_scripts,
    parallel_commands,
    parse_script_call,
)
from jobs.ecosystems.node.settings import SETTINGS
from jobs.ecosystems.tool import SkipReason, Tool, ToolCall
from jobs.ecosystems.toolchain import PrivateMirror, Toolchain, read_worker_file
from jobs.formats.data import parse_data, strings, table
from jobs.formats.shell import Call, split
from jobs.languages.registry import JAVASCRIPT

_LINTERS = ("eslint", "vue-tsc", "svelte-check", "oxlint", "xo", "standard", "stylelint", "tsd", "knip")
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


class NodeEcosystem(Ecosystem):
    name = "node"
    languages = ("javascript", "vue", "svelte")
    manifests = script_manifests = (MANIFEST,)
    command_files = (MANIFEST, "pnpm-workspace.yaml")
    command_tables = (
        CommandTable((MANIFEST,), lambda text: table(parse_data(text, "json"), "scripts"), _RUN_SCRIPT, _BUILT_IN),
        CommandTable(
            (MANIFEST,), lambda text: table(parse_data(text, "json"), "bin"), rf"(?:{LINE_START}|\bnpx )", _BUILT_IN
        ),
    )
    programs = (*MANAGERS, *ORCHESTRATORS, "node", "npx", "bunx")
    launchers = ("npx", "bunx", "npm exec", "pnpm exec", "yarn exec", "c8", "nyc", "dotenv")
    launcher_options = (
        "--package",
        "-e",
        "--reporter",
        "-r",
        "--include",
        "--exclude",
        "--lines",
        "--branches",
        "--functions",
    )
    interpreters = ("node",)
    loaders = ("tsx", "bun")
    package_managers = MANAGERS
    unquoted_programs = ("npm", "pnpm", "yarn")
    tools = (
        Tool("tsc", "check", name, wait_options=("-w",), switches=("--noEmit",), compared_by_operands=True),
        Tool(
            "biome",
            "check",
            name,
            rewrite_options=("--apply", "--apply-unsafe"),
            subcommands=("check", "format", "lint", "ci"),
            compared_by_operands=True,
        ),
        Tool("prettier", "check", name, rewrite_options=("-w",)),
        *(Tool(linter, "check", "node") for linter in _LINTERS),
    )
    settings = SETTINGS
    type_checkers = ("tsc", "tsgo", "vue-tsc", "svelte-check")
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
    toolchain = Toolchain(
        programs=("node", "npm", "npx", "corepack", "pnpm", "yarn", "bun", "bunx", "deno"),
        version_options={"node": "--version", "npm": "--version"},
        version_files={".nvmrc": "node", ".node-version": "node"},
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
        index_variables=("NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY"),
        certificate_variables=("NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE"),
        mirror_variables=("COREPACK_INTEGRITY_KEYS",),
        private_mirror=PrivateMirror(
            "npm",
            {
                **dict.fromkeys(("NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER"), "{url}/"),
                "COREPACK_NPM_REGISTRY": "{url}",
                "NPM_CONFIG_REPLACE_REGISTRY_HOST": "{real_host}",  # lock files name the real one
                "YARN_UNSAFE_HTTP_WHITELIST": "{host}",
            },
        ),
        download_folders=("~/.npm",),
        dependency_folders=("node_modules", ".yarn"),
        build_suffixes=(".js", ".cjs", ".mjs", ".node"),
    )

    def member_patterns(self, files: ProjectFiles, root: str) -> list[str]:
        listed = files.data(root, MANIFEST).get("workspaces")
        for_pnpm = files.data(root, "pnpm-workspace.yaml").get("packages")
        return strings(for_pnpm) or strings(listed) or strings(table(listed).get("packages"))

    def declared_name(self, files: ProjectFiles, folder: str) -> object:
        return files.data(folder, MANIFEST).get("name")

    def dependency_aliases(self, name: str) -> set[str]:
        """People call `@astrojs/rss` "Astro", and take type definitions for their package."""
        scope, _, package = name.partition("/")
        if scope == "@types":
            return {package}
        return {scope[1:], re.sub(r"(?<=...)-?js$", "", scope[1:])} if package else set()

    def dependency_reader(self, path: str) -> DependencyReader | None:
        return package.outside_dependencies if posixpath.basename(path) == MANIFEST else None

    def program_name(self, word: str) -> str:
        name = posixpath.basename(word) if posixpath.dirname(word).endswith(".bin") else word
        return "env" if name == "cross-env" else name

    def script_call(self, call: Call) -> ScriptCall | None:
        return parse_script_call(self, call)

    def scripts(self, files: ProjectFiles, folder: str) -> Mapping[str, str]:
        return scripts_of(files, folder)

    def scripts_run_by(self, files: ProjectFiles, call: Call, folder: str) -> list[ScriptBody] | None:
        if call.program in PARALLEL_RUNNERS:
            return [ScriptBody("", folder, list(parallel_commands(files, call, folder)))]
        script = self.script_call(call)
        return package_scripts(files, script, call, folder) if script else None

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        """Installing must bring the program, since `npx` would try to download any other."""
        name = _PACKAGE_OF.get(run.tool, run.tool)
        is_installed = " " in run.tool or any(name in dependencies_of(files, above) for above in upwards(run.folder))
        return is_installed and (bool(run.call.operands) or run.tool not in _NEED_TARGETS)

    def launcher(self, files: ProjectFiles, folder: str, tool: str) -> str:
        return "" if " " in tool or tool in self.programs else "npx "

    def build_commands(self, files: ProjectFiles, project: Project) -> Iterator[ProjectCommand]:
        if project.root == project.folder:
            yield from self._script_commands(files, project, ("build",))
            command = _BUILD_MEMBERS.get(manager_of(files, project.root))
            if command and self.workspace_members(files, project.folder):
                yield ProjectCommand(command, project.folder, join(project.folder, MANIFEST))

    def tests_need_build(self, files: ProjectFiles, project: Project) -> bool:
        """They do where a package's entry points lie in a folder that is not committed."""
        folders = (project.folder, *self.workspace_members(files, project.folder))
        has_tests = any("test" in scripts_of(files, folder) for folder in folders)
        return has_tests and any(_points_at_build(files, folder) for folder in folders)

    def check_commands(self, files: ProjectFiles, project: Project) -> Iterator[Iterator[ProjectCommand]]:
        for names in _CHECK_SCRIPTS:
            yield self._script_commands(files, project, self._own_scripts(files, project.folder, names))

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        """Where `test` also does what a review must not, the runner in it is still tried alone."""
        folder, manifest = project.folder, join(project.folder, MANIFEST)
        yield from self._script_commands(files, project, self._own_scripts(files, folder, _TEST_SCRIPTS))
        for command in split(scripts_of(files, folder).get("test", "")).commands:
            tool = tool_of(call := call_of(command))
            if tool and (tool.ecosystem, tool.kind) == (self.name, "test") and command.startswith(call.program):
                launched = self.launcher(files, folder, tool.name) + command
                yield ProjectCommand(launched, folder, files.place(manifest, '"test":'))
        if self.has_test_files(files, project):
            for runner, command in _RUNNER_COMMANDS.items():
                if runner in dependencies_of(files, folder):
                    yield ProjectCommand(command, folder, files.place(manifest, f'"{runner}":'))
            if manager_of(files, project.root) == "bun":
                yield ProjectCommand("bun test", folder, manifest)

    def has_test_files(self, files: ProjectFiles, project: Project) -> bool:
        inside = (
            path for path in files.with_added if is_within(path, project.folder) and JAVASCRIPT.is_test_file(path)
        )
        return any(files.nearest(path, MANIFEST) == project.folder for path in inside)

    def is_tested_from_root(self, files: ProjectFiles, member: Project, run: ToolCall) -> bool:
        own_script = scripts_of(files, member.folder).get("test", run.tool)
        return run.tool in ("jest", "vitest", "bun test") and run.tool in own_script

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        if files.first(root, MANIFEST):
            has_members = bool(self.workspace_members(files, root))
            yield from package.install_steps(files, root, usage.programs, has_members=has_members)

    def cached_install(self, command: InstallCommand, folder: InstallFolder) -> CachedInstall | None:
        from jobs.ecosystems.node.cache import cached_install

        return cached_install(command, folder)

    def configured_variables(self, env: Mapping[str, str], home: Path) -> dict[str, str]:
        paths = (
            "/etc/npmrc",
            "/usr/etc/npmrc",
            "/usr/local/etc/npmrc",
            env.get("NPM_CONFIG_USERCONFIG", home / ".npmrc"),
        )
        pairs = (line.partition("=") for path in paths for line in read_worker_file(path).splitlines())
        return {f"NPM_CONFIG_{key.strip().upper()}": value.strip().strip("\"'") for key, _, value in pairs}

    def _script_commands(self, files: ProjectFiles, project: Project, names: Sequence[str]) -> Iterator[ProjectCommand]:
        manager, manifest = manager_of(files, project.root), join(project.folder, MANIFEST)
        for name in names:
            if name in scripts_of(files, project.folder):
                command = f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
                yield ProjectCommand(command, project.folder, files.place(manifest, f'"{name}":', after='"scripts"'))

    def _own_scripts(self, files: ProjectFiles, folder: str, names: Sequence[str]) -> list[str]:
        """Without those that only run their namesake in each member. Run there, they can skip untouched members."""
        scripts = scripts_of(files, folder)
        return [
            name for name in names if f"pre{name}" in scripts or not self._only_delegates(name, scripts.get(name, ""))
        ]

    def _only_delegates(self, name: str, body: str) -> bool:
        calls = [call_of(command) for command in split(body).commands]
        inner = self.script_call(calls[0]) if len(calls) == 1 and calls[0].program in MANAGERS else None
        return inner is not None and (inner.name, inner.filter) == (name, "*")


def _points_at_build(files: ProjectFiles, folder: str) -> bool:
    manifest = files.data(folder, MANIFEST)
    entry_points = json.dumps([manifest.get(key) for key in ("main", "module", "exports", "bin", "types")])
    return any(join(folder, name) not in files.folders for name in _BUILD_FOLDER.findall(entry_points))


ECOSYSTEM = NodeEcosystem()
