"""Lays a commit out as files, for commands to run in."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from jobs.workspace.git import run_git
from jobs.workspace.snapshot import Snapshot


def lay_out(snapshot: Snapshot, folder: Path, also: Sequence[str] = ()) -> None:
    """Make the empty `folder` a clone at the snapshot's commit, which also has the commits in `also`.

    The clone has their history and its tags, for tools that ask git, and nothing else: no remote, no credentials, no
    other branch. Call this before any of the repository's code runs there, and never run git there afterwards.
    """
    source = snapshot.repository
    object_format = "sha256" if len(snapshot.commit) == 64 else "sha1"
    run_git(["init", "--quiet", "--template=", f"--object-format={object_format}", "."], cwd=folder)
    git_dir = folder / ".git"
    if (source.git_dir / "shallow").exists():
        shutil.copyfile(source.git_dir / "shallow", git_dir / "shallow")
    tags = source.git("for-each-ref", f"--merged={snapshot.commit}", "--format=%(objectname) %(refname)", "refs/tags")
    (git_dir / "packed-refs").write_bytes(tags)
    tips = [*(commit.encode() for commit in (snapshot.commit, *also)), *(tag.split()[0] for tag in tags.splitlines())]
    # Packs are written beside the object folder and then renamed, so that has to be the clone's own.
    source.git(
        *("pack-objects", "--quiet", "--revs", "--missing=allow-any", "--window=0", str(git_dir / "objects/pack/pack")),
        stdin=b"\n".join(tips) + b"\n",
        env={
            "GIT_OBJECT_DIRECTORY": str(git_dir / "objects"),
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": f'"{source.git_dir / "objects"}"',
        },
    )
    # Not `checkout`, which exits 0 though it could not write some of the files.
    run_git(["read-tree", "--reset", "-u", snapshot.commit], cwd=folder)
    run_git(["update-ref", "--no-deref", "HEAD", snapshot.commit], cwd=folder)
