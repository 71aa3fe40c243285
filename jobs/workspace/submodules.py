"""The submodules of a commit, and which repository on a host each URL means."""

import posixpath
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from jobs.workspace.snapshot import Snapshot

_FULL_NAME = re.compile(r"[\w.-]+/[\w.-]+", re.ASCII)
_SCP_STYLE = re.compile(r"(?:[^/@:]+@)?([^/@:]+):(?!//)(.*)")


@dataclass(frozen=True)
class Submodule:
    path: str
    commit: str
    name: str
    url: str


def find_submodules(snapshot: Snapshot) -> list[Submodule]:
    """Name and URL are empty for one that `.gitmodules` does not list."""
    links = {path: entry.oid for path, entry in snapshot.entries.items() if entry.kind == "submodule"}
    sections = _sections(snapshot) if links else {}
    listed = {keys.get("path", "").rstrip("/"): (name, keys.get("url", "")) for name, keys in sections.items()}
    return [Submodule(path, commit, *listed.get(path, ("", ""))) for path, commit in links.items()]


def _sections(snapshot: Snapshot) -> dict[str, dict[str, str]]:
    text = (snapshot.text(".gitmodules") or "").encode()
    query = ("config", "--file", "-", "--no-includes", "--null", "--list")
    sections: dict[str, dict[str, str]] = {}
    for entry in snapshot.repository.git(*query, stdin=text, accept=(0, 128)).decode(errors="replace").split("\0"):
        key, _, value = entry.partition("\n")
        if key.startswith("submodule."):
            name, _, setting = key.removeprefix("submodule.").rpartition(".")
            sections.setdefault(name, {})[setting] = value
    return sections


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
