import pytest

from config.errors import UsageError
from jobs.workspace.change import compare
from jobs.workspace.local import open_local
from jobs.workspace.snapshot import Snapshot


def changed(folder, **revisions):
    with open_local(folder, **revisions) as local:
        base, head = (Snapshot(local.repository, commit) for commit in (local.base, local.head))
        return {file.path: file.status for file in compare(base, head).files}


def test_the_working_tree_is_taken_as_it_is(repo):
    repo.commit({".gitignore": "*.log\n", "kept": "1", "edited": "1", "removed": "2", "grown": "3"})
    repo.branch()
    repo.commit({"committed": "4"})
    repo.write({"staged": "5"})
    repo.git("add", "staged")
    repo.write(
        {"edited": "11", "removed": None, "untracked/new": "6", "noise.log": "7", "grown": None, "grown/into": "8"}
    )
    assert changed(repo.path / "untracked") == {
        "committed": "added",
        "edited": "modified",
        "grown": "deleted",
        "grown/into": "added",
        "removed": "deleted",
        "staged": "added",
        "untracked/new": "added",
    }
    assert changed(repo.path, head="HEAD") == {"committed": "added"}


def test_a_clean_tree_is_its_own_commit(repo):
    head = repo.commit({"a": "1"})
    with open_local(repo.path) as local:
        assert (local.head, local.branch) == (head, "main")


def test_nothing_is_written_to_the_repository(repo):
    repo.commit({"a": "1"})
    repo.write({"a": "22", "b": "3"})
    before = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}
    assert changed(repo.path) == {"a": "modified", "b": "added"}
    assert {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()} == before


def test_the_repositorys_own_configuration_runs_nothing(repo, tmp_path):
    repo.commit({"a.txt": "1", ".gitattributes": "* filter=own diff=own\n"})
    for key in ("core.fsmonitor", "filter.own.clean", "diff.own.textconv", "diff.external", "core.pager"):
        repo.git("config", key, f"touch {tmp_path}/ran; cat")
    repo.write({"a.txt": "22"})
    assert changed(repo.path) == {"a.txt": "modified"}
    assert not (tmp_path / "ran").exists()


def test_a_linked_worktree_and_a_bare_repository_work(repo, tmp_path):
    repo.commit({"a": "1"})
    repo.git("worktree", "add", "-b", "side", str(tmp_path / "side"))
    (tmp_path / "side" / "b").write_text("2")
    repo.git("clone", "--bare", ".", str(tmp_path / "bare"))
    assert changed(tmp_path / "side") == {"b": "added"}
    assert changed(tmp_path / "bare") == {}


def test_the_default_branch_is_the_one_that_origin_names(repo):
    main = repo.commit({"a": "1"})
    repo.branch("next")
    following = repo.commit({"a": "2"})
    with open_local(repo.path) as local:
        assert local.base == main
    repo.git("update-ref", "refs/remotes/origin/next", following)
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/next")
    with open_local(repo.path) as local:
        assert local.base == following


def test_what_cannot_be_opened_says_why(repo, tmp_path):
    with pytest.raises(UsageError, match="There is no folder"):
        changed(tmp_path / "absent")
    with pytest.raises(UsageError, match="not in a git repository"):
        changed(tmp_path)
    with pytest.raises(UsageError, match="has no commit yet"):
        changed(repo.path)
    repo.commit()
    with pytest.raises(UsageError, match="--base: '--help' is no branch"):
        changed(repo.path, base="--help")
    repo.git("branch", "--move", "one")
    repo.branch("two")
    with pytest.raises(UsageError, match="Name it with --base"):
        changed(repo.path)
