"""A bare repository that only verdictbot writes, and whose configuration is therefore safe to obey."""

import subprocess
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from jobs.workspace.git import GitError, environment, run_git


@dataclass(frozen=True)
class Commit:
    sha: str
    parents: tuple[str, ...]
    subject: str
    body: str


class Repository:
    """Safe to share between threads. Close it, or use it in a `with`."""

    def __init__(self, git_dir: Path) -> None:
        self.git_dir = git_dir
        self._reader: subprocess.Popen[bytes] | None = None
        self._reading = threading.Lock()

    @classmethod
    def create(cls, git_dir: Path, object_format: str = "sha1") -> Self:
        git_dir.mkdir(parents=True, exist_ok=True)
        run_git(["init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", "."], cwd=git_dir)
        return cls(git_dir)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._reading:
            if self._reader:
                self._reader.kill()
                self._reader.communicate()
                self._reader = None

    def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        accept: Sequence[int] = (0,),
    ) -> bytes:
        env = {"GIT_DIR": str(self.git_dir), **(env or {})}
        return run_git(arguments, cwd=self.git_dir, stdin=stdin, config=config, env=env, accept=accept)

    def resolve(self, revision: str) -> str | None:
        """The commit that a ref or id names, if the repository has it."""
        query = ("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        return self.git(*query, accept=(0, 1)).decode().strip() or None

    def merge_base(self, first: str, second: str) -> str | None:
        return self.git("merge-base", first, second, accept=(0, 1)).decode().strip() or None

    def commits(self, base: str, head: str) -> list[Commit]:
        """The commits that `head` has and `base` lacks, oldest first."""
        log = self.git("log", "-z", "--reverse", "--topo-order", "--format=%H%x00%P%x00%s%x00%b", f"{base}..{head}")
        fields = log.decode(errors="replace").split("\0")[:-1]
        return [
            Commit(fields[at], tuple(fields[at + 1].split()), fields[at + 2], fields[at + 3].strip())
            for at in range(0, len(fields), 4)
        ]

    def blob(self, oid: str) -> bytes:
        with self._reading:
            self._reader = self._reader or subprocess.Popen(
                ["git", f"--git-dir={self.git_dir}", "cat-file", "--batch"],
                cwd=self.git_dir,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=environment(),
            )
            requests, answers = self._reader.stdin, self._reader.stdout
            assert requests
            assert answers
            requests.write(f"{oid}\n".encode())
            requests.flush()
            header = answers.readline().split()
            if len(header) != 3:
                raise GitError(f"the repository lacks object {oid}; if it is a partial clone, fetch it in full")
            data = answers.read(int(header[2]) + 1)
            if len(data) <= int(header[2]):
                raise GitError(f"object {oid} is damaged; `git fsck` says more")
            return data[:-1]
