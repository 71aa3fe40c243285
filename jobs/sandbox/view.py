"""The file system that bubblewrap builds for a run, as its arguments."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jobs.ecosystems.registry import all_toolchains
from jobs.sandbox.base import SessionFolders, SessionPaths, write_public
from jobs.sandbox.toolchains import SYSTEM_FOLDERS

INSIDE = SessionPaths(Path("/sandbox"))
USER = HOSTNAME = "sandbox"

_ETC = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime timezone locale.alias os-release debian_version
    protocols services mime.types magic fonts terminfo ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates
    pki/ca-trust pki/tls/certs pki/tls/cert.pem pki/tls/openssl.cnf crypto-policies perl php
""".split()  # noqa: SIM905
_CREDENTIALS = (".env", ".netrc")


class FileSystemView:
    """Read-only: the system's folders, parts of /etc and `shown`. Writable: the session's folders, and no other."""

    def __init__(self, shown: Sequence[Path], links: Mapping[Path, Path], secrets: Sequence[Path]) -> None:
        system = [folder for folder in SYSTEM_FOLDERS if folder.exists()]
        etc_names = (*_ETC, *all_toolchains().etc_paths)
        etc = [path for name in etc_names for path in _matches(Path("/etc"), name)]
        self._links = {**links, **{folder: folder.readlink() for folder in system if folder.is_symlink()}}
        wanted = [*system, *etc, *_matches(Path("/sys/devices/system"), "cpu"), *shown]
        self._bound = _outermost([path for path in wanted if path not in self._links])
        self._links = {link: to for link, to in self._links.items() if not set(link.parents) & set(self._bound)}
        installations = [Path("/usr"), *shown, *(version for path in shown for version in _versions_in(path))]
        self._secrets = [*secrets, *(path for root in installations for path in _credentials_in(root))]

    def arguments(self, folders: SessionFolders) -> list[str]:
        mounts: list[Sequence[str | Path]] = [
            ("--proc", "/proc"),
            ("--dev", "/dev"),
            *(("--bind", *pair) for pair in writable_folders(folders)),
            ("--ro-bind", folders.scripts, INSIDE.scripts),
            *(("--ro-bind", path, Path("/etc", path.name)) for path in write_etc(folders)),
            *(("--ro-bind", path, path) for path in self._bound),
            *(("--symlink", target, link) for link, target in self._links.items()),
        ]
        # bubblewrap would make these for root alone.
        parents = sorted({parent for *_, target in mounts for parent in Path(target).parents[:-1]})
        early = [("--perms", "0755", "--dir", parent) for parent in parents if parent.parts[1] != "tmp"]
        in_tmp = [("--perms", "0755", "--dir", parent) for parent in parents if parent.parts[1] == "tmp"]
        steps = [
            *early,
            ("--bind", folders.tmp, "/tmp"),
            *in_tmp,
            *mounts,
            *self._masks(folders),
            ("--remount-ro", "/dev"),
            ("--remount-ro", "/"),
        ]
        return [str(word) for step in steps for word in step]

    def _masks(self, folders: SessionFolders) -> Iterator[Sequence[str | Path]]:
        """Cover each secret that a bound folder would show, under whichever name it would show it."""
        secrets = [path.resolve() for path in (*self._secrets, folders.root.parent) if os.access(path, os.F_OK)]
        exposed = [
            bound / secret.relative_to(real)
            for bound, real in ((path, path.resolve()) for path in self._bound)
            for secret in secrets
            if secret.is_relative_to(real)
        ]
        blanks = all_toolchains().blank_files
        for path in _outermost(exposed):
            blank = folders.run / "blanks" / path.name
            if path.is_dir():
                blank = folders.run / "empty"
                blank.mkdir(exist_ok=True)
            else:
                write_public(blank, blanks.get(path.name, ""))
            yield "--ro-bind", blank, path


def _matches(folder: Path, name: str) -> list[Path]:
    found = folder.glob(name) if "*" in name else [folder / name]
    return [path for path in found if os.access(path, os.F_OK)]


def _versions_in(folder: Path) -> list[Path]:
    return _matches(folder, "*") if folder.name == "versions" else []


def _credentials_in(root: Path) -> list[Path]:
    names = (*_CREDENTIALS, *all_toolchains().credential_files)
    return [root / name for name in names if os.path.isfile(f"{root}/{name}")]  # noqa: PTH113


def _outermost(paths: Sequence[Path]) -> list[Path]:
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not kept or not path.is_relative_to(kept[-1]):
            kept.append(path)
    return kept


def writable_folders(folders: SessionFolders) -> Iterator[tuple[Path, Path]]:
    """Besides /tmp: each as the worker sees it, and as a command does."""
    shared_memory, var_tmp = folders.run / "shm", folders.run / "var-tmp"
    folders.make(shared_memory, var_tmp)
    yield shared_memory, Path("/dev/shm")
    yield var_tmp, Path("/var/tmp")
    for folder in (folders.tree, folders.home, folders.exchange, folders.status):
        yield folder, INSIDE.root / folder.relative_to(folders.root)


def write_etc(folders: SessionFolders) -> list[Path]:
    uid, gid = (folders.owner, folders.owner) if folders.owner else (os.getuid(), os.getgid())
    files = {
        "passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:x:{uid}:{gid}::{INSIDE.home}:/bin/sh\n",
        "group": f"root:x:0:\n{USER}:x:{gid}:\n",
        "hosts": f"127.0.0.1 localhost\n127.0.1.1 {HOSTNAME}\n::1 localhost\n",
        "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    }
    for name, text in files.items():
        write_public(folders.run / "etc" / name, text)
    return [folders.run / "etc" / name for name in files]
