"""just, whose recipes can check a repository in any language."""

from collections.abc import Collection, Iterator

from jobs.ecosystems.install import Install
from jobs.ecosystems.python.install import install_tool


def install(programs: Collection[str], source: str) -> Iterator[Install]:
    if "just" in programs:
        yield install_tool("just", source, package="rust-just")
