"""The unprivileged user that a root worker runs a session as."""

import errno
import os
import pwd
import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

from jobs.sandbox.base import SandboxError

# Above the ids that distributions give to accounts, and inside the 65,536 that a rootless container has.
_IDS = range(60800, 61184)


@contextmanager
def spare_user() -> Iterator[int | None]:
    """An id that no account and no other session has, as the process limit counts by user. None unless we are root."""
    if os.geteuid() != 0:
        yield None
        return
    # An abstract socket name is a claim that ends with its process, and leaves no file behind.
    with socket.socket(socket.AF_UNIX) as claim:
        for uid in random.SystemRandom().sample(_IDS, len(_IDS)):
            if not _has_account(uid) and _claims(claim, uid):
                yield uid
                return
    raise SandboxError(f"All user ids from {_IDS[0]} to {_IDS[-1]} are taken. Run fewer workers, or not as root.")


def _has_account(uid: int) -> bool:
    try:
        pwd.getpwuid(uid)
    except KeyError:
        return False
    return True


def _claims(claim: socket.socket, uid: int) -> bool:
    try:
        claim.bind(f"\0verdictbot-user-{uid}")
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return False
    return True
