"""Every language, by its name."""

from pathlib import PurePosixPath

from jobs.languages.base import Language
from jobs.languages.go import GO
from jobs.languages.javascript import JAVASCRIPT
from jobs.languages.others import OTHERS
from jobs.languages.python import PYTHON
from jobs.languages.rust import RUST

FULLY_SUPPORTED = (JAVASCRIPT, PYTHON, GO, RUST)
LANGUAGES = {language.name: language for language in (*FULLY_SUPPORTED, *OTHERS)}

_BY_SUFFIX = {suffix: language for language in LANGUAGES.values() for suffix in language.suffixes}


def language_of(path: str) -> Language | None:
    """The programming language of a source file; None for prose, data and the like."""
    return _BY_SUFFIX.get(_suffix(path))


def dialect_of(path: str) -> str | None:
    """The name of the file's dialect, or of its language if that has none."""
    language = language_of(path)
    return language.dialects.get(_suffix(path), language.name) if language else None


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
