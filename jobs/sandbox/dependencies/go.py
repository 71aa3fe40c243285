"""Go's modules, and the standard library, which Go ships as source and would otherwise compile in every review."""

import posixpath
from collections.abc import Sequence

from jobs.sandbox.dependencies.install import Folder, Install, UncacheableError

# Anywhere in the commit, since `replace` and `use` lead to other modules.
_MANIFESTS = ("go.mod", "go.sum", "go.work", "go.work.sum")
# With what they import, these are most of what projects use. All of `std` would cost much more to make and to copy.
_COMMON = ("testing", "net/http/httptest", "encoding/json", "database/sql", "os/exec", "text/template")
_IMPORTS = "; ".join(f'_ "{name}"' for name in _COMMON)
# `go test` and not `go build`, which would leave out what vet notes of each package.
_COMPILE = f"mkdir _warm && echo 'package warm; import ({_IMPORTS})' >_warm/a_test.go && go test ./_warm && rm -r _warm"


def modules(command: str, arguments: Sequence[str], folder: Folder) -> Install:
    if list(arguments) != ["mod", "download"] or not folder.has("go.mod"):
        raise UncacheableError
    files = tuple(path for path in folder.snapshot.entries if posixpath.basename(path) in _MANIFESTS)
    return Install(f"{command} && {_COMPILE}", command, files)
