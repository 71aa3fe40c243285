"""Path patterns, as policies and TaskSpecs write them."""

from collections.abc import Iterable
from functools import lru_cache

from pathspec import GitIgnoreSpec


def matches(path: str, patterns: Iterable[str]) -> bool:
    """Whether a pattern names the path or a folder above it.

    The syntax is that of `.gitignore`, except that a plain name is taken from the root: `src` does not cover
    `vendor/src`. A name also matches itself to the letter, so `app/[id]/page.tsx` needs no escaping.
    """
    patterns = tuple(patterns)
    verdict = _compile(patterns).check_file(path).include
    return any(_is_within(path, _clean(pattern)) for pattern in patterns) if verdict is None else verdict


def pattern_error(pattern: str) -> str | None:
    """Why this cannot be used as a pattern, if it cannot."""
    try:
        _compile((pattern,))
    except ValueError:
        return f"{pattern!r} is not a valid path pattern"
    return None


def _clean(pattern: str) -> str:
    return pattern.strip().removeprefix("./").strip("/")


def _is_within(path: str, folder: str) -> bool:
    return folder in ("", ".") or path == folder or path.startswith(folder + "/")


@lru_cache(maxsize=256)
def _compile(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines([_anchor(pattern) for pattern in patterns], backend="simple")


def _anchor(pattern: str) -> str:
    sign = "!" if pattern.startswith("!") else ""
    body = _clean(pattern.removeprefix("!"))
    return f"{sign}{body}" if body.startswith("*") else f"{sign}/{body}"
