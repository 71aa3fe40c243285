"""Ties a process's life to its parent's, so that not even kill -9 leaves an orphan at work."""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15


def follow_parent(parent: int, name: str, end: signal.Signals = signal.SIGKILL) -> None:
    """Call this first in a forked child. `name` is what `ps -o comm` and `top` will show."""
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(end))
        prctl(_PR_SET_NAME, name.encode())
    if os.getppid() != parent:
        os._exit(1)
