"""Which languages a program handles, and which other languages a project builds along with its own."""

import posixpath
import re
from typing import NamedTuple

from jobs.ecosystems.files import ProjectFiles, join, parent, upwards
from jobs.ecosystems.registry import ecosystem_of_path, ecosystems
from jobs.formats import makefile
from jobs.formats.shell import Call
from jobs.languages.registry import language_of

_NATIVE = "c cpp objective-c cuda assembly fortran"
# Beyond the `programs` of each ecosystem. These are never picked as commands, but scripts and make targets call them.
_PROGRAMS = {
    _NATIVE: "cc c++ gcc g++ clang clang++ gfortran nvcc cmake ctest meson ninja",
    "java kotlin scala groovy": "java javac kotlinc mvn mvnw gradle gradlew ant sbt mill",
    "csharp fsharp visual-basic": "dotnet msbuild",
    "swift objective-c": "swift xcodebuild",
    "elixir erlang": "mix rebar3",
    "dart": "dart flutter",
    "lua": "lua luajit busted luacheck nvim",
    "haskell": "cabal stack ghc",
    "zig": "zig",
    "perl": "perl prove",
    "rlang": "R Rscript",
    "julia": "julia",
    "clojure": "lein clojure clj",
    "ocaml": "dune",
    "solidity": "forge hardhat truffle",
    "javascript": "deno",
}
_COMPILES_NATIVE = re.compile(r"\b(?:CC|CXX|CFLAGS|CXXFLAGS)\b|\.(?:o|c|cc|cpp)\b")


class _Extension(NamedTuple):
    """Code in other languages that a project builds, if one of its files says so."""

    host: str  # the project's own language
    languages: str
    files: str  # in the project's folder, or between that and the code
    sign: str = ""  # a regular expression for the file's text


_EXTENSIONS = (
    _Extension(
        "python",
        f"{_NATIVE} cython rust",
        "setup.py pyproject.toml setup.cfg build.py",
        r"Extension|ext[_-]modules|[Cc]ython|cffi|scikit[_-]build|mesonpy|pybind11|nanobind|maturin",
    ),
    _Extension("javascript", _NATIVE, "binding.gyp"),
    _Extension("javascript", "astro", "package.json", "astro"),
    _Extension("javascript", "coffeescript", "package.json", "coffee"),
    _Extension("javascript", "elm", "package.json", r"\belm\b"),
    _Extension("rust", _NATIVE, "build.rs"),
    _Extension("ruby", _NATIVE, "extconf.rb"),
    _Extension("php", _NATIVE, "config.m4"),
)


def languages_of_ecosystem(name: str) -> set[str]:
    return {language for ecosystem in ecosystems() if ecosystem.name == name for language in ecosystem.languages}


def languages_handled_by(call: Call) -> set[str]:
    """By its program and its launchers. Empty where none of them is known."""
    programs = {posixpath.basename(program) for program in (*call.launchers, call.program)}
    found = {name for names, known in _PROGRAMS.items() if programs & set(known.split()) for name in names.split()}
    for ecosystem in ecosystems():
        if programs & {*ecosystem.programs, *ecosystem.interpreters, *ecosystem.loaders}:
            found.update(ecosystem.languages)
    return found


def languages_made_in(files: ProjectFiles, folder: str) -> set[str]:
    """What make compiles by its built-in rules and by patterns, which no recipe shows. A Makefile may be generated."""
    path = files.first(folder, *makefile.NAMES)
    return set(_NATIVE.split()) if not path or _COMPILES_NATIVE.search(files.text(path)) else set()


def languages_tested_with(path: str) -> set[str]:
    """The file's language, and those in which its tests may be written."""
    language, ecosystem = language_of(path), ecosystem_of_path(path)
    if language is None:
        return set()
    family = next((names.split() for names in _PROGRAMS if language.name in names.split()), ())
    return {language.name, *family, *(ecosystem.languages if ecosystem else ())}


def host_languages(files: ProjectFiles, path: str) -> set[str]:
    """The languages of the projects around this file that build it as an extension."""
    language = language_of(path)
    name, folder = language.name if language else "", parent(path)
    hosts = {
        extension.host
        for extension in _EXTENSIONS
        if name in extension.languages.split()
        for file in (join(above, file) for above in upwards(folder) for file in extension.files.split())
        if file in files and re.search(extension.sign, files.text(file))
    }
    beside = (other for other in files.trusted.entries if other.endswith(".go") and parent(other) == folder)
    return hosts | {"go"} if name in _NATIVE.split() and any(beside) else hosts
