"""Ruby projects, with Bundler and rake."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import ClassVar

from jobs.ecosystems.base import Ecosystem, Project, ProjectCommand, ScriptCall
from jobs.ecosystems.files import ProjectFiles, in_non_project_folder, is_within, join, parent
from jobs.ecosystems.install import CachedInstall, Install, InstallCommand, InstallFolder, ProjectUsage
from jobs.ecosystems.ruby.rakefile import TEST_TASK, RakeTask, read_tasks
from jobs.ecosystems.tool import EcosystemSettings, ScriptBody, SkipReason, Tool, ToolCall, ToolLookup, ToolSettings
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats.shell import Call
from jobs.languages.ruby import LANGUAGE as RUBY

_LOCK_FILES = {"Gemfile": "Gemfile.lock", "gems.rb": "gems.locked"}
_RAKEFILES = ("Rakefile", "rakefile", "Rakefile.rb")
_TASK_FOLDERS = ("rakelib", "tasks", "lib/tasks")
_BINSTUBS = ("bundle", "rake", "rails", "rspec", "rubocop", "standardrb", "cucumber")
_DEBIAN_GEMS = Path("/var/lib/gems")

_INSTALL = InstallCommand.of("bundle install")
# With no lock file, Bundler would ask the registry even where the installed gems satisfy the Gemfile.
_INSTALL_UNLOCKED = InstallCommand.of("bundle install --local || bundle install")
_INSTALL_VARIABLES = ("BUNDLE_GEMFILE", "BUNDLE_WITH", "BUNDLE_WITHOUT")
_READS_OTHER_FILES = re.compile(r"\b(?:gemspec|path|\w*eval\w*|require_relative|load|File|Dir|IO|Pathname|file:)")
_GEM = re.compile(r"""^[ \t]*(?:gem|\w+\.add_\w*dependency)[ \t(]+(?:["']|%q<)([\w.-]+)(?!.*\bpath\b)""", re.M)

_CORRECTING = ("-a", "-A", "-x", "--autocorrect", "--autocorrect-all", "--auto-correct", "--auto-gen-config")
_RUBY_TESTS = "ruby -Itest"


def _dependencies(text: str) -> list[str]:
    return _GEM.findall(text)


class RubyEcosystem(Ecosystem):
    name = "ruby"
    languages = interpreters = ("ruby",)
    manifests = command_files = (*_LOCK_FILES, *_RAKEFILES, ".rspec")
    script_manifests = _RAKEFILES
    dependency_files = tuple(_LOCK_FILES.values())
    dependency_readers: ClassVar = {r"Gemfile|gems\.rb|[^/]+\.gemspec": _dependencies}
    cache_function = "jobs.ecosystems.ruby:cached_install"
    programs = ("ruby", *_BINSTUBS)
    launchers = ("bundle exec", "bundler exec", "ruby -S")
    package_managers = ("bundle",)
    standalone_programs = ("gem",)
    unquoted_programs = ("rake",)
    tools = (
        Tool(TEST_TASK, "test"),
        Tool(_RUBY_TESTS, "test", aliases=("ruby -Ilib:test", "ruby -Itest:lib"), select_options=("-n",)),
        Tool("rails test", "test", aliases=("rails t", "rails test:all"), select_options=("-n",)),
        Tool("cucumber", "test"),
        Tool("rubocop", rewrite_options=_CORRECTING, switches=("--parallel", "-P", "-D")),
        Tool("standardrb", rewrite_options=("--fix-unsafely",)),
        *map(Tool, ("steep check", "srb tc", "reek", "brakeman", "rails zeitwerk:check")),
    )
    check_forms: ClassVar = {"rubocop": "", "standardrb": ""}
    type_checkers = ("steep check", "srb tc")
    settings = EcosystemSettings(
        (
            ToolSettings("ruby", variables={"RUBYOPT": r"(?:^| )-r", "TESTOPTS": "-n|-e", "SPEC_OPTS": "-[etP]"}),
            ToolSettings(
                "rubocop",
                files=r"\.rubocop(?:_todo)?\.yml",
                strict="Enabled",
                lax="DisabledByDefault",
                excludes="Exclude",
                includes="Include",
            ),
            ToolSettings("standardrb", files=r"\.standard(?:_todo)?\.yml"),
        ),
        no_op_code=r"true\b|#[^\n]*+|exit(?:\(0?\)| 0)?",
        code_options=("-e",),
    )
    skipped_commands: ClassVar = {
        SkipReason.NEVER_ENDS: ("guard", "rails server", "rails s", "rails console", "rackup"),
        SkipReason.PUBLISHES: ("gem push",),
        SkipReason.DOWNLOADS: ("bundle install", "bundle update", "bundle audit", "bundler-audit", "gem install"),
        SkipReason.NEEDS_SERVICES: ("rails test:system",),
        SkipReason.NOT_INSTALLED: ("appraisal",),
    }
    toolchain = Toolchain(
        programs=("ruby", "bundle", "gem", "rake"),
        version_options={"ruby": "--version"},
        path=("~/.gem/bin",),
        variables={"GEM_HOME": "~/.gem"},  # unlike BUNDLE_PATH, this leaves the installed gems in use
        image_variables={"BUNDLE_APP_CONFIG": "~/.bundle"},
        certificate_variables=("BUNDLE_SSL_CA_CERT",),
        download_folders=("~/.gem/cache", "~/.bundle/cache"),
        dependency_folders=("**/vendor/bundle",),
    )

    def implicit_project(self, files: ProjectFiles, others: Collection[Project]) -> Project | None:
        project = Project(".", self, ".")
        is_alone = not any(other.ecosystem is self for other in others)
        return project if is_alone and self.has_test_files(files, project) else None

    def marks_project(self, files: ProjectFiles, path: str) -> bool:
        """Many projects in other languages have a Gemfile for their website, or a Rakefile for their chores."""
        return super().marks_project(files, path) and self.has_code(files, Project(parent(path), self, "."))

    def is_project_folder(self, files: ProjectFiles, folder: str) -> bool:
        return files.first(folder, *self.manifests) is not None

    def has_code(self, files: ProjectFiles, project: Project) -> bool:
        return any(path.endswith(".rb") and is_within(path, project.folder) for path in files.with_added)

    def program_name(self, word: str) -> str:
        folder, name = posixpath.split(word)
        return name if name in _BINSTUBS and posixpath.normpath(folder) == "bin" else word

    def script_call(self, call: Call) -> ScriptCall | None:
        if call.program != "rake":
            return None
        name, *_ = _task_names(call)
        others = (word for word in call.arguments if word not in _task_names(call))
        return ScriptCall(self, name, tuple(others))

    def scripts(self, files: ProjectFiles, folder: str) -> Mapping[str, str]:
        return {name: " && ".join(task.commands) for name, (_, task) in _tasks(files, folder).items()}

    def scripts_run_by(self, files: ProjectFiles, call: Call, folder: str) -> list[ScriptBody] | None:
        if call.program == "rake":
            home = files.nearest(folder, *_RAKEFILES) or folder
            options = (word.partition("=")[2] for word in call.operands if re.match(r"TESTOPTS=|SPEC_OPTS=", word))
            chosen = (word.partition("=")[2] for word in call.operands if re.match(r"TEST=|SPEC=", word))
            passed_on = " ".join((*chosen, *options))
            return [_task_body(files, home, name, passed_on) for name in _task_names(call)]
        is_direct = call.program == "ruby" and not call.has("-c", "-Itest", "-Ilib:test", "-Itest:lib")
        if is_direct and any(RUBY.is_test_file(word.replace("*", "a")) for word in call.operands):
            return [ScriptBody("", folder, [f"{_RUBY_TESTS} {shlex.join(call.arguments)}"])]
        return None

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        return any(project.ecosystem is self and is_within(run.folder, project.folder) for project in projects)

    def check_commands(self, files: ProjectFiles, project: Project) -> Iterator[Iterator[ProjectCommand]]:
        yield _task_commands(files, project.folder, "lint", "rubocop", "standard")

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        folder, prefix = project.folder, _bundle_exec(files, project.folder)
        yield from _task_commands(files, folder, "default", "test", "spec")
        tests = _test_files(files, folder)
        source = files.first(folder, *self.manifests)
        if specs := [path for path in tests if path.startswith("spec/") and path.endswith("_spec.rb")]:
            yield ProjectCommand(f"{prefix}rspec", folder, source or join(folder, specs[0]))
        if tests and (rails := files.first(folder, "bin/rails")):
            yield ProjectCommand("bin/rails test", folder, rails)
        elif any(path.startswith("test/") for path in tests):
            loader = 'Dir["test/**/{test_*,*_test}.rb"].sort.each { |file| require "./" + file }'
            command = f"{prefix}ruby -Ilib -Itest -e '{loader}'"
            yield ProjectCommand(command, folder, source or join(folder, tests[0]))

    def has_test_files(self, files: ProjectFiles, project: Project) -> bool:
        return bool(_test_files(files, project.folder))

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        if (folder := files.nearest(root, *_LOCK_FILES)) and (gemfile := files.first(folder, *_LOCK_FILES)):
            env = {name: value for name, value in usage.env.items() if name in _INSTALL_VARIABLES}
            lock = _LOCK_FILES[posixpath.basename(gemfile)]
            if chosen := env.get("BUNDLE_GEMFILE"):
                lock = f"{chosen}.lock"
            source = files.first(folder, lock)
            yield Install((_INSTALL if source else _INSTALL_UNLOCKED,), folder, source or gemfile, env=(*env.items(),))

    def version_manager(self, env: Mapping[str, str], home: Path, folder: Path) -> tuple[list[Path], dict[str, str]]:
        """Debian's Ruby keeps what `gem install` brings outside /usr."""
        return [_DEBIAN_GEMS] if folder == Path("/usr/bin") else [], {}


def cached_install(command: InstallCommand, folder: InstallFolder) -> CachedInstall | None:
    """A Gemfile is code, so only one that reads no other file can be installed ahead."""
    if command.words not in (_INSTALL.words, _INSTALL_UNLOCKED.words):
        return None
    if _READS_OTHER_FILES.search(folder.read("Gemfile")) or any(folder.here_and_below(".bundle/config")):
        return None
    files = (folder.at(name) for name in ("Gemfile", "Gemfile.lock") if folder.has(name))
    return CachedInstall(command.text, command.text, tuple(files))


def _bundle_exec(files: ProjectFiles, folder: str) -> str:
    return "bundle exec " if files.nearest(folder, *_LOCK_FILES) else ""


def _test_files(files: ProjectFiles, folder: str) -> list[str]:
    """From the project's folder."""
    places = (join(folder, "test") + "/", join(folder, "spec") + "/")
    paths = (posixpath.relpath(path, folder) for path in files.with_added if path.startswith(places))
    return [path for path in paths if RUBY.is_test_file(path) and not in_non_project_folder(path.partition("/")[2])]


def _tasks(files: ProjectFiles, folder: str) -> dict[str, tuple[str, RakeTask]]:
    """Each with the file that defines it."""
    places = tuple(f"{join(folder, name)}/" for name in _TASK_FOLDERS)
    others = (path for path in files.trusted.entries if path.endswith(".rake") and path.startswith(places))
    paths = (*others, rakefile) if (rakefile := files.first(folder, *_RAKEFILES)) else ()
    return {name: (path, task) for path in paths for name, task in read_tasks(files.text(path)).items()}


def _task_names(call: Call) -> list[str]:
    return [word for word in call.operands if "=" not in word] or ["default"]


def _task_commands(files: ProjectFiles, folder: str, *names: str) -> Iterator[ProjectCommand]:
    tasks = _tasks(files, folder)
    for name in filter(tasks.__contains__, names):
        path, task = tasks[name]
        command = f"{_bundle_exec(files, folder)}rake {name}".removesuffix(" default")
        yield ProjectCommand(command, folder, f"{path}:{task.line}")


def _task_body(files: ProjectFiles, folder: str, name: str, passed_on: str) -> ScriptBody:
    """A task that a gem or a block of Ruby defines is known by its name alone. Rails and Hoe test by default."""
    tasks = _tasks(files, folder)
    unread = f"ruby {posixpath.basename(files.first(folder, *_RAKEFILES) or _RAKEFILES[0])} {shlex.quote(name)}"
    if name not in tasks:
        return ScriptBody("test" if name == "default" else name, folder, [unread])
    task, namespace = tasks[name][1], name.rpartition(":")[0]
    needed = (f"{namespace}:{other}" if f"{namespace}:{other}" in tasks else other for other in task.prerequisites)
    variables = f" {shlex.quote(f'TESTOPTS={passed_on}')}" if passed_on else ""
    lines = [f"rake {shlex.quote(other)}{variables}" for other in needed]
    lines += [f"{command} {passed_on}" if command in (TEST_TASK, "rspec") else command for command in task.commands]
    return ScriptBody(name, folder, lines + [unread] * task.has_other_code)
