"""Answers cached on disk, so that the same question is paid for once."""

import hashlib
import json
import os
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

_PRUNED_SHARE = 0.8
_BLOCK_BYTES = 4096


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


class CachedToolCall(BaseModel):
    """A tool call made on the way to an answer, with a digest of its result."""

    tool: str
    arguments: JsonValue
    digest: str


class CachedAnswer(BaseModel):
    version: Literal[1] = 1
    answer: str
    lookups: tuple[CachedToolCall, ...]


class AnswerCache:
    """One file per answer. Past the limit, the least recently used go. A disk error is only a cache miss."""

    def __init__(self, data_dir: Path, scope: str, limit_bytes: int) -> None:
        self._folder = data_dir / "answers" / digest(scope)[:32]
        self._limit = limit_bytes
        self._size: int | None = None
        self._lock = threading.Lock()

    def get(self, key: str) -> CachedAnswer | None:
        if not self._limit:
            return None
        path = self._folder / f"{key}.json"
        try:
            entry = CachedAnswer.model_validate_json(path.read_bytes())
            os.utime(path)
        except (OSError, ValidationError):
            return None
        return entry

    def put(self, key: str, entry: CachedAnswer) -> None:
        if not self._limit:
            return
        data = entry.model_dump_json().encode()
        with suppress(OSError), self._lock:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as file:
                file.write(data)
            Path(file.name).replace(self._folder / f"{key}.json")
            if self._size is None or self._size + _on_disk(len(data)) > self._limit:
                self._size = self._prune()
            else:
                self._size += _on_disk(len(data))

    def _prune(self) -> int:
        """Returns the size that is left."""
        files = sorted(((path.stat(), path) for path in self._folder.iterdir()), key=lambda file: file[0].st_mtime_ns)
        size = sum(_on_disk(stat.st_size) for stat, _ in files)
        target = self._limit * _PRUNED_SHARE if size > self._limit else size
        for stat, path in files:
            if size <= target:
                break
            path.unlink(missing_ok=True)
            size -= _on_disk(stat.st_size)
        return size


def _on_disk(size: int) -> int:
    return max(size, _BLOCK_BYTES)
