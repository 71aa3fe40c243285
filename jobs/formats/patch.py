"""A proposed edit of a text file, as `git apply` takes it."""

import json
import re
from difflib import unified_diff

_ENDED_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def file_patch(path: str, before: str | None, after: str) -> str:
    """The texts are as saved, with their own line ends. `before` is None for a new file."""
    old_name = "/dev/null" if before is None else _name(f"a/{path}")
    rows = unified_diff(_ENDED_LINE.findall(before or ""), _ENDED_LINE.findall(after), old_name, _name(f"b/{path}"))
    return "".join(row if row.endswith("\n") else f"{row}\n\\ No newline at end of file\n" for row in rows)


def _name(path: str) -> str:
    return json.dumps(path, ensure_ascii=False) if re.search(r'[\s"\\]', path) else path
