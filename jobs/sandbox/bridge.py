"""Carries many connections over one pair of pipes: the only way into a container that every engine offers everywhere.

Both ends run this file. The far one gets it as text, so it uses the standard library alone, as of Python 3.7.
"""

from __future__ import annotations

import itertools
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import Queue
from threading import Lock, Thread
from typing import IO

READY = b"ready\n"
_FRAME = struct.Struct(">Ii")  # a connection's number, and how many bytes follow; none is its end
_OPENED = -1
_CHUNK_BYTES = 256 * 1024


class Bridge:
    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], waiting_chunks: int = 0) -> None:
        self._incoming = incoming
        self._outgoing = outgoing
        self._waiting_chunks = waiting_chunks
        self._sending = Lock()
        self._queues: dict[int, Queue[bytes]] = {}

    def accept(self, listener: socket.socket) -> None:
        for number in itertools.count():
            connection = listener.accept()[0]
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            queue = self._queues[number] = Queue(self._waiting_chunks)
            self._send(_FRAME.pack(number, _OPENED))
            Thread(target=self._carry, args=(number, connection, queue), daemon=True).start()

    def receive(self, connect: Callable[[], socket.socket] | None = None) -> None:
        """Until the other end is gone."""
        with suppress(OSError, ValueError, KeyError, struct.error):
            while True:
                number, size = _FRAME.unpack(self._incoming.read(_FRAME.size))
                if size == _OPENED and connect:
                    queue = self._queues[number] = Queue(self._waiting_chunks)
                    Thread(target=self._carry, args=(number, connect(), queue), daemon=True).start()
                elif size:
                    self._queues[number].put(self._incoming.read(size))
                else:
                    self._queues.pop(number).put(b"")
        for queue in list(self._queues.values()):
            queue.put(b"")

    def _carry(self, number: int, connection: socket.socket, queue: Queue[bytes]) -> None:
        with connection:
            collector = Thread(target=self._collect, args=(number, connection), daemon=True)
            collector.start()
            for chunk in iter(queue.get, b""):
                with suppress(OSError):
                    connection.sendall(chunk)
            with suppress(OSError):
                connection.shutdown(socket.SHUT_WR)
            collector.join()

    def _collect(self, number: int, connection: socket.socket) -> None:
        with suppress(OSError):
            for chunk in iter(lambda: connection.recv(_CHUNK_BYTES), b""):
                self._send(_FRAME.pack(number, len(chunk)) + chunk)
        self._send(_FRAME.pack(number, 0))

    def _send(self, frame: bytes) -> None:
        with self._sending, suppress(OSError, ValueError):
            self._outgoing.write(frame)
            self._outgoing.flush()


def _listen(port: int) -> None:
    listener = socket.socket()
    listener.bind(("127.0.0.1", port))
    listener.listen(256)
    sys.stdout.buffer.write(READY)
    sys.stdout.flush()
    bridge = Bridge(sys.stdin.buffer, sys.stdout.buffer)
    Thread(target=bridge.accept, args=(listener,), daemon=True).start()
    bridge.receive()


if __name__ == "__main__":
    _listen(int(sys.argv[1]))
