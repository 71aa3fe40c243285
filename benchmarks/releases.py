"""Published releases as commits, so that the step from one to the next can be reviewed."""

import shutil
import subprocess
import sys
import tarfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jobs.workspace.change import Change, compare
from jobs.workspace.git import Repository
from jobs.workspace.snapshot import Snapshot


@dataclass(frozen=True)
class Release:
    client: str  # `pip` or `npm`
    name: str
    old: str
    new: str
    folder: str = "."  # where the package keeps its source

    def __str__(self) -> str:
        return f"{self.name} {self.old} to {self.new}"


def download(release: Release, version: str, cache: Path) -> Path:
    """The folder with that version's source. None of the package's code is run."""
    home = cache / f"{release.name.replace('/', '+')}-{version}"
    if not (home / "files").exists():
        home.mkdir(parents=True, exist_ok=True)
        if release.client == "pip":
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
            subprocess.run([*pip, f"{release.name}=={version}"], cwd=home, check=True, capture_output=True)
            with zipfile.ZipFile(next(home.glob("*.whl"))) as wheel:
                wheel.extractall(home / "files")
        else:
            subprocess.run(["npm", "pack", f"{release.name}@{version}"], cwd=home, check=True, capture_output=True)
            with tarfile.open(next(home.glob("*.tgz"))) as archive:
                archive.extractall(home, filter="data")
            shutil.move(home / "package", home / "files")
    return home / "files" / release.folder


@contextmanager
def change_between(old: Path, new: Path, git_dir: Path) -> Iterator[Change]:
    with Repository.create(git_dir) as repository:
        yield compare(_commit(repository, old), _commit(repository, new))


def _commit(repository: Repository, folder: Path) -> Snapshot:
    who = {"user.name": "benchmark", "user.email": "benchmark@example.invalid"}
    repository.git("read-tree", "--empty")
    repository.git("add", "--all", "--force", env={"GIT_WORK_TREE": str(folder)})
    tree = repository.git("write-tree").decode().strip()
    return Snapshot(repository, repository.git("commit-tree", "-m", folder.name, tree, config=who).decode().strip())
