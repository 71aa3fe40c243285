"""The interface of a package ecosystem. Every member has a default, so a small ecosystem overrides only a few."""

import posixpath
from collections.abc import Callable, Collection, Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import ClassVar, NamedTuple

from jobs.ecosystems.files import ProjectFiles, is_within, join, parent, upwards
from jobs.ecosystems.install import Install, ProjectUsage
from jobs.ecosystems.runtime import Runtime
from jobs.ecosystems.task import RunnerTask, TaskCall
from jobs.ecosystems.tool import EcosystemSettings, Kind, ScriptBody, SkipReason, Tool, ToolCall, ToolLookup
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats.data import Data, strings
from jobs.formats.shell import Call

LINE_START = r"^[ \t]*(?:[$>] )?"  # with any prompt

DependencyReader = Callable[[str], Iterable[str]]
"""From a manifest's text to the packages that it needs from outside the repository. Raises DataError."""


class Project(NamedTuple):
    folder: str
    ecosystem: "Ecosystem"
    root: str  # where it is installed from: its workspace's root, or its own folder


class ProjectCommand(NamedTuple):
    """A command that might verify a project."""

    command: str
    folder: str
    source: str
    subject: str | None = None  # the folder that it checks, where that is not the one it runs in
    env: tuple[tuple[str, str], ...] = ()
    installs: tuple[str, ...] = ()  # the install commands that its source runs before it
    purpose: str = ""  # a name, such as `test`, that says what the unknown programs in it are for


class ScriptCall(NamedTuple):
    """A package manager's command to run a script of a manifest."""

    ecosystem: "Ecosystem"
    name: str
    arguments: tuple[str, ...]
    folder: str = "."
    filter: str | None = None  # a workspace's packages, by name or folder; `*` for all
    may_be_program: bool = False  # where no script has that name, the program of that name runs

    def packages(self, files: ProjectFiles, folder: str) -> list[str]:
        """The folders in which the script would be looked for."""
        folder = join(folder, self.folder)
        if self.filter is None:
            return [files.nearest(folder, *self.ecosystem.script_manifests) or folder]
        pattern = self.filter.removeprefix("./").strip(".^{}")
        found = []
        for member in self.ecosystem.workspace_members(files, folder):
            name = str(self.ecosystem.declared_name(files, member))
            spellings = (member, name, name.rpartition("/")[2])
            if pattern.startswith("!") or any(fnmatchcase(spelling, pattern) for spelling in spellings):
                found.append(member)
        return found


class CommandTable(NamedTuple):
    """The part of a manifest that defines scripts or installed commands."""

    manifests: tuple[str, ...]  # globs for the file's name
    read: Callable[[str], Collection[str]]  # from the manifest's text to their names; raises ValueError
    call: str  # a regular expression for what stands before the name in a command
    built_in: tuple[str, ...] = ()  # names that the package manager takes even where the manifest lacks them


