"""What `serve` and `worker` check before they start anything, so that a mistake is a message and not a crash loop."""

import errno
import fcntl
import os
import socket
import time
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from bot.service.logs import configure_logs
from config.errors import UsageError
from config.settings.base import PREFIX
from config.settings.github import GitHubSettings
from config.settings.model import ModelSettings
from config.settings.sandbox import SandboxSettings
from config.settings.service import ServiceSettings

_LOCK_WAIT_SECONDS = 2  # the children of a killed service need a moment to follow it
_APP_POLL_SECONDS = 0.5


def prepare() -> tuple[ServiceSettings, GitHubSettings]:
    """Check the settings, and move to the data folder: the folder that we were started in may be anyone's checkout."""
    settings, github = ServiceSettings.load(), GitHubSettings.load()
    ModelSettings.load()
    SandboxSettings.load()
    if github.private_key or github.private_key_path:
        check_key(github)
    os.environ[f"{PREFIX}DATA_DIR"] = str(settings.data_dir)
    for name in (f"{PREFIX}PRIVATE_KEY_PATH", "SSL_CERT_FILE", "GIT_SSL_CAINFO"):
        if path := os.environ.get(name):
            os.environ[name] = str(Path(path).expanduser().absolute())
    try:
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.chdir(settings.data_dir)
        Path("serve.lock").touch()
    except OSError as error:
        raise UsageError(f"{PREFIX}DATA_DIR: cannot use {settings.data_dir}: {error.strerror}.") from None
    configure_logs(settings)
    return settings, github


def wait_for_app() -> None:
    """Returns once there is an App: /setup may yet have to register it."""
    while GitHubSettings.load().has_no_app:
        time.sleep(_APP_POLL_SECONDS)


def lock_data_dir(data_dir: Path) -> None:
    """Held until this process and all its children, Redis among them, have ended."""
    lock = os.open(data_dir / "serve.lock", os.O_RDWR)
    os.set_inheritable(lock, True)
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                fix = f"Stop it, or give this one another {PREFIX}DATA_DIR."
                raise UsageError(f"Another `verdictbot serve` is using {data_dir}. {fix}") from None
            time.sleep(0.05)
        else:
            return


def is_served(data_dir: Path) -> bool:
    """Whether a `serve` with a private Redis is using the folder."""
    try:
        with (data_dir / "serve.lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def listen(host: str, port: int) -> socket.socket:
    try:
        family, _, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        bound = socket.create_server(address[:2], family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        busy = isinstance(error, OSError) and error.errno == errno.EADDRINUSE
        in_use = "the port is in use. Choose another with --port"
        reason = in_use if busy else getattr(error, "strerror", "no such host")
        raise UsageError(f"Cannot listen on {host}:{port}: {reason}.") from None
    # asyncio turns Nagle's delay off only for sockets that name their protocol.
    return socket.socket(family, socket.SOCK_STREAM, protocol, bound.detach())


def check_key(github: GitHubSettings) -> None:
    try:
        key = load_pem_private_key(github.read_private_key().encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        variable = "PRIVATE_KEY" if github.private_key else "PRIVATE_KEY_PATH"
        raise UsageError(f"{PREFIX}{variable}: the key is damaged. Use the .pem file that GitHub gave you.")
