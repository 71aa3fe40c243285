"""The list of languages, and which one a file is in."""

from importlib import import_module
from pathlib import PurePosixPath

from jobs.languages.base import Language
from jobs.languages.others import OTHERS

_PACKAGES = ("javascript", "python", "go", "rust", "java", "kotlin", "ruby", "php", "c", "cpp")

_ALL: list[Language] = [*(import_module(f"jobs.languages.{name}").LANGUAGE for name in _PACKAGES), *OTHERS]
LANGUAGES = {language.name: language for language in _ALL}
FULLY_SUPPORTED = tuple(language for language in _ALL if language.has_syntax_module)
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
