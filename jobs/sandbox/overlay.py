"""Changes a sandbox's tree for a while. All of it happens inside the sandbox."""

import io
import posixpath
import tarfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from shlex import quote

from jobs.sandbox.base import Run, SandboxError, Session

_SECONDS = 300

# Files get the present time (-m), for make and cargo. Python trusts bytecode of the same size and second, so that goes.
_CLEAR = """
xargs -0 rm -rf -- <"$VERDICTBOT_EXCHANGE/cleared"
xargs -0 rmdir -p -- <"$VERDICTBOT_EXCHANGE/folders" 2>/dev/null
"""
_LAY = f"""
xargs -0 sh -c 'for path; do if [ -e "$path" ] || [ -L "$path" ]; then printf "%s\\0" "$path"; fi; done' sh \\
  <"$VERDICTBOT_EXCHANGE/paths" | tar -cf "$VERDICTBOT_EXCHANGE/before.tar" --null -T - || exit
{_CLEAR}
tar -xmf "$VERDICTBOT_EXCHANGE/overlay.tar"
"""
_RESTORE = f'{_CLEAR}\ntar -xmf "$VERDICTBOT_EXCHANGE/before.tar"'

# Code that git does not track was built; dependencies and the caches that follow their sources do not count.
_BUILT = r"""
git ls-files --others -x node_modules -x .venv -x venv -x __pycache__ -x coverage -x htmlcov -x .yarn -x .cache \
  -x '**/target/debug' -x .tox | grep -E '\.([cm]?js|so|dylib|wasm|node|class|jar|o|a)$|(^|/)(bin|build)/' | head -n 1
"""
_COPIED = """
for environment in "$HOME"/venv "$HOME"/.local venv .venv */.venv */*/.venv .tox/*; do
  for packages in "$environment"/lib/*/site-packages; do
    for module in {modules}; do [ -f "$packages/$module" ] && echo "$module"; done
  done
done | head -n 1
"""


@dataclass(frozen=True)
class File:
    data: bytes
    mode: str = "100644"


Overlay = Mapping[str, File | None]  # what to put over a tree; None removes the file


@contextmanager
def overlaid(session: Session, overlay: Overlay) -> Iterator[None]:
    """Raises SandboxError if the tree cannot be changed, or put back."""
    if not overlay:
        yield
        return
    folders = {posixpath.dirname(path) for path in overlay} - {""}
    bytecode = {posixpath.join(posixpath.dirname(path), "__pycache__") for path in overlay if path.endswith(".py")}
    session.put("paths", _listing(overlay))
    session.put("cleared", _listing([*overlay, *bytecode]))
    session.put("folders", _listing(sorted(folders, reverse=True)))
    session.put("overlay.tar", archive({path: file for path, file in overlay.items() if file}))
    _shell(session, _LAY)
    try:
        yield
    finally:
        _shell(session, _RESTORE)


def has_stale_copy(session: Session, code: Iterable[str]) -> bool:
    """Whether tests might load build output or an installed copy, which no change to these files would reach."""
    parts = [path.split("/") for path in code if "/" in path or path.endswith(".py")]
    modules = {"/".join(each[at:]) for each in parts[:200] for at in range(len(each))} - {"__init__.py"}
    copied = _COPIED.format(modules=" ".join(map(quote, sorted(modules)))) if modules else ""
    return bool(_shell(session, f"{_BUILT}{copied}true").strip())


def archive(files: Mapping[str, File]) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path, file in files.items():
            member = tarfile.TarInfo(path)
            if file.mode == "120000":
                member.type, member.linkname = tarfile.SYMTYPE, file.data.decode(errors="surrogateescape")
            else:
                member.size, member.mode = len(file.data), 0o755 if file.mode == "100755" else 0o644
            tar.addfile(member, io.BytesIO(file.data))
    return packed.getvalue()


def _listing(paths: Iterable[str]) -> bytes:
    return b"".join(f"./{path}\0".encode(errors="surrogateescape") for path in paths)


def _shell(session: Session, script: str) -> str:
    outcome = session.run(Run(script, _SECONDS))
    if outcome.exit != 0:
        raise SandboxError(f"the tree could not be changed ({outcome.stopped or outcome.output.strip()[-200:]})")
    return outcome.output
