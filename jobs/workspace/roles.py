"""What a file is for, judged by its name."""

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
