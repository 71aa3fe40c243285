"""Go modules."""

import posixpath
import re
from collections.abc import Iterator
from typing import ClassVar

from jobs.ecosystems.base import Ecosystem, Project, ProjectCommand
from jobs.ecosystems.files import ProjectFiles, is_within, join
from jobs.ecosystems.install import CachedInstall, Install, InstallCommand, InstallFolder, ProjectUsage
from jobs.ecosystems.tool import EcosystemSettings, SkipReason, Tool, ToolCall, ToolLookup, ToolSettings
from jobs.ecosystems.toolchain import Toolchain

_DOWNLOAD = InstallCommand.of("go mod download")
_MODULE_FILES = ("go.mod", "go.sum", "go.work", "go.work.sum")
_EXTRA_TOOLS = ("golangci-lint", "staticcheck", "gotestsum", "govulncheck", "gofumpt", "goimports", "richgo")
_REQUIREMENT = re.compile(r'(?:require\s+)?"?([^\s"]+)"?\s+v\d\S*\s*(//.*)?')
# Go ships its standard library as source, and would compile it in every review. With what they import, these packages
# are most of what projects use. All of `std` would cost much more to make and to copy.
_COMMON = ("testing", "net/http/httptest", "encoding/json", "database/sql", "os/exec", "text/template")
_IMPORTS = "; ".join(f'_ "{name}"' for name in _COMMON)
# `go test` and not `go build`, which would leave out what vet notes of each package.
_COMPILE = f"mkdir _warm && echo 'package warm; import ({_IMPORTS})' >_warm/a_test.go && go test ./_warm && rm -r _warm"


def _dependencies(text: str) -> Iterator[str]:
    block = ""
    for line in map(str.strip, text.split("\n")):
        if line.endswith("(") or line == ")":
            block = line.rstrip("( )")
        elif block == "require" or line.startswith("require"):
            match = _REQUIREMENT.fullmatch(line)
            if match and "indirect" not in (match[2] or ""):
                yield re.sub(r"[/.]v\d+$", "", match[1])  # a new major version is no new dependency


class GoEcosystem(Ecosystem):
    name = "go"
    languages = programs = unquoted_programs = package_managers = ("go",)
    manifests = command_files = ("go.mod",)
    dependency_readers: ClassVar = {r"go\.mod": _dependencies}
    cache_function = "jobs.ecosystems.go:cached_install"
    tools = (Tool("go vet"), Tool("go build", "build"))
    script_names: ClassVar = {"check": ("vet",)}
    settings = EcosystemSettings((ToolSettings("golangci", files=r"\.golangci\.(?:ya?ml|toml)"),))
    skipped_commands: ClassVar = {
        SkipReason.REWRITES: ("go fmt", "go generate", "go mod tidy", "gofmt -w"),
        SkipReason.DOWNLOADS: ("go install", "go get"),
        SkipReason.NOT_INSTALLED: _EXTRA_TOOLS,
    }
    toolchain = Toolchain(
        programs=("go", "gofmt", "golangci-lint"),
        version_options={"go": "version"},
        root_variables=("GOROOT",),
        path=("~/go/bin",),
        image_variables={"GOPATH": "~/go"},
        index_variables=("GOPROXY",),
        mirror_variables=("GOSUMDB", "GONOSUMDB"),
    )

    def declared_name(self, files: ProjectFiles, folder: str) -> object:
        module = re.search(r"^module (\S+)", files.text(join(folder, "go.mod")), re.M)
        return module and module[1]

    def has_code(self, files: ProjectFiles, project: Project) -> bool:
        return any(path.endswith(".go") and is_within(path, project.folder) for path in files.with_added)

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        yield ProjectCommand("go test ./...", project.folder, join(project.folder, "go.mod"))

    def is_tested_by(self, files: ProjectFiles, project: Project, run: ToolCall) -> bool:
        if run.tool == "go test":
            return run.folder == project.folder and "./..." in run.call.arguments
        return super().is_tested_by(files, project, run)

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        """Even with no dependencies, since this step also fills the build cache."""
        if manifest := files.first(root, "go.mod"):
            yield Install((_DOWNLOAD,), root, files.first(root, "go.sum") or manifest)


def cached_install(command: InstallCommand, folder: InstallFolder) -> CachedInstall | None:
    """None for another ecosystem's command. May raise UncacheableError, or ValueError for a broken file."""
    if command.words != _DOWNLOAD.words or not folder.has("go.mod"):
        return None
    # From anywhere in the commit, since `replace` and `use` lead to other modules.
    files = tuple(path for path in folder.snapshot.entries if posixpath.basename(path) in _MODULE_FILES)
    return CachedInstall(f"{command.text} && {_COMPILE}", command.text, files)
