"""What a file is for, judged by its name and its header."""

import re
from typing import Literal

from jobs.languages.registry import LANGUAGES, language_of
from jobs.workspace.change import Change, FileChange

Role = Literal["source", "test", "script", "generated", "vendored", "docs", "other"]


def _paths(common: str, *fields: str) -> re.Pattern[str]:
    """The conventions that all languages share, and those in these fields of each."""
    patterns = [getattr(language, field) for field in fields for language in LANGUAGES.values()]
    return re.compile("|".join(filter(None, [common, *patterns])))


_VENDORED = _paths(r"(^|/)(_?vendor(ed)?|third[_-]party)/", "vendored")
_GENERATED = _paths(
    r"(^|/)(dist|_*generated_*|__snapshots__)/|(\.map|\.snap|\.lockb?|[._](gen|generated)\.\w+)$", "generated"
)
_TEST = _paths(
    r"(^|/)(tests?|spec|e2e|testdata|fixtures)/|(^|/)(test[_-][^/]*|tests?|[^/]*[._-](test|tests|spec))\.\w+$",
    "test_files",
    "test_support",
)
_SCRIPT = _paths(r"(^|/)(scripts?|bin|examples?|bench(es|marks?)?|docs?|\.github|\.ci)/|^(tools|cmd)/", "scripts")
_DOCS = re.compile(r"\.(md|mdx|markdown|rst|adoc)$|^docs?/.*\.txt$|(^|/)(readme|license|changelog)(\.txt)?$", re.I)
_TEST_DATA = re.compile(r"(^|/)(test[_-]?data|_*fixtures_*)/")
_GENERATED_MARK = re.compile(
    r"^[ \t]*(?:#|//|/?\*|--|\"\"\").{0,120}?"
    r"(?:@generated\b|\bgenerated\b.{0,200}\bdo not (?:edit|modify)|\bdo not (?:edit|modify)\b.{0,200}\bgenerated\b"
    r"|\b(?:file|code) (?:is |was |has been )?(?:auto-?|automatically )generated|\bfile generated from\b)"
    r"|^[ \t]*(?:#|//|/?\*)[ *]*(?:auto-?|automatically )generated (?:by|from|file)\b",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_CHARACTERS = 1500


def role_of(path: str) -> Role:
    """A test's data counts as `test`. Only code can be `source` or `script`."""
    if _VENDORED.search(path):
        return "vendored"
    if _GENERATED.search(path):
        return "generated"
    if _DOCS.search(path):
        return "docs"
    is_code = language_of(path) is not None
    if _TEST.search(path if is_code else path.rpartition("/")[0] + "/"):
        return "test"
    if not is_code:
        return "other"
    return "script" if _SCRIPT.search(path) else "source"


def is_test_file(path: str) -> bool:
    """Whether it is named as its language's test runners expect. The role `test` also covers helpers and data."""
    language = language_of(path)
    return language is not None and language.is_test_file(path)


def is_test_data(path: str) -> bool:
    """Input for tests, which may be wrong or broken on purpose."""
    return _TEST_DATA.search(path) is not None


def has_generated_mark(text: str) -> bool:
    """Whether a comment at the top says that a tool wrote the file. Anyone can type one, so ask the base too."""
    return _GENERATED_MARK.search(text[:_HEADER_CHARACTERS]) is not None


def is_marked_generated(change: Change, file: FileChange) -> bool:
    """A mark that the change itself puts on an existing file does not count."""
    is_marked = has_generated_mark(change.new_text(file))
    return is_marked and (file.old_path is None or has_generated_mark(change.old_text(file)))
