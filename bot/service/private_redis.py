"""A Redis for one service alone: no port, a socket that only its user can open, and every write on disk."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from redis import RedisError

from bot.service.supervisor import Child, Supervisor
from config.errors import UsageError
from jobs.queue.connection import connect

_SOCKET = "redis.sock"
_MAX_SOCKET_PATH = 100  # bytes; the kernel's limit is 104 to 108


@contextmanager
def socket_url(folder: Path) -> Iterator[str]:
    """The address of the Redis in that folder. A path too long for a socket goes through a short link."""
    folder.mkdir(mode=0o700, exist_ok=True)
    if len(os.fsencode(folder / _SOCKET)) <= _MAX_SOCKET_PATH:
        yield f"unix://{quote(str(folder / _SOCKET))}"
        return
    with tempfile.TemporaryDirectory(prefix="verdictbot-", dir="/tmp") as short:
        (link := Path(short, "redis")).symlink_to(folder)
        yield f"unix://{link / _SOCKET}"


def redis_program() -> str | None:
    return shutil.which("redis-server") or shutil.which("valkey-server")


def start_redis(supervisor: Supervisor, folder: Path, url: str) -> None:
    """Returns once it has loaded its data and answers."""
    if (program := redis_program()) is None:
        raise UsageError("Neither redis-server nor valkey-server is on PATH. Install one, or set VERDICTBOT_REDIS_URL.")
    child = Child("redis", lambda: _exec_redis(program, folder))
    supervisor.start(child)
    while not supervisor.stopping and not _is_ready(url):
        if supervisor.reap(child) is not None:
            last_lines = (folder / "redis.log").read_text(errors="replace").strip().splitlines()[-3:]
            raise UsageError("\n".join([f"The private Redis in {folder} did not start. It said:", *last_lines]))
        time.sleep(0.02)


def _exec_redis(program: str, folder: Path) -> None:
    os.chdir(folder)
    log = os.open("redis.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    os.dup2(log, 1)
    os.dup2(log, 2)
    options = {
        "port": "0",
        "unixsocket": _SOCKET,
        "unixsocketperm": "700",
        "appendonly": "yes",
        "appendfsync": "always",  # a delivery is acknowledged only once it is on disk
        "save": "",
        "loglevel": "warning",
    }
    os.execve(program, [program, *(part for name, value in options.items() for part in (f"--{name}", value))], {})


def _is_ready(url: str) -> bool:
    try:
        with connect(url) as redis:
            return bool(redis.ping())
    except RedisError:
        return False
