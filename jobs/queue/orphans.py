"""Makes a process die with its parent, so that not even kill -9 leaves an orphan running."""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1
_PR_SET_NAME = 15


def exit_with_parent(parent: int, name: str) -> None:
    """Call this first in a forked child. `name` is what `ps -o comm` and `top` will show."""
    if sys.platform == "linux":
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        prctl(_PR_SET_NAME, name.encode())
    if os.getppid() != parent:
        os._exit(1)
