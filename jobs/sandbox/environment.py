"""The variables that commands get in every kind of sandbox."""

from collections.abc import Collection, Sequence
from pathlib import Path

from jobs.ecosystems.registry import toolchains
from jobs.sandbox.folders import SessionPaths
from jobs.sandbox.view import USER

PROXY_PORT = 3128

# As in CI, there is no NO_COLOR and no dumb TERM: suites that expect colours or line editing fail under them.
_FIXED = {"CI": "true", "GIT_TERMINAL_PROMPT": "0"}


def base_variables(paths: SessionPaths, tool_folders: Sequence[Path]) -> dict[str, str]:
    """What setup installs comes before the worker's tools."""
    installed = (paths.tree / _in_home(folder, paths) for toolchain in toolchains() for folder in toolchain.path)
    path = [*installed, paths.home / ".local/bin", paths.scripts / "bin", *tool_folders]
    return {
        **_FIXED,
        **{name: _in_home(value, paths) for toolchain in toolchains() for name, value in toolchain.variables.items()},
        "PATH": ":".join(map(str, path)),
        "HOME": str(paths.home),
        "VERDICTBOT_EXCHANGE": str(paths.exchange),
    }


def own_user_variables() -> dict[str, str]:
    """Where a command has a system of its own, and not the worker's account."""
    isolated = {name: value for toolchain in toolchains() for name, value in toolchain.isolated_variables.items()}
    return {"USER": USER, "LOGNAME": USER, "LANG": "C.UTF-8", **isolated}


def image_overrides(paths: SessionPaths, image_variables: Collection[str]) -> dict[str, str]:
    """Images point some variables at folders of their own, which are read-only here."""
    pairs = (pair for toolchain in toolchains() for pair in toolchain.image_variables.items())
    return {name: _in_home(folder, paths) for name, folder in pairs if name in image_variables}


def proxy_variables(proxied_hosts: Sequence[str]) -> dict[str, str]:
    """Loopback names mean the sandbox itself, unless the operator has named them as the worker's."""
    direct = ",".join(name for name in ("localhost", "127.0.0.1", "::1") if name not in proxied_hosts)
    url = f"http://127.0.0.1:{PROXY_PORT}"
    common = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    templates = (pair for toolchain in toolchains() for pair in toolchain.proxy_variables.items())
    return {
        **common,
        **{name.upper(): value for name, value in common.items()},
        **{name: template.format(host="127.0.0.1", port=PROXY_PORT) for name, template in templates},
    }


def _in_home(value: str, paths: SessionPaths) -> str:
    return str(paths.home / value.removeprefix("~/")) if value.startswith("~/") else value
