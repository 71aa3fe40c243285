"""Rust crates and Cargo workspaces."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from jobs.ecosystems.base import Ecosystem, Project, ProjectCommand, members_of
from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.install import Install, InstallCommand, ProjectUsage
from jobs.ecosystems.tool import EcosystemSettings, SkipReason, Tool, ToolCall, ToolLookup, ToolSettings
from jobs.ecosystems.toolchain import Toolchain
from jobs.formats.data import parse_data, table

_MANIFEST = "Cargo.toml"
_SECTIONS = ("dependencies", "dev-dependencies", "build-dependencies")


def _dependencies(text: str, sections: Sequence[str] = _SECTIONS) -> Iterator[str]:
    manifest = parse_data(text, "toml")
    for holder in (manifest, table(manifest, "workspace"), *table(manifest, "target").values()):
        for name, details in (entry for section in sections for entry in table(holder, section).items()):
            if not table(details).keys() & {"path", "workspace"}:
                yield str(table(details).get("package", name))


class CargoEcosystem(Ecosystem):
    name = "cargo"
    languages = ("rust",)
    manifests = command_files = (_MANIFEST,)
    programs = unquoted_programs = package_managers = ("cargo",)
    standalone_programs = ("rustup",)
    manifests_class = "jobs.ecosystems.cargo_manifests:CargoManifests"
    dependency_readers: ClassVar = {r"Cargo\.toml": _dependencies}
    tools = (
        Tool("cargo clippy"),
        Tool("cargo check"),
        Tool("cargo fmt"),
        Tool("cargo build", "build", idle_options=("--release",), switches=("--lib", "--workspace")),
    )
    settings = EcosystemSettings((ToolSettings("cargo", files=r"Cargo\.toml", section="lints"),))
    formatters = ("cargo fmt",)
    check_forms: ClassVar = {"cargo fmt": "--check"}
    skipped_commands: ClassVar = {
        SkipReason.REWRITES: ("cargo fix", "cargo insta"),
        SkipReason.NEVER_ENDS: ("cargo watch",),
        SkipReason.PUBLISHES: ("cargo publish",),
        SkipReason.DOWNLOADS: ("cargo install", "cargo audit", "cargo deny", "rustup"),
        SkipReason.NOT_INSTALLED: ("cargo nextest", "cargo llvm-cov", "cargo tarpaulin", "cargo hack"),
    }
    toolchain = Toolchain(
        version_options={"cargo": "--version"},
        credential_files=("credentials", "credentials.toml"),
        path=("~/.cargo/bin",),
        variables={"CARGO_TERM_COLOR": "never"},
        image_variables={"CARGO_HOME": "~/.cargo"},
        certificate_variables=("CARGO_HTTP_CAINFO",),
        dependency_folders=("**/target/debug",),
    )

    def member_patterns(self, files: ProjectFiles, root: str) -> list[str]:
        return members_of(table(files.data(root, _MANIFEST), "workspace"))

    def declared_name(self, files: ProjectFiles, folder: str) -> object:
        return table(files.data(folder, _MANIFEST), "package").get("name")

    def opt_in_dependencies(self, path: str, text: str) -> Iterable[str]:
        return set(_dependencies(text)) - set(_dependencies(text, ("dependencies", "build-dependencies")))

    def has_code(self, files: ProjectFiles, project: Project) -> bool:
        return "package" in files.data(project.folder, _MANIFEST)

    def test_commands(self, files: ProjectFiles, project: Project, tool_of: ToolLookup) -> Iterator[ProjectCommand]:
        yield ProjectCommand("cargo test", project.folder, join(project.folder, _MANIFEST))

    def is_tested_by(self, files: ProjectFiles, project: Project, run: ToolCall) -> bool:
        is_partial = run.tool == "cargo test" and run.call.has("-p", "--package", "--doc")
        return not is_partial and super().is_tested_by(files, project, run)

    def is_tested_from_root(self, files: ProjectFiles, member: Project, run: ToolCall) -> bool:
        root = files.data(run.folder, _MANIFEST)
        has_default = "package" in root or "default-members" in table(root, "workspace")
        return run.tool == "cargo test" and (run.call.has("--workspace", "--all") or not has_default)

    def install(self, files: ProjectFiles, root: str, usage: ProjectUsage) -> Iterator[Install]:
        manifest = join(root, _MANIFEST)
        may_fetch = any(sign in files.text(manifest) for sign in ("dependencies", "[workspace]"))
        if manifest in files and (may_fetch or manifest in files.changed):
            yield Install((InstallCommand.of("cargo fetch"),), root, files.first(root, "Cargo.lock") or manifest)

    def version_manager(self, env: Mapping[str, str], home: Path, folder: Path) -> tuple[list[Path], dict[str, str]]:
        if not os.access(folder / "rustup", os.X_OK):
            return [], {}
        rustup = Path(env.get("RUSTUP_HOME") or home / ".rustup")
        paths = [folder, rustup / "toolchains", rustup / "settings.toml", rustup / "update-hashes"]
        return paths, {"RUSTUP_HOME": str(rustup)}
