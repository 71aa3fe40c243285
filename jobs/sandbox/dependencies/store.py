"""The cache's files in the data folder. An entry is an archive that the worker copies and never opens."""

import os
import struct
import tempfile
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

_HEAD = struct.Struct(">QI")  # the archive's size and checksum
_CHUNK_BYTES = 1024 * 1024
_DAY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class CacheStore:
    """Needs no lock: an entry appears whole, by a rename, and whoever has it open keeps it through its removal."""

    data_dir: Path
    max_bytes: int
    days: int

    @property
    def _folder(self) -> Path:
        return self.data_dir / "dependencies-v1"

    def has(self, key: str) -> bool:
        return self._is_fresh(self._folder / f"{key}.entry")

    def copy_out(self, key: str, target: BinaryIO) -> bool:
        """False if the entry is damaged, and then it is removed."""
        path = self._folder / f"{key}.entry"
        with path.open("rb") as entry:
            if entry.read(_HEAD.size) != _copy(entry, target):
                path.unlink(missing_ok=True)
                return False
            os.utime(entry.fileno(), (time.time(), os.fstat(entry.fileno()).st_mtime))
        return True

    def add(self, key: str, archive: BinaryIO) -> bool:
        if os.fstat(archive.fileno()).st_size + _HEAD.size > self.max_bytes:
            return False
        descriptor, partial = tempfile.mkstemp(suffix=".partial", dir=self._ensure_folder())
        try:
            with os.fdopen(descriptor, "wb") as entry:
                entry.seek(_HEAD.size)
                head = _copy(archive, entry)
                entry.seek(0)
                entry.write(head)
            Path(partial).replace(self._folder / f"{key}.entry")
        finally:
            Path(partial).unlink(missing_ok=True)
        self.clean()
        return True

    def has_failed(self, key: str) -> bool:
        return self._is_fresh(self._folder / f"{key}.failed")

    def mark_failed(self, key: str) -> None:
        """For a day, so that not every review pays for a try that fails."""
        (self._ensure_folder() / f"{key}.failed").touch()

    def clean(self) -> None:
        """Keep the most recently used entries that fit."""
        entries = []
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):  # another worker may be cleaning too
                if not self._is_fresh(path):
                    path.unlink()
                elif path.suffix == ".entry":
                    entries.append((path.stat().st_atime, path.stat().st_size, path))
        total = 0
        for _, size, path in sorted(entries, reverse=True):
            if (total := total + size) > self.max_bytes:
                path.unlink(missing_ok=True)

    def _is_fresh(self, path: Path) -> bool:
        """Age counts from the making and not from the last use, so that versions that nothing pins move on."""
        try:
            return time.time() - path.stat().st_mtime < (self.days if path.suffix == ".entry" else 1) * _DAY_SECONDS
        except OSError:
            return False

    def _ensure_folder(self) -> Path:
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        return self._folder


def _copy(source: BinaryIO, target: BinaryIO) -> bytes:
    size = checksum = 0
    while chunk := source.read(_CHUNK_BYTES):
        target.write(chunk)
        size, checksum = size + len(chunk), zlib.crc32(chunk, checksum)
    return _HEAD.pack(size, checksum)