class Ecosystem:
    name: str
    languages: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()  # each marks a project's folder
    dependency_files: tuple[str, ...] = ()  # other files that decide what is installed
    dependency_readers: ClassVar[Mapping[str, DependencyReader]] = {}  # by a regular expression for the path's end
    script_manifests: tuple[str, ...] = ()  # those that define scripts to run
    command_files: tuple[str, ...] = ()  # an edit to one can change which commands are found
    command_tables: tuple[CommandTable, ...] = ()
    cache_function: str = ""  # like `go.cached_install`; as `module:function`, since most reviews install nothing
    manifests_class: str = "jobs.ecosystems.manifests:Manifests"  # or its own subclass, which loads on first use
    toolchain = Toolchain()
    runtime: Runtime | None = None  # where a project can choose its version
    settings = EcosystemSettings()

    tools: tuple[Tool, ...] = ()  # linters and compilers; test runners bring their own
    type_checkers: tuple[str, ...] = ()
    formatters: tuple[str, ...] = ()  # commands that rewrite files unless told only to check
    check_forms: ClassVar[Mapping[str, str]] = {}  # for a command that can fix: the option, if any, to check instead
    skipped_commands: ClassVar[Mapping[SkipReason, tuple[str, ...]]] = {}
    script_names: ClassVar[Mapping[Kind, tuple[str, ...]]] = {}  # words that say what a script or target is for
    test_scripts: tuple[str, ...] = ()  # a repository's file and its operands, which run the tests by convention
    programs: tuple[str, ...] = ()  # a command that starts one needs the project installed
    launchers: tuple[str, ...] = ()  # commands that only start the program after them
    launcher_options: tuple[str, ...] = ()  # those of theirs that take a value
    download_options: tuple[str, ...] = ()  # how those of theirs begin that make them fetch something
    interpreters: tuple[str, ...] = ()  # programs whose first operand is a source file
    loaders: tuple[str, ...] = ()  # others that can run a source file, among other things
    package_managers: tuple[str, ...] = ()  # the flags after their subcommands are theirs, but for `run` and the like
    standalone_programs: tuple[str, ...] = ()  # no flag after one is the project's own
    unquoted_programs: tuple[str, ...] = ()  # instructions start commands with these even without backticks

    # Projects and workspaces.

    def implicit_project(self, files: ProjectFiles, others: Collection[Project]) -> Project | None:
        """A project that has no manifest. `others` are the projects of every ecosystem."""
        return None

    def marks_project(self, files: ProjectFiles, path: str) -> bool:
        return posixpath.basename(path) in self.manifests

    def is_project_folder(self, files: ProjectFiles, folder: str) -> bool:
        manifest = files.first(folder, *self.manifests)
        return manifest is not None and self.marks_project(files, manifest)

    def project_at(self, files: ProjectFiles, folder: str) -> Project:
        """The project that a command run in this folder works on."""
        own = next((above for above in upwards(folder) if self.is_project_folder(files, above)), ".")
        root = next((above for above in upwards(own) if self._is_member(files, above, own)), own)
        return Project(own, self, root)

    def workspace_members(self, files: ProjectFiles, folder: str) -> list[str]:
        """The folders of the workspace that this folder is in."""
        root = self.project_at(files, folder).root
        endings = tuple(f"/{name}" for name in self.manifests)
        folders = dict.fromkeys(parent(path) for path in files.trusted.entries if path.endswith(endings))
        return [member for member in folders if self._is_member(files, root, member)]

    def member_patterns(self, files: ProjectFiles, root: str) -> list[str]:
        """Globs for the members of a workspace with this root. A leading `!` excludes."""
        return []

    def declared_name(self, files: ProjectFiles, folder: str) -> object:
        """The name by which other projects depend on this one."""
        return None

    def opt_in_dependencies(self, path: str, text: str) -> Iterable[str]:
        """Those of a valid manifest that are installed only on request, as for the work on the project."""
        return ()

    def dependency_aliases(self, name: str) -> set[str]:
        """What else people call the package with this lower-case name."""
        return {name.rpartition("/")[2]}

    def _is_member(self, files: ProjectFiles, root: str, folder: str) -> bool:
        if root == folder or not is_within(folder, root):
            return False
        path = posixpath.relpath(folder, root)
        matching = [pattern for pattern in self.member_patterns(files, root) if _matches(path, pattern)]
        return bool(matching) and not any(pattern.startswith("!") for pattern in matching)

    # Reading commands.

    def program_name(self, word: str) -> str:
        """The usual name of a program that may be spelt with a folder or a version."""
        return word

    def launcher_length(self, words: list[str]) -> int:
        """How many of the first words only start the program after them."""
        return next((len(known) for known in map(str.split, self.launchers) if words[: len(known)] == known), 0)

    def usual_form(self, call: Call) -> Call | None:
        """The call as `tools` and `skipped_commands` spell it, where its first words do not tell what it does."""
        return None

    def script_call(self, call: Call) -> ScriptCall | None:
        return None

    def scripts(self, files: ProjectFiles, folder: str) -> Mapping[str, str]:
        """The scripts that the folder's manifest defines, by name."""
        return {}

    def scripts_run_by(self, files: ProjectFiles, call: Call, folder: str) -> list[ScriptBody] | None:
        """None unless the call runs scripts of a manifest. Raises MissingScriptError."""
        return None

    def tasks_run_by(self, files: ProjectFiles, called: TaskCall) -> list[RunnerTask] | None:
        """None unless it calls a task runner, or a program that fetches a tool in order to run it."""
        return None

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        """Whether a direct call of one of this ecosystem's tools has what it needs in that folder."""
        return files.nearest(run.folder, *self.manifests) is not None

    def launcher(self, files: ProjectFiles, folder: str, tool: str) -> str:
        """What goes before a tool in a nested project's folder, since only the root's environments are on the PATH."""
        return ""

    # Default commands. Each list holds alternatives, the likeliest first.

    def has_code(self, files: ProjectFiles, project: Project) -> bool:
        """False for a project that has nothing to test, such as the bare root of a workspace."""
        return True

    def build_commands(self, files: ProjectFiles, project: Project) -> Iterable[ProjectCommand]:
        return ()

    def tests_need_build(self, files: ProjectFiles, project: Project) -> bool:
        return False

    def check_commands(self, files: ProjectFiles, project: Project) -> Iterable[Iterable[ProjectCommand]]:
        """A list for each kind of check."""
        return ()

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterable[ProjectCommand]:
        return ()

    def has_test_files(self, files: ProjectFiles, project: Project) -> bool:
        """Asked when no test command was found, to say that some tests are not run."""
        return False

    def is_tested_by(self, files: ProjectFiles, project: Project, run: ToolCall) -> bool:
        """Whether this run of tests includes the project's."""
        is_targeted = project.folder != "." and any(is_within(target, project.folder) for target in run.targets)
        if run.folder == project.folder or is_targeted:
            return True
        is_from_root = run.folder == project.root and all(is_within(project.folder, path) for path in run.targets)
        return is_from_root and self.is_tested_from_root(files, project, run)

    def is_tested_from_root(self, files: ProjectFiles, member: Project, run: ToolCall) -> bool:
        """Whether a run of tests at a workspace's root includes this member's."""
        return False

    # Setup.

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterable[Install]:
        """The steps that let commands run with no network, in a workspace or a lone project with this root."""
        return ()

    def configured_variables(self, env: Mapping[str, str], home: Path) -> Mapping[str, str]:
        """The worker's configuration files, as the variables that would have the same effect."""
        return {}

    def version_manager(self, env: Mapping[str, str], home: Path, folder: Path) -> tuple[list[Path], dict[str, str]]:
        """The paths and variables that a version manager needs, if this folder on the worker's PATH holds one."""
        return [], {}


def _matches(path: str, pattern: str) -> bool:
    pattern = posixpath.normpath(pattern.removeprefix("!"))
    return fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))


def members_of(workspace: Data) -> list[str]:
    """The `member_patterns` of a manifest's table that has `members` and `exclude`."""
    return [*strings(workspace.get("members")), *(f"!{path}" for path in strings(workspace.get("exclude")))]
