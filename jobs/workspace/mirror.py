"""A bare copy of a remote repository, kept between reviews so that a fetch brings only what is new."""

import fcntl
import hashlib
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from jobs.workspace.git import GitError, Repository

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_NETWORK_VARIABLES = (*_PROXY_VARIABLES, *map(str.upper, _PROXY_VARIABLES), "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
_FETCH_CONFIG = {
    "protocol.allow": "never",
    "protocol.http.allow": "always",
    "protocol.https.allow": "always",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "60",
    "fetch.unpackLimit": "1",  # a pack arrives whole or not at all, whenever the fetch is killed
    "core.fsync": "objects,reference",
}
_MAX_PACKS = 50
_IF_UNUSED = fcntl.LOCK_EX | fcntl.LOCK_NB  # raises BlockingIOError while another process has the lock


class Mirror(Repository):
    """Many processes may use one at once. Fetches take turns, and cleaning waits for a moment when nobody uses it."""

    def fetch(self, url: str, refs: Sequence[str], config: Mapping[str, str]) -> list[str]:
        """The commit of each ref, given in full or as a commit id. Tags come too: builds read versions there."""
        # Local names are digests, as the branches `a` and `a/b` cannot both be files.
        local = [f"refs/fetched/{_digest(ref)}" for ref in refs]
        specs = dict.fromkeys(f"+{ref}:{name}" for ref, name in zip(refs, local, strict=True))
        with _locked(self.git_dir / "fetching", fcntl.LOCK_EX):
            for leftover in (*self.git_dir.glob("*.lock"), *self.git_dir.glob("refs/**/*.lock")):  # of a killed fetch
                leftover.unlink(missing_ok=True)
            self.git(
                *("fetch", "--quiet", "--prune", "--no-recurse-submodules", "--no-write-fetch-head"),
                *("--", url, *specs, "+refs/tags/*:refs/tags/*"),
                config={**_FETCH_CONFIG, **config},
                env=network_environment(os.environ),
            )
            return self.git("rev-parse", *local).decode().split()


@contextmanager
def open_mirror(data_dir: Path, scope: str) -> Iterator[Mirror]:
    git_dir = _git_dir(data_dir, scope)
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    git_dir.parent.mkdir(mode=0o700, exist_ok=True)
    with _locked(_use_lock(git_dir), fcntl.LOCK_SH):
        _use_lock(git_dir).touch()
        git_dir.mkdir(exist_ok=True)
        with _locked(git_dir / "fetching", fcntl.LOCK_EX):
            if not (git_dir / "ready").exists():
                for leftover in git_dir.glob("*.lock"):  # of a killed `git init`
                    leftover.unlink()
                Repository.create(git_dir)
                (git_dir / "ready").touch()
        with Mirror(git_dir) as mirror:
            yield mirror


def network_environment(variables: Mapping[str, str]) -> dict[str, str]:
    """The operator's proxy and certificates. Git has its own names for the latter, so the usual ones are passed on."""
    usual = {
        "GIT_SSL_CAINFO": variables.get("SSL_CERT_FILE") or variables.get("CURL_CA_BUNDLE"),
        "GIT_SSL_CAPATH": variables.get("SSL_CERT_DIR"),
    }
    return {name: value for name in _NETWORK_VARIABLES if (value := variables.get(name) or usual.get(name))}


def remove_mirror(data_dir: Path, scope: str) -> None:
    """Deletes the mirror, unless it is in use."""
    if (git_dir := _git_dir(data_dir, scope)).exists():
        with suppress(BlockingIOError), _locked(_use_lock(git_dir), _IF_UNUSED):
            _remove(git_dir)


def clean_mirrors(data_dir: Path, *, max_bytes: int, idle_seconds: float) -> None:
    """Keep the most recently used mirrors that fit, and compact them. Those in use are left as they are."""
    mirrors = sorted(((_last_use(git_dir), git_dir) for git_dir in _root(data_dir).glob("*.git")), reverse=True)
    kept_bytes = 0
    for used, git_dir in mirrors:
        size = _size(git_dir)
        with suppress(BlockingIOError), _locked(_use_lock(git_dir), _IF_UNUSED):
            if kept_bytes + size > max_bytes or time.time() - used > idle_seconds:
                _remove(git_dir)
                continue
            if len(list(git_dir.glob("objects/pack/*"))) > 2 * _MAX_PACKS:
                _compact(git_dir, idle_seconds)
        kept_bytes += size


def _compact(git_dir: Path, idle_seconds: float) -> None:
    for ref in git_dir.glob("refs/fetched/*"):
        if time.time() - ref.stat().st_mtime > idle_seconds:
            ref.unlink()
    for leftover in git_dir.glob("objects/pack/tmp_*"):  # of a killed fetch
        leftover.unlink()
    try:
        Repository(git_dir).git("repack", "-a", "-d", "-q", "--no-write-bitmap-index")
    except GitError:
        _remove(git_dir)  # it is damaged, and the next review fetches it afresh


def _remove(git_dir: Path) -> None:
    """Renamed first, so that a removal that is cut short leaves no half mirror."""
    removed = git_dir.with_suffix(".removed")
    shutil.rmtree(removed, ignore_errors=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(git_dir.rename(removed))


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, how)
        yield


def _root(data_dir: Path) -> Path:
    return data_dir / "mirrors-v1"


def _git_dir(data_dir: Path, scope: str) -> Path:
    return _root(data_dir) / f"{_digest(scope)}.git"


def _use_lock(git_dir: Path) -> Path:
    return git_dir.with_suffix(".used")


def _last_use(git_dir: Path) -> float:
    return _use_lock(git_dir).stat().st_mtime if _use_lock(git_dir).exists() else 0


def _size(git_dir: Path) -> int:
    size = 0
    for file in git_dir.rglob("*"):
        with suppress(FileNotFoundError):  # a fetch may be renaming it
            size += file.stat().st_size
    return size


def _digest(name: str) -> str:
    return hashlib.sha256(name.encode(errors="replace")).hexdigest()[:32]
