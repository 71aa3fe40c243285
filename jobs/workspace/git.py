"""Runs git with no configuration but ours."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from config.errors import UsageError

_TIMEOUT_SECONDS = 900
_OWN_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.attributesFile": os.devnull,
    "gc.auto": "0",
    "maintenance.auto": "false",
}


class GitError(Exception):
    """Git failed. The message is what it said."""


def environment(config: Mapping[str, str] | None = None) -> dict[str, str]:
    """Settings travel in variables, so that a token among them is in no file and no argument list."""
    settings = {**_OWN_CONFIG, **(config or {})}
    variables = {
        "PATH": os.environ.get("PATH", os.defpath),
        "LC_ALL": "C",
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_NO_REPLACE_OBJECTS": "1",
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_CONFIG_COUNT": str(len(settings)),
    }
    for index, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return variables


def run_git(
    arguments: Sequence[str],
    *,
    cwd: Path,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    accept: Sequence[int] = (0,),
) -> bytes:
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            env={**environment(config), **(env or {})},
            timeout=_TIMEOUT_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} did not end within {_TIMEOUT_SECONDS} seconds") from None
    except FileNotFoundError as error:
        if error.filename == "git":
            raise UsageError("git is not installed, or not on PATH.") from None
        raise
    if done.returncode not in accept:
        raise GitError(done.stderr.decode(errors="replace").strip() or f"git exited {done.returncode}")
    return done.stdout


def path_text(raw: bytes) -> str:
    """A file name as text. Bytes that are not UTF-8 become escapes, so that every name can be shown and stored."""
    return raw.decode(errors="backslashreplace")
