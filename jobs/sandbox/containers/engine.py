"""Starts containers through the command line of podman or Docker."""

import os
import resource
import select
import shutil
import socket
import subprocess
import threading
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from config.settings.sandbox import SandboxSettings
from config.text import shorten
from jobs.sandbox.base import SandboxError, SessionFolders
from jobs.sandbox.caps import capped_limit
from jobs.sandbox.containers import bridge
from jobs.sandbox.environment import PROXY_PORT
from jobs.sandbox.supervisor import MIB
from jobs.sandbox.view import HOSTNAME

_REPLY_SECONDS = 60
_OPEN_FILES = 65536
_DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_OWN_VARIABLES = ("PATH", "HOME", "USER", "TMPDIR", "DBUS_SESSION_BUS_ADDRESS", "XDG_", "DOCKER_", "CONTAINER")
# Docker copies these from its own configuration, passwords and all, unless they are given.
_PROXIES = [case(f"{kind}_proxy") for kind in ("http", "https", "ftp", "all", "no") for case in (str.lower, str.upper)]

_START_SECONDS = 60
_WAITING_CHUNKS = 4
_SOCKET_FOLDER_BYTES = 90  # a socket's whole path may have about 100


class _ImageConfig(BaseModel):
    env: list[str] | None = Field(None, alias="Env")


class Image(BaseModel):
    id: str = Field(alias="Id")
    config: _ImageConfig = Field(alias="Config")

    @property
    def variables(self) -> dict[str, str]:
        """The variables that a container of this image starts with."""
        own = dict(entry.partition("=")[::2] for entry in self.config.env or ())
        engines = {"PATH": _DEFAULT_PATH, "HOSTNAME": HOSTNAME, "TERM": "xterm", "container": ""}
        return {**engines, **own, **dict.fromkeys(_PROXIES, "")}


def is_allowed(image: str, rules: Sequence[str]) -> bool:
    """A rule is a full name, or `name:*` for every tag and digest of it."""
    name = image.partition("@")[0]
    name = name.rpartition(":")[0] if ":" in name.rpartition("/")[2] else name
    return image in rules or f"{name}:*" in rules


