"""The merge of two commits, made from git objects alone."""

from typing import NamedTuple

from jobs.workspace.git import path_text
from jobs.workspace.snapshot import Snapshot


class Merge(NamedTuple):
    result: Snapshot | None  # None where they conflict
    conflicts: tuple[str, ...] = ()


def merge(target: Snapshot, head: Snapshot) -> Merge:
    """The same two commits always give the same commit. Raises GitError."""
    repository = head.repository
    # With no work tree and no index, git finds no `.gitattributes`, and so no merge driver.
    output = repository.git(
        *("merge-tree", "--write-tree", "-z", "--name-only", target.commit, head.commit),
        env={"GIT_INDEX_FILE": str(repository.git_dir / "no-index")},
        accept=(0, 1),
    )
    # A clean merge prints only its tree. After a conflict come the files, if any, an empty field, and messages.
    tree, _, conflict = output.partition(b"\0")
    if conflict:
        names = (b"\0" + conflict).partition(b"\0\0")[0].split(b"\0")
        return Merge(None, tuple(path_text(name) for name in names if name))
    return Merge(Snapshot(repository, repository.commit_tree(tree.decode(), [target.commit, head.commit], "Merge")))
