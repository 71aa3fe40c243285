"""What a file is for, judged by its name and its header."""

import re
from pathlib import PurePosixPath
from typing import Literal

Role = Literal["source", "test", "script", "generated", "vendored", "docs", "other"]

_LANGUAGES = {
    "typescript": ".ts .mts .cts",
    "tsx": ".tsx",
    "javascript": ".js .jsx .mjs .cjs",
    "python": ".py .pyi",
    "go": ".go",
    "rust": ".rs",
    "java": ".java",
    "kotlin": ".kt .kts",
    "scala": ".scala",
    "swift": ".swift",
    "c": ".c .h",
    "cpp": ".cc .cpp .cxx .hpp .hh",
    "csharp": ".cs",
    "ruby": ".rb",
    "php": ".php",
    "elixir": ".ex .exs",
    "haskell": ".hs",
    "lua": ".lua",
    "dart": ".dart",
    "bash": ".sh .bash",
    "sql": ".sql",
    "vue": ".vue",
    "svelte": ".svelte",
}
_LANGUAGE_BY_SUFFIX = {suffix: name for name, suffixes in _LANGUAGES.items() for suffix in suffixes.split()}

_VENDORED = re.compile(r"(^|/)(_?vendor(ed)?|third[_-]party|node_modules|site-packages|\.yarn)/")
_GENERATED = re.compile(
    r"(^|/)(dist|_*generated_*|__snapshots__)/"
    r"|(\.min\.(js|css)|\.map|\.snap|\.lockb?|\.pb\.go|_pb2(_grpc)?\.pyi?|[._](gen|generated)\.\w+)$"
    r"|(^|/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)$"
)
_TEST = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|spec|e2e|testdata|test-d|fixtures)/"
    r"|(^|/)(test[_-][^/]*|conftest|tests?|[^/]*[._-](test|tests|spec|test-d))\.\w+$"
    r"|[a-z]Tests?\.(java|kt|cs|swift|scala|php)$"
)
_SCRIPT = re.compile(
    r"(^|/)(scripts?|bin|examples?|bench(es|marks?)?|docs?|\.github|\.ci)/|^(tools|cmd)/"
    r"|(^|/)(setup|manage|noxfile|__main__)\.py$|(^|/)build\.rs$|\.config\.[cm]?[jt]s$|\.(ba)?sh$"
)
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


def language_of(path: str) -> str | None:
    """The programming language of a source file; None for prose, data and the like."""
    return _LANGUAGE_BY_SUFFIX.get(PurePosixPath(path).suffix.lower())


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


def is_test_data(path: str) -> bool:
    """Input for tests, which may be faulty or broken on purpose."""
    return _TEST_DATA.search(path) is not None


def has_generated_mark(text: str) -> bool:
    """Whether a comment at the top says that a tool wrote the file. Anyone can type one, so ask the base too."""
    return _GENERATED_MARK.search(text[:_HEADER_CHARACTERS]) is not None
