"""Downloads LFS files by the batch API."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException, HTTPResponse
from itertools import repeat
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin, urlsplit

from pydantic import BaseModel

from jobs.workspace.http_client import request_once
from jobs.workspace.lfs import Pointer
from jobs.workspace.origin import MissingContentError

_MEDIA_TYPE = "application/vnd.git-lfs+json"
_BATCH = 100
_AT_ONCE = 8
_MOST_REDIRECTS = 3
_CHUNK_BYTES = 1024 * 1024


class _Action(BaseModel):
    href: str
    header: dict[str, str] | None = None


class _Object(BaseModel):
    oid: str
    actions: dict[str, _Action] | None = None


class _Answer(BaseModel):
    objects: list[_Object]


def download(clone_url: str, authorization: str | None, wanted: Sequence[Pointer], store: Path) -> None:
    """The host may send us to its storage for the bytes. Our token never goes there."""
    try:
        for start in range(0, len(wanted), _BATCH):
            actions = _ask(clone_url, authorization, wanted[start : start + _BATCH])
            with ThreadPoolExecutor(_AT_ONCE) as pool:
                list(pool.map(_save, actions, actions.values(), repeat(clone_url), repeat(store)))
    except (OSError, HTTPException, ValueError) as error:
        raise _unavailable(type(error).__name__) from None  # its text may hold a signed address


def _unavailable(cause: str) -> MissingContentError:
    return MissingContentError(
        f"LFS files could not be fetched ({cause}). Push them with `git lfs push`, check the repository's LFS quota, "
        "and review again. A server named in `.lfsconfig` is never asked."
    )


def _ask(clone_url: str, authorization: str | None, wanted: Sequence[Pointer]) -> dict[Pointer, _Action]:
    objects = [{"oid": each.oid, "size": each.size} for each in wanted]
    body = json.dumps({"operation": "download", "transfers": ["basic"], "objects": objects}).encode()
    headers = {"Accept": _MEDIA_TYPE, "Content-Type": _MEDIA_TYPE}
    headers |= {"Authorization": authorization} if authorization else {}
    with request_once(f"{clone_url}/info/lfs/objects/batch", headers, body) as response:
        if response.status != 200:
            raise _unavailable(f"the host answered {response.status}")
        answer = _Answer.model_validate_json(response.read())
    offered = {each.oid: action for each in answer.objects if (action := (each.actions or {}).get("download"))}
    if absent := [each.oid for each in wanted if each.oid not in offered]:
        raise _unavailable(f"the host does not have {absent[0][:12]}")
    return {each: offered[each.oid] for each in wanted}


def _save(pointer: Pointer, action: _Action, clone_url: str, store: Path) -> None:
    place = pointer.place_in(store)
    place.parent.mkdir(parents=True, exist_ok=True)
    with _open(action, clone_url) as response, TemporaryDirectory(dir=store) as folder:
        with (partial := Path(folder, "partial")).open("wb") as file:
            while file.tell() <= pointer.size and (chunk := response.read(_CHUNK_BYTES)):
                file.write(chunk)
        if not pointer.matches(partial):
            raise _unavailable(f"what came for {pointer.oid[:12]} has another digest")
        partial.replace(place)


def _open(action: _Action, clone_url: str) -> HTTPResponse:
    url, headers = action.href, action.header or {}
    for _ in range(_MOST_REDIRECTS + 1):
        if urlsplit(url).scheme != "https" and urlsplit(url)[:2] != urlsplit(clone_url)[:2]:
            raise _unavailable("the host's storage is not reached by HTTPS")
        response = request_once(url, headers)
        if response.status == 200:
            return response
        response.close()
        if not (location := response.headers["Location"]):
            break
        url, headers = urljoin(url, location), {}
    raise _unavailable(f"the host's storage answered {response.status}")
