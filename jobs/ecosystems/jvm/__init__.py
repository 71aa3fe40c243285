"""Java and Kotlin, built with Maven or Gradle. A build with all its modules is one project."""

import posixpath
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import ClassVar

from jobs.ecosystems.base import Ecosystem, Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, parent
from jobs.ecosystems.install import Install, InstallCommand, ProjectUsage
from jobs.ecosystems.jvm import gradle, maven
from jobs.ecosystems.jvm.build_tool import BuildTool
from jobs.ecosystems.tool import EcosystemSettings, NoOpSetting, SkipReason, ToolCall, ToolLookup
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats.shell import Call

_BUILD_TOOLS = (maven.MAVEN, gradle.GRADLE)  # where a folder has both builds, the first is used
_BY_PROGRAM = {name: tool for tool in _BUILD_TOOLS for name in (tool.program, tool.wrapper)}
_WRAPPERS = tuple(tool.wrapper for tool in _BUILD_TOOLS)
_FETCH = "verdictbot-fetch"


class JvmEcosystem(Ecosystem):
    name = "jvm"
    languages = ("java", "kotlin", "scala")
    manifests = command_files = tuple(name for tool in _BUILD_TOOLS for name in tool.manifests)
    dependency_files = ("libs.versions.toml", "gradle.properties", "gradle.lockfile")
    dependency_readers: ClassVar = {
        r"pom\.xml": maven.dependencies,
        r"build\.gradle(?:\.kts)?|libs\.versions\.toml": gradle.dependencies,
    }
    programs = standalone_programs = tuple(_BY_PROGRAM)
    unquoted_programs = tuple(tool.program for tool in _BUILD_TOOLS)
    tools = tuple(known for tool in _BUILD_TOOLS for known in tool.tools if known.kind != "test")
    skipped_commands: ClassVar = {
        reason: tuple(f"{tool.program} {tool.goals[reason][0]}" for tool in _BUILD_TOOLS if reason in tool.goals)
        for reason in SkipReason
    }
    settings = EcosystemSettings(
        no_op_settings=(
            NoOpSetting(
                ".mvn/maven.config",
                r"-D ?(?:skipTests|maven\.test\.(?:skip|failure\.ignore))(?!=false)|--fail-never|(?<!\S)-fn\b",
                "`.mvn/maven.config` makes Maven succeed whatever the tests would find.",
            ),
        )
    )
    toolchain = Toolchain(
        programs=("java", "javac", "kotlinc", "mvn", "gradle"),
        version_options={"java": "-version"},
        root_variables=("JAVA_HOME",),
        etc_paths=("java", "java-*", "pki/java", "maven/m2.conf", "maven/logging"),
        credential_files=("conf/settings.xml",),
        blank_files={"settings.xml": "<settings/>\n"},
        shims={_FETCH: Path(__file__).with_name("fetch.sh").read_text()},
        variables={"GRADLE_OPTS": "-Dorg.gradle.daemon=false"},  # no process outlives its command
        build_suffixes=(".class", ".jar"),
        proxy_variables={
            "JAVA_TOOL_OPTIONS": "-Dhttp.proxyHost={host} -Dhttp.proxyPort={port} -Dhttps.proxyHost={host} "
            "-Dhttps.proxyPort={port} -Daether.connector.http.useSystemProperties=true"
        },
    )

    def marks_project(self, files: ProjectFiles, path: str) -> bool:
        return posixpath.basename(path) in self.manifests and _build_at(files, parent(path)) is not None

    def dependency_aliases(self, name: str) -> set[str]:
        group, _, artifact = name.partition(":")
        return {artifact, artifact.partition("-")[0], group.rpartition("-")[2]}

    def program_name(self, word: str) -> str:
        name = posixpath.basename(word)
        return name if name in _BY_PROGRAM else word

    def launcher_length(self, words: list[str]) -> int:
        return int(words[0] in ("sh", "bash") and posixpath.basename("".join(words[1:2])) in _WRAPPERS)

    def usual_form(self, call: Call) -> Call | None:
        tool = _BY_PROGRAM.get(call.program)
        return tool.usual_form(call) if tool else None

    def can_run(self, files: ProjectFiles, run: ToolCall, projects: Collection[Project]) -> bool:
        tool = _BY_PROGRAM[run.call.program]
        is_startable = run.call.program == tool.program or files.nearest(run.folder, tool.wrapper) is not None
        return is_startable and files.first(tool.folder_of(run.call, run.folder), *tool.manifests) is not None

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        if tool := _build_at(files, project.folder):
            command = " ".join((tool.start(files, project.folder), *tool.test_arguments(files, project.folder)))
            yield ProjectCommand(command, project.folder, files.first(project.folder, *tool.manifests) or "")

    def is_tested_by(self, files: ProjectFiles, project: Project, run: ToolCall) -> bool:
        tool = _BY_PROGRAM.get(run.call.program)
        return bool(tool and tool.runs_every_test(run.call) and tool.folder_of(run.call, run.folder) == project.folder)

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        """Each command once more, since its goals and profiles decide what is downloaded."""
        for run in usage.runs:
            if tool := _BY_PROGRAM.get(run.call.program):
                start = tool.start(files, run.folder) if run.call.program == tool.wrapper else tool.program
                can_repeat = run.known and not any("$" in word for word in run.call.arguments)
                arguments = tool.fetch_arguments(run.call) if can_repeat else tool.test_arguments(files, run.folder)
                source = files.first(tool.folder_of(run.call, run.folder), *tool.manifests) or run.folder
                yield Install((InstallCommand.of(_FETCH, start, *arguments),), run.folder, source)


def _build_at(files: ProjectFiles, folder: str) -> BuildTool | None:
    """A module of one tool's build is no project for the other either."""
    tool = next((tool for tool in _BUILD_TOOLS if files.first(folder, *tool.manifests)), None)
    return tool if tool and tool.is_root(files, folder) else None
