"""Submodules and LFS files from the configured host. Addresses are built here: none is taken from a commit."""

from base64 import b64encode
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from config.text import shorten
from jobs.workspace.git import GitError
from jobs.workspace.lfs import Pointer
from jobs.workspace.lfs_download import download
from jobs.workspace.mirror import Mirror, open_mirror
from jobs.workspace.origin import MissingContentError, OpenedSubmodule
from jobs.workspace.snapshot import Snapshot
from jobs.workspace.submodules import Submodule, repository_named


@dataclass(frozen=True)
class Host:
    url: str
    full_name: str
    token_for: Callable[[str], str | None]  # given `owner/name`; None to read it as anyone may
    data_dir: Path
    scope: str  # of the repository under review: what is fetched for it is kept for it alone

    @contextmanager
    def submodule(self, wanted: Submodule, trusted: Collection[Submodule]) -> Iterator[OpenedSubmodule]:
        name = self._named(wanted)
        if name is None:
            raise MissingContentError(
                f"`.gitmodules` gives no repository on {self.url} for the submodule `{wanted.path}`, and nothing "
                "is fetched from elsewhere. Move it there, or get it with a `setup` command."
            )
        pinned = sorted((each.path != wanted.path, each.commit) for each in trusted if self._named(each) == name)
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
            vouching = None
            with suppress(GitError):  # then no submodule inside it is fetched
                vouching = inner._fetch(mirror, pinned[0][1])
            yield OpenedSubmodule(snapshot, vouching, inner)

    @contextmanager
    def lfs_store(self, wanted: Collection[Pointer]) -> Iterator[Path]:
        with open_mirror(self.data_dir, f"{self.scope} {self.full_name.lower()}") as mirror:
            store = mirror.repository.git_dir / "lfs"
            if lacking := [each for each in set(wanted) if not each.matches(each.place_in(store))]:
                download(self._clone_url, self._authorization(), lacking, store)
            yield store

    @property
    def _clone_url(self) -> str:
        return f"{self.url}/{self.full_name}.git"

    def _named(self, submodule: Submodule) -> str | None:
        return repository_named(submodule.url, self.url, self.full_name)

    def _authorization(self) -> str | None:
        token = self.token_for(self.full_name)
        return f"Basic {b64encode(f'x-access-token:{token}'.encode()).decode()}" if token else None

    def _fetch(self, mirror: Mirror, commit: str) -> Snapshot:
        if not mirror.repository.resolve(commit):
            config = {"http.followRedirects": "false"}
            if authorization := self._authorization():
                config[f"http.{self._clone_url}.extraHeader"] = f"Authorization: {authorization}"
            mirror.fetch(self._clone_url, [commit], config)
        return Snapshot(mirror.repository, commit)
