"""A second container, with no network and no folder of ours, that forwards connections to the proxy."""

import os
import select
import socket
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from config.text import shorten
from jobs.sandbox.base import SandboxError
from jobs.sandbox.containers import bridge
from jobs.sandbox.containers.engine import ContainerEngine, Image
from jobs.sandbox.environment import PROXY_PORT
from jobs.sandbox.folders import SessionFolders

_START_SECONDS = 60
_WAITING_CHUNKS = 4
_SOCKET_FOLDER_BYTES = 90  # a socket's whole path may have about 100


@contextmanager
def sidecar(engine: ContainerEngine, image: Image, folders: SessionFolders, proxy_channel: int) -> Iterator[str]:
    """Yields the container's name. It ends with its standard input, and so with the worker."""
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
