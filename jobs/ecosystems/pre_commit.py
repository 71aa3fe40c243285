"""pre-commit, whose hooks can check a repository in any language."""

from collections.abc import Iterable, Iterator

from jobs.ecosystems.install import Install, InstallCommand
from jobs.ecosystems.python.install import install_tool
from jobs.ecosystems.tool import ToolCall

CONFIG = ".pre-commit-config.yaml"


def install_hooks(runs: Iterable[ToolCall]) -> Iterator[Install]:
    for run in runs:
        if run.tool == "pre-commit":
            launcher = next((f"{name} run " for name in run.call.launchers if name != "python"), "")
            if not run.call.launchers:
                yield install_tool("pre-commit", CONFIG)
            yield Install((InstallCommand.of(f"{launcher}pre-commit install-hooks"),), run.folder, CONFIG)