class ContainerEngine(NamedTuple):
    command: tuple[str, ...]
    settings: SandboxSettings

    @classmethod
    def find(cls, settings: SandboxSettings) -> "ContainerEngine":
        for name, *options in [settings.sandbox_engine] if settings.sandbox_engine else [("podman",), ("docker",)]:
            if program := shutil.which(name):
                return cls((program, *options), settings)
        raise SandboxError("An image needs podman or Docker. Install one, or name it in VERDICTBOT_SANDBOX_ENGINE.")

    @property
    def name(self) -> str:
        return Path(self.command[0]).name

    @property
    def environment(self) -> Mapping[str, str]:
        """What the client needs to find its engine. None of it is passed on to a container."""
        return {name: value for name, value in os.environ.items() if name.startswith(_OWN_VARIABLES)}

    def image(self, name: str) -> Image:
        try:
            done = self._call("image", "inspect", "--", name)
            return TypeAdapter(tuple[Image]).validate_json(done.stdout)[0]
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SandboxError(f"{self.name} does not answer ({type(error).__name__}). Check that it runs.") from None
        except ValidationError:
            raise SandboxError(
                f"{self.name} does not offer the image `{name}` ({shorten(done.stderr, 200)}). "
                f"A review pulls nothing: run `{self.name} pull {name}` as the worker's user."
            ) from None

    @contextmanager
    def container(self) -> Iterator[str]:
        """A name for a new container. Killing the client would not end the container, so it is removed by name."""
        name = f"verdictbot-{uuid.uuid4().hex}"
        try:
            yield name
        finally:
            at_once = ["--time=0"] if self._is_podman else []
            with suppress(OSError, subprocess.TimeoutExpired):
                self._call("rm", "--force", "--volumes", *at_once, name)

    def run(self, name: str, owner: int | None, network_of: str | None = None) -> list[str]:
        """The start of a command line. `network_of` is a container whose network this one shares."""
        settings = self.settings
        user = f"{owner}:{owner}" if owner else f"{os.getuid()}:{os.getgid()}"
        limits = {
            "nofile": capped_limit(resource.RLIMIT_NOFILE, _OPEN_FILES),
            "nproc": capped_limit(resource.RLIMIT_NPROC, 8 * settings.sandbox_processes),
            "fsize": capped_limit(resource.RLIMIT_FSIZE, settings.sandbox_disk_mib * MIB),
            "core": 0,
        }
        return [
            *(*self.command, "run", "--rm", "--interactive", "--pull=never", f"--name={name}", f"--user={user}"),
            *([f"--network=container:{network_of}"] if network_of else ["--network=none", f"--hostname={HOSTNAME}"]),
            *("--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--security-opt=label=disable"),
            *("--init=false", "--no-healthcheck", "--log-driver=none", "--workdir=/"),
            *(f"--memory={settings.sandbox_memory_mib}m", f"--memory-swap={settings.sandbox_memory_mib}m"),
            f"--pids-limit={2 * settings.sandbox_processes}",  # high, so that the watch reports first
            *(f"--ulimit={kind}={limit}:{limit}" for kind, limit in limits.items()),
            *self._engine_options(owner, network_of),
        ]

    @property
    def _is_podman(self) -> bool:
        return "podman" in self.name

    def _engine_options(self, owner: int | None, network_of: str | None) -> list[str]:
        if not self._is_podman:
            return [f"--env={variable}=" for variable in _PROXIES]
        rootless = [] if owner else [f"--userns=container:{network_of}" if network_of else "--userns=keep-id"]
        return ["--http-proxy=false", "--read-only-tmpfs=false", "--image-volume=ignore", *rootless]

    def _call(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [*self.command, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            cwd="/",
            env=self.environment,
            timeout=_REPLY_SECONDS,
            check=False,
        )


@contextmanager
def sidecar(engine: ContainerEngine, image: Image, folders: SessionFolders, proxy_channel: int) -> Iterator[str]:
    """Names a container that only forwards connections to the proxy. It ends with its input, so with the worker."""
    with ExitStack() as stack:
        folder = str(folders.run)
        if len(os.fsencode(folder)) > _SOCKET_FOLDER_BYTES:
            folder = stack.enter_context(TemporaryDirectory(dir="/tmp"))
        address, log = f"{folder}/proxy", folders.run / "bridge.log"
        with socket.socket(socket.AF_UNIX) as listener, socket.socket(fileno=os.dup(proxy_channel)) as proxy:
            listener.bind(address)
            listener.listen(socket.SOMAXCONN)
            socket.send_fds(proxy, [b"."], [listener.fileno()])

        def connect() -> socket.socket:
            connection = socket.socket(socket.AF_UNIX)
            connection.connect_ex(address)  # a failure ends that one connection, at its first read
            return connection

        name, errors = stack.enter_context(engine.container()), stack.enter_context(log.open("wb"))
        source = Path(bridge.__file__).read_text()
        command = [*engine.run(name, folders.owner), "--entrypoint=python3", image.id, "-Ic", source, str(PROXY_PORT)]
        pipe = subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, cwd="/", env=engine.environment)
        assert process.stdin
        assert process.stdout
        try:
            has_output = select.select([process.stdout], [], [], _START_SECONDS)[0]
            if not has_output or process.stdout.readline(len(bridge.READY)) != bridge.READY:
                raise SandboxError(
                    f"The network for setup did not start ({shorten(log.read_text(errors='replace'), 300)}). It needs "
                    "`python3` in the image, or VERDICTBOT_SANDBOX_BRIDGE_IMAGE set to an image that has it."
                )
            ends = bridge.Bridge(process.stdout, process.stdin, _WAITING_CHUNKS)
            threading.Thread(target=ends.receive, args=(connect,), daemon=True).start()
            yield name
        finally:
            process.kill()
            process.wait()
            with suppress(OSError):
                process.stdin.close()
            process.stdout.close()
