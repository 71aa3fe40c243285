"""Submodules and LFS files from the configured host. Addresses are built here: none is taken from a commit."""

import json
import posixpath
import re
from base64 import b64encode
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import repeat, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin, urlsplit

from pydantic import BaseModel

from config.text import shorten
from jobs.workspace.git import GitError
from jobs.workspace.http_client import RequestFailedError, request_once
from jobs.workspace.mirror import Mirror, open_mirror
from jobs.workspace.origin import MissingContentError, OpenedSubmodule, Pointer, Submodule
from jobs.workspace.snapshot import Snapshot

_LFS_MEDIA_TYPE = "application/vnd.git-lfs+json"
_BATCH_SIZE = 100
_PARALLEL_DOWNLOADS = 8
_MAX_REDIRECTS = 3
_FULL_NAME = re.compile(r"[\w.-]+/[\w.-]+", re.ASCII)
_SCP_STYLE = re.compile(r"(?:[^/@:]+@)?([^/@:]+):(?!//)(.*)")


@dataclass(frozen=True)
class Host:
    url: str
    full_name: str
    token_for: Callable[[str], str | None]  # given `owner/name`; None to read it as anyone may
    data_dir: Path
    scope: str  # of the repository under review: what is fetched for it is kept for it alone

    @contextmanager
    def submodule(self, wanted: Submodule, trusted: Collection[Submodule]) -> Iterator[OpenedSubmodule]:
        name = repository_named(wanted.url, self.url, self.full_name)
        if name is None:
            raise MissingContentError(
                f"`.gitmodules` gives no repository on {self.url} for the submodule `{wanted.path}`, and nothing "
                "is fetched from elsewhere. Move it there, or get it with a `setup` command."
            )
        same = (other for other in trusted if repository_named(other.url, self.url, self.full_name) == name)
        pinned = sorted((other.path != wanted.path, other.commit) for other in same)
        if not pinned:
            raise MissingContentError(
                f"the default branch does not name {name}, where the submodule `{wanted.path}` leads. "
                "A maintainer who trusts that repository can merge this with `/review override`."
            )
        inner = replace(self, full_name=name)
        with open_mirror(self.data_dir, f"{self.scope} {name}") as mirror:
            try:
                snapshot = inner._fetch(mirror, wanted.commit)
            except GitError as error:
                raise MissingContentError(
                    f"commit {wanted.commit[:12]} of the submodule `{wanted.path}` could not be fetched "
                    f"({shorten(str(error), 200)}). Push it to {name}, and install the App there if that is private."
                ) from None
            trusted_snapshot = None
            with suppress(GitError):  # then no submodule inside it is fetched
                trusted_snapshot = inner._fetch(mirror, pinned[0][1])
            yield OpenedSubmodule(snapshot, trusted_snapshot, inner)

    @contextmanager
    def lfs_store(self, wanted: Collection[Pointer]) -> Iterator[Path]:
        with open_mirror(self.data_dir, f"{self.scope} {self.full_name.lower()}") as mirror:
            store = mirror.git_dir / "lfs"
            if missing := [pointer for pointer in set(wanted) if not pointer.matches(pointer.path_in(store))]:
                _download_lfs(self._clone_url, self._authorization(), missing, store)
            yield store

    @property
    def _clone_url(self) -> str:
        return f"{self.url}/{self.full_name}.git"

    def _authorization(self) -> str | None:
        token = self.token_for(self.full_name)
        return f"Basic {b64encode(f'x-access-token:{token}'.encode()).decode()}" if token else None

    def _fetch(self, mirror: Mirror, commit: str) -> Snapshot:
        if not mirror.resolve(commit):
            config = {"http.followRedirects": "false"}
            if authorization := self._authorization():
                config[f"http.{self._clone_url}.extraHeader"] = f"Authorization: {authorization}"
            mirror.fetch(self._clone_url, [commit], config)
        return Snapshot(mirror, commit)


