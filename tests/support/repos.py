"""Real git repositories, made in a line or two."""

import os
import subprocess
from textwrap import dedent

from jobs.workspace.change import compare
from jobs.workspace.git import Repository
from jobs.workspace.snapshot import Snapshot

GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "author",
    "GIT_AUTHOR_EMAIL": "author@example.invalid",
    "GIT_COMMITTER_NAME": "author",
    "GIT_COMMITTER_EMAIL": "author@example.invalid",
}


class Repo:
    """A work tree on the branch `main`. Files are given as {path: text, bytes, or None to delete}; text is dedented."""

    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True)
        self.git("init", "--quiet", "--template=", "--initial-branch=main")
        self.repository = Repository(path / ".git")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.repository.close()

    def git(self, *arguments):
        done = subprocess.run(["git", *arguments], cwd=self.path, env=GIT_ENV, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
                continue
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, name="feature"):
        self.git("checkout", "--quiet", "-b", name)

    def snapshot(self, files=None):
        """Commit the files, and give the commit as the engine sees it."""
        return Snapshot(self.repository, self.commit(files))

    def change(self, before, after):
        """Commit `before`, then `after` on top of it, and give the change between them."""
        return compare(self.snapshot(before), self.snapshot(after))
