"""C and C++, built with CMake. A source tree with all its subdirectories is one project."""

import posixpath
import re
from collections.abc import Collection, Iterator
from typing import ClassVar

from jobs.ecosystems.base import Ecosystem, Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, is_within, join, parent
from jobs.ecosystems.install import Install, InstallCommand, ProjectUsage
from jobs.ecosystems.tool import SkipReason, Tool, ToolCall, ToolLookup
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats import cmake
from jobs.formats.shell import Call
from jobs.languages.roles import role_of

_LISTS = "CMakeLists.txt"
_CONFIGURE = "cmake -B"
_OTHER_MODES = ("--install", "--workflow", "-E", "-P", "--version", "--help")
_TEST_OPTION = re.compile(r"(?:\w+_)?(?:UNIT_?)?TEST(?:S|ING)?", re.IGNORECASE)
_SPECIAL_OPTION = re.compile(
    r"fuzz|bench|perf|cuda|gpu|integration|slow|long|disable|skip|(?:^|_)no_|without|install|system|external", re.I
)
_DOWNLOADS = ("fetchcontent_declare", "fetchcontent_populate", "cpmaddpackage", "cpmfindpackage")


class CMakeEcosystem(Ecosystem):
    name = "cmake"
    languages = ("c", "cpp")
    manifests = command_files = (_LISTS,)
    programs = unquoted_programs = standalone_programs = ("cmake", "ctest")
    tools = (Tool("cmake --build", "build", takes_paths=False), Tool(_CONFIGURE, "build", takes_paths=False))
    skipped_commands: ClassVar = {
        SkipReason.PUBLISHES: ("cmake --install", "cpack"),
        SkipReason.NOT_INSTALLED: ("conan", "vcpkg"),
    }
    toolchain = Toolchain(programs=("cmake", "ctest", "ninja"), version_options={"cmake": "--version"})

    def marks_project(self, files: ProjectFiles, path: str) -> bool:
        is_outermost = path == _LISTS or files.nearest(parent(parent(path)), _LISTS) is None
        return posixpath.basename(path) == _LISTS and is_outermost

    def usual_form(self, call: Call) -> Call | None:
        """A call configures unless an option says otherwise. Installing into the tree is one more step of the build."""
        if call.program == "cmake" and call.has("--install") and _is_in_tree(call.value_of("--prefix") or ""):
            return Call("cmake", ("--build",))
        configures = call.program == "cmake" and not call.has("--build", *_OTHER_MODES)
        return Call("cmake", ("-B",)) if configures else None

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        return any(project.ecosystem is self for project in projects)

    def build_commands(self, files: ProjectFiles, project: Project) -> Iterator[ProjectCommand]:
        yield ProjectCommand(_build(files, project.folder), project.folder, join(project.folder, _LISTS))

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        if _uses_ctest(files, project.folder):
            tests = f"ctest --test-dir {_build_folder(files, project.folder)} --output-on-failure --no-tests=error"
            command = f"{_build(files, project.folder)} && {tests}"
            yield ProjectCommand(command, project.folder, join(project.folder, _LISTS))

    def is_tested_by(self, files: ProjectFiles, project: Project, run: ToolCall) -> bool:
        """Beside CTest, a Makefile's `test` is often only a demo. A run of `make` itself is of a generated Makefile."""
        if not _uses_ctest(files, project.folder):
            return super().is_tested_by(files, project, run)
        tested = join(run.folder, run.call.value_of("--test-dir") or ".")
        return run.tool in ("ctest", "make") and is_within(tested, project.folder)

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        """Configuring downloads what FetchContent names. The build folder then remembers not to look again."""
        if not any(command.name in _DOWNLOADS for command in _commands(files, root)):
            return
        for run in usage.runs:
            if run.tool == _CONFIGURE:
                arguments = [word for word in run.call.arguments if "$" not in word]
                if ".." in arguments and not any(word.startswith(("-B", "-S")) for word in arguments):
                    arguments = ["-B", "build", *(word for word in arguments if word != "..")]  # after `cd build`
                configure = InstallCommand.of("cmake", *arguments, "-DFETCHCONTENT_UPDATES_DISCONNECTED=ON")
                yield Install((configure,), run.folder, join(root, _LISTS))


def _is_in_tree(path: str) -> bool:
    return re.fullmatch(r"[\w.][\w./-]*", path) is not None and ".." not in path.split("/")


def _commands(files: ProjectFiles, root: str) -> Iterator[cmake.CMakeCommand]:
    paths = (path for path in files.trusted.entries if path.endswith((_LISTS, ".cmake")) and is_within(path, root))
    return (command for path in paths if role_of(path) != "vendored" for command in cmake.commands(files.text(path)))


def _uses_ctest(files: ProjectFiles, root: str) -> bool:
    return any(
        command.name == "enable_testing" or (command.name, *command.arguments) == ("include", "CTest")
        for command in _commands(files, root)
    )


def _build_folder(files: ProjectFiles, root: str) -> str:
    return "_build" if files.exists(join(root, "build")) else "build"


def _build(files: ProjectFiles, root: str) -> str:
    """With the options that switch the tests on, where they are off unless asked for."""
    declared = cmake.commands(files.text(join(root, _LISTS)))
    options = (command.arguments for command in declared if command.name == "option" and command.arguments)
    off = dict.fromkeys(name for name, *rest in options if "".join(rest[1:]).upper() in ("", "OFF", "FALSE", "NO", "0"))
    wanted = (name for name in off if _TEST_OPTION.fullmatch(name) and not _SPECIAL_OPTION.search(name))
    folder = _build_folder(files, root)
    return f"cmake -B {folder}{''.join(f' -D{name}=ON' for name in wanted)} && cmake --build {folder} -j 4"