def repository_named(url: str, host_url: str, parent: str) -> str | None:
    """The `owner/name` that a submodule of `parent` means, in lower case. None unless it lies on the host."""
    path = posixpath.normpath(f"{parent}/{url}") if url.startswith(("./", "../")) else _path_on(url, host_url)
    name = path.strip("/").removesuffix(".git").lower()
    return name if _FULL_NAME.fullmatch(name) and not {".", ".."} & set(name.split("/")) else None


def _path_on(url: str, host_url: str) -> str:
    if short := _SCP_STYLE.fullmatch(url):
        url = f"ssh://{short[1]}/{short[2]}"
    try:
        given, host = urlsplit(url), urlsplit(host_url)
        is_same_port = given.scheme in ("ssh", "git") or given.port == host.port
    except ValueError:
        return ""
    is_known = given.scheme in ("http", "https", "ssh", "git")
    return given.path if is_known and given.hostname == host.hostname and is_same_port else ""


class _LfsAction(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _LfsObject(BaseModel):
    oid: str
    actions: dict[str, _LfsAction] | None = None


class _LfsBatch(BaseModel):
    objects: list[_LfsObject]


def _download_lfs(clone_url: str, authorization: str | None, wanted: Sequence[Pointer], store: Path) -> None:
    """By the batch API. The host may send us to its storage for the bytes, and our token never goes there."""
    try:
        for start in range(0, len(wanted), _BATCH_SIZE):
            actions = _request_batch(clone_url, authorization, wanted[start : start + _BATCH_SIZE])
            with ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
                list(pool.map(_save, actions, actions.values(), repeat(clone_url), repeat(store)))
    except RequestFailedError as error:
        raise _lfs_error(str(error)) from None
    except (OSError, ValueError) as error:
        raise _lfs_error(type(error).__name__) from None  # its text may hold a signed address


def _lfs_error(cause: str) -> MissingContentError:
    return MissingContentError(
        f"LFS files could not be fetched ({cause}). Push them with `git lfs push`, check the repository's LFS quota, "
        "and review again. A server named in `.lfsconfig` is never asked."
    )


def _request_batch(clone_url: str, authorization: str | None, wanted: Sequence[Pointer]) -> dict[Pointer, _LfsAction]:
    objects = [{"oid": pointer.oid, "size": pointer.size} for pointer in wanted]
    body = json.dumps({"operation": "download", "transfers": ["basic"], "objects": objects}).encode()
    headers = {"Accept": _LFS_MEDIA_TYPE, "Content-Type": _LFS_MEDIA_TYPE}
    headers |= {"Authorization": authorization} if authorization else {}
    with request_once(f"{clone_url}/info/lfs/objects/batch", headers, body) as response:
        if response.status_code != 200:
            raise _lfs_error(f"the host answered {response.status_code}")
        batch = _LfsBatch.model_validate_json(response.read())
    offered = {item.oid: action for item in batch.objects if (action := (item.actions or {}).get("download"))}
    if absent := [pointer.oid for pointer in wanted if pointer.oid not in offered]:
        raise _lfs_error(f"the host does not have {absent[0][:12]}")
    return {pointer: offered[pointer.oid] for pointer in wanted}


def _save(pointer: Pointer, action: _LfsAction, clone_url: str, store: Path) -> None:
    destination = pointer.path_in(store)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=store) as folder:
        partial = Path(folder, "partial")
        _download_object(action, clone_url, partial, pointer.size)
        if not pointer.matches(partial):
            raise _lfs_error(f"what came for {pointer.oid[:12]} has another digest")
        partial.replace(destination)


def _download_object(action: _LfsAction, clone_url: str, destination: Path, max_bytes: int) -> None:
    url, headers = action.href, action.header or {}
    for _ in range(_MAX_REDIRECTS + 1):
        if urlsplit(url).scheme != "https" and urlsplit(url)[:2] != urlsplit(clone_url)[:2]:
            raise _lfs_error("the host's storage is not reached by HTTPS")
        with request_once(url, headers) as response, destination.open("wb") as file:
            if response.status_code == 200:
                file.writelines(takewhile(lambda _: file.tell() <= max_bytes, response.iter_raw()))
                return
        if not (location := response.headers.get("Location")):
            break
        url, headers = urljoin(url, location), {}
    raise _lfs_error(f"the host's storage answered {response.status_code}")
