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
    r"(^|/)(dist|_*generated_*|__snapshots__)/|(\.map|\.snap|\.lockb?|(?<!test)[._](gen|generated)\.\w+)$", "generated"
)
_TEST = _paths(
    r"(^|/)(tests?|spec|e2e|testdata|fixtures)/|(^|/)(test[_-][^/]*|tests?|[^/]*[._-](test|tests|spec))\.\w+$",
    "test_files",
    "test_support",
)
_SCRIPT = _paths(
    r"(^|/)(scripts?|bin|examples?|bench(es|marks?|marking)?|docs?|\.github|\.ci)/|^(tools|cmd)/|\.bench\.\w+$",
    "scripts",
)
_DOCS = re.compile(r"\.(md|mdx|markdown|rst|adoc)$|^docs?/.*\.txt$|(^|/)(readme|license|changelog)(\.txt)?$", re.I)
_PACKAGE_FOLDERS = _paths("", "package_folders")
_TEST_DATA = re.compile(r"(^|/)(test[_-]?data|_*fixtures_*)/")
_SAMPLE = re.compile(
    r"(?i)(?:^|/)_*(?:cases|samples?|corpus|inputs?|snapshots?|baselines?|snippets?|ui|compile-fail|data|resources)_*/"
    r"|(?:^|[/_.-])(?:invalid|broken|bad|malformed|corrupt(?:ed)?|fail|syntax.?errors?)[/_.-]"
)
_TEMPLATE = re.compile(r"(?i)\{\{|(?:^|[/_.-])(?:templates?|tmpl|tpl|skeleton|scaffolds?|blueprints?|j2|jinja2?)[/_.-]")
_TEST_FOLDER = re.compile(r"(?:^|/)_*(?:tests?|specs?)_*(?=/)", re.IGNORECASE)
# Below one of these, `example` or `tools` is only the name of a package.
_SOURCE_FOLDER = re.compile(r"(?:^|/)(?:src|sources?|lib|app|pkg|internal|cmd)/", re.IGNORECASE)
_AUXILIARY_FOLDER = re.compile(
    r"(?:^|/)(?:\.[^/]+|_*(?:examples?|samples?|demos?|playgrounds?|docs?|website"
    r"|bench(?:es|marks?|marking)?|fuzz(?:ing)?|e2e|typ(?:e|ing)[_-]tests)_*)/",
    re.IGNORECASE,
)
_HELPER_FOLDER = re.compile(r"(?:^|/)_*(?:scripts?|bin|tools|hack|ci|contrib)_*/", re.IGNORECASE)
# The programs that a `#!` line names, and the suffixes of what they run. The first is the usual one.
_INTERPRETERS = {
    r"(?:ba|da|k|z)?sh": ".sh .bash",
    r"python|pypy|uv": ".py",
    r"node|nodejs|deno|bun|zx": ".js .mjs .cjs .jsx",
    r"tsx|ts-node": ".ts .mts .cts .tsx",
    r"ruby": ".rb .rake",
    r"php": ".php",
    r"perl": ".pl .pm",
    r"lua|luajit": ".lua",
    r"pwsh": ".ps1 .psm1",
    r"Rscript": ".r",
    r"julia": ".jl",
    r"tclsh": ".tcl",
    r"groovy": ".groovy",
    r"elixir": ".exs",
}
_INTERPRETED = (".sql", *" ".join(_INTERPRETERS.values()).split())
_AUXILIARY_NAME = _paths(r"^\.|^(?i:gulp|grunt)file\.", "scripts")
_ASSET = re.compile(
    r"(?:^|/)(?:templates?/|(?:static|assets|public|resources)/.*\.m?js$)|\.(?:sql|sh|bash)$", re.IGNORECASE
)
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
    path = _PACKAGE_FOLDERS.sub("", path)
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


def is_fixture(path: str) -> bool:
    """Input for a test or an example in a manual, which may be broken on purpose."""
    is_for_tests = role_of(path) == "test"
    if is_test_data(path) or (is_for_tests and language_of(path) is None):
        return True
    return (is_for_tests or re.search(r"(?:^|/)(?:docs?|examples?)/", path) is not None) and bool(_SAMPLE.search(path))


def is_template(path: str) -> bool:
    """Whether its name says that it is filled in before anything reads it."""
    return _TEMPLATE.search(path) is not None


def is_auxiliary(path: str, *, is_handled: bool = True) -> bool:
    """Whether code only serves the work on a product: a helper script, an example, settings, or a test's data.

    Unless some command handles its language, a folder such as `tools` excuses only an interpreted script.
    """
    outer, *inner = _SOURCE_FOLDER.split(path, maxsplit=1)
    folders = f"{outer}/" if inner else outer
    if is_test_data(path) or _AUXILIARY_FOLDER.search(folders):
        return True
    if _HELPER_FOLDER.search(folders) and (is_handled or path.lower().endswith(_INTERPRETED)):
        return True
    return not inner and _AUXILIARY_NAME.search(path.rpartition("/")[2]) is not None


def in_source_folder(path: str) -> bool:
    return _SOURCE_FOLDER.search(path) is not None


def suffix_by_shebang(text: str) -> str:
    """The suffix that a program with this `#!` line would have. Empty where the line names no known interpreter."""
    words = text.partition("\n")[0][2:].split() if text.startswith("#!") else []
    programs = (word.rpartition("/")[2].rstrip("0123456789.") for word in words)
    known = (suffixes for name in programs for names, suffixes in _INTERPRETERS.items() if re.fullmatch(names, name))
    return next(known, "").partition(" ")[0]


def is_asset(path: str) -> bool:
    """Whether code is of a kind that a project in another language ships or loads, such as a template or a query."""
    return _ASSET.search(path) is not None


def folder_of_tests(path: str) -> str | None:
    """The outermost folder on the path that is named for tests."""
    found = _TEST_FOLDER.search(path)
    return path[: found.end()] if found else None


def has_generated_mark(text: str) -> bool:
    """Whether a comment at the top says that a tool wrote the file. Anyone can type one, so ask the base too."""
    return _GENERATED_MARK.search(text[:_HEADER_CHARACTERS]) is not None


def is_marked_generated(change: Change, file: FileChange) -> bool:
    """A mark that the change itself puts on an existing file does not count."""
    is_marked = has_generated_mark(change.new_text(file))
    return is_marked and (file.old_path is None or has_generated_mark(change.old_text(file)))
