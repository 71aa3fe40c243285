"""The variables that commands get in every kind of sandbox."""

from collections.abc import Sequence
from pathlib import Path

from jobs.sandbox.scratch import Places
from jobs.sandbox.view import USER

PROXY_PORT = 3128

# As in CI, there is no NO_COLOR and no dumb TERM: suites that expect colours or line editing fail under them.
_FIXED = {
    "CI": "true",
    "CARGO_TERM_COLOR": "never",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "UV_LINK_MODE": "copy",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
}


def base_variables(places: Places, tool_folders: Sequence[Path]) -> dict[str, str]:
    """What set-up installs comes before the worker's tools."""
    home, tree = places.home, places.tree
    path = [
        *(home / "venv/bin", tree / ".venv/bin", tree / "node_modules/.bin", home / ".local/bin"),
        *(home / ".cargo/bin", home / "go/bin", places.scripts / "bin", *tool_folders),
    ]
    return {
        **_FIXED,
        "PATH": ":".join(map(str, path)),
        "HOME": str(home),
        "NPM_CONFIG_PREFIX": str(home / ".local"),
        "VERDICTBOT_EXCHANGE": str(places.exchange),
    }


def own_user_variables() -> dict[str, str]:
    """Where a command has a system of its own, and not the worker's account."""
    return {"USER": USER, "LOGNAME": USER, "LANG": "C.UTF-8", "PIP_BREAK_SYSTEM_PACKAGES": "1"}


def proxy_variables(proxied_hosts: Sequence[str]) -> dict[str, str]:
    """Loopback names mean the sandbox itself, unless the operator has named them as the worker's."""
    direct = ",".join(name for name in ("localhost", "127.0.0.1", "::1") if name not in proxied_hosts)
    url = f"http://127.0.0.1:{PROXY_PORT}"
    common = {"http_proxy": url, "https_proxy": url, "no_proxy": direct}
    java = [f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={PROXY_PORT}" for scheme in ("http", "https")]
    return {
        **common,
        **{name.upper(): value for name, value in common.items()},
        "YARN_HTTP_PROXY": url,
        "YARN_HTTPS_PROXY": url,
        "NODE_USE_ENV_PROXY": "1",
        "JAVA_TOOL_OPTIONS": " ".join([*java, "-Daether.connector.http.useSystemProperties=true"]),
    }
