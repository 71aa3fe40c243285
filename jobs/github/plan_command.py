"""Tells the path from the focus in `/review plan [path] [focus]`."""

import posixpath
import re

LONGEST = 1000

_FIRST = re.compile(r"""\s*(?:(["'`])(?P<quoted>.+?)\1(?=\s|$)|(?P<bare>\S+))""")
_DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".rst")


def path_and_focus(arguments: str) -> tuple[str | None, str | None]:
    """Raises ValueError, with a hint that holds nothing of the arguments."""
    if len(arguments) > LONGEST:
        raise ValueError(f"The path and the focus may have {LONGEST:,} characters together.")
    if not (first := _FIRST.match(arguments)):
        return None, None
    word = (first["quoted"] or first["bare"]).replace("\\", "/")
    is_path = "/" in word or word.lower().endswith(_DOCUMENTS) or word == ".."
    focus = " ".join((arguments[first.end() :] if is_path else arguments).split())
    if word.startswith("-") or re.match(r"--?\w", focus):
        raise ValueError("`/review plan` takes no options. Write `/review plan [path] [focus]`.")
    if is_path and (":" in word or word.startswith(("/", "~", "www.")) or ".." in word.split("/")):
        raise ValueError("Give the plan's path from the repository's root: no URL, and no `..`.")
    return posixpath.normpath(word) if is_path else None, focus or None
