"""The commands that a plan says to run, and the programs that they start. Nothing here runs anything."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from jobs.ecosystems.files import ProjectFiles, join, parent
from jobs.ecosystems.node import scripts_of
from jobs.ecosystems.scripts import ScriptCall, script_call
from jobs.formats import makefile
from jobs.formats.markdown import LIST_MARKER, comment_lines
from jobs.formats.shell import Call, call_of, split
from jobs.plan.draft import Draft, DraftLine
from jobs.plan.safe_edits import without_comments

_LONGEST_COMMAND = 500
_MOST_COMMANDS_ON_A_LINE = 60
_LONGEST_SCRIPT = 50_000
_INTERPRETERS = ("node", "tsx", "bun", "python", "bash", "sh")
_HELPER = re.compile(r"(?:^|/)(?:scripts/[^/]+|(?:build|check|typecheck|ci)[\w-]{0,40})\.(?:[cm]?[jt]s|py)$")
_STARTS_A_PROGRAM = re.compile(r"exec|spawn|resolve|run|call")
_STRING = re.compile(r"""["'`]([\w@./ &=:-]{1,200})["'`]""")
_CODE = re.compile(r"`([^`]+)`")
_BARE = re.compile(r"\b(?:[Rr]un|[Ee]xecute|with|via):? +(?=([a-z][^`,;()]{1,80}))")
_LEAD = re.compile(rf"[ \t>]*(?:{LIST_MARKER}|\$ +)?(?:\[.\] +)?")
_REFUSAL = re.compile(
    r"\b(?:skip\w*|without|instead of|remove|drop|never|not|no need|don.t|won.t)\b"
    r"(?: +(?:to|run|running|use|the))* *`?$",
    re.I,
)
_PATH = re.compile(r"[\w./@-]{1,300}")


@dataclass(frozen=True)
class Mention:
    line: DraftLine
    command: str
    call: Call
    folders: tuple[str, ...]  # where it may be meant to run, the likeliest first


def paths_named(draft: Draft) -> list[str]:
    words = {word for line in draft.lines for word in _PATH.findall(line.text) if "/" in word}
    return sorted(path for word in words if not (path := posixpath.normpath(word)).startswith(("/", "..")))


def mentions(draft: Draft, files: ProjectFiles) -> Iterator[Mention]:
    """In code spans, on lines of their own, and after "run". Not those in comments, or that are to be left out."""
    homes = (files.nearest(parent(path), "package.json") for path in paths_named(draft))
    usual = tuple(dict.fromkeys([".", *sorted(home for home in homes if home)]))
    for line in _outside_comments(draft):
        for script in islice(_scripts_on(without_comments(line.text).replace("\xa0", " ")), _MOST_COMMANDS_ON_A_LINE):
            folders = usual
            for command, call in _calls(script[:_LONGEST_COMMAND]):
                if call.program == "cd" and call.operands:
                    folders = (join(folders[0], call.operands[0]),)
                yield Mention(line, command, call, folders)


def started_by(call: Call, folder: str, files: ProjectFiles, seen: set[tuple[str, str]]) -> Iterator[Call]:
    """The call itself, and all that it reaches through package scripts, make targets and script files."""
    yield call
    for home, name, body in _bodies(call, folder, files):
        if (home, name) not in seen:
            seen.add((home, name))
            for command in split(body).commands:
                yield from started_by(call_of(command), home, files, seen)


@lru_cache(maxsize=32_768)
def _calls(script: str) -> tuple[tuple[str, Call], ...]:
    """Every pass reads the same lines again."""
    return tuple((command, call_of(command)) for command in split(script).commands)


def _bodies(call: Call, folder: str, files: ProjectFiles) -> Iterator[tuple[str, str, str]]:
    if call.program == "make" and (path := files.first(folder, *makefile.NAMES)):
        targets = makefile.read_targets(files.text(path))
        for name in (each for each in call.operands or list(targets)[:1] if each in targets):
            first = (f"make {each}" for each in targets[name].prerequisites)
            yield folder, f"make {name}", "\n".join([*first, *targets[name].recipe])
    if (path := _script_file(call, folder)) and (text := files.text(path)[:_LONGEST_SCRIPT]):
        yield folder, path, text if path.endswith(".sh") else _commands_in_strings(text)
    for script in _scripts_called(call):
        for home in script.packages(files, folder):
            scripts = scripts_of(files, home)
            names = (f"pre{script.name}", script.name, f"post{script.name}") if script.name in scripts else ()
            yield from ((home, name, scripts[name]) for name in names if name in scripts)
            if not names and script.may_be_program:
                yield home, script.name, " ".join([script.name, *script.arguments])


def _script_file(call: Call, folder: str) -> str | None:
    name = next(iter(call.operands), "") if call.program in _INTERPRETERS else call.program
    is_helper = name.endswith(".sh") or _HELPER.search(name)
    return join(folder, name) if is_helper else None


def _commands_in_strings(source: str) -> str:
    """A build script names the programs that it starts in strings, such as `'typescript/bin/tsc'`."""
    code = (line for line in source.split("\n") if not line.lstrip().startswith(("//", "#", "*", "/*")))
    strings = (found[1] for line in code if _STARTS_A_PROGRAM.search(line) for found in _STRING.finditer(line))
    return "\n".join(each.rpartition("bin/")[2] for each in strings)


def _scripts_called(call: Call) -> list[ScriptCall]:
    if call.program in ("run-s", "run-p", "npm-run-all"):
        return [ScriptCall(name, ()) for name in call.operands]
    return [script] if (script := script_call(call)) else []


def _scripts_on(text: str) -> Iterator[str]:
    lead = _LEAD.match(text)
    yield text[lead.end() if lead else 0 :].partition("`")[0]
    for found in (*_CODE.finditer(text), *_BARE.finditer(text)):
        if not _REFUSAL.search(text[max(0, found.start(1) - 40) : found.start(1)]):
            yield found[1].rstrip(". ")


def _outside_comments(draft: Draft) -> Iterator[DraftLine]:
    for path in draft.paths:
        hidden = comment_lines(draft.text(path).replace("\r", " "))
        yield from (line for number, line in enumerate(draft.file(path), 1) if number not in hidden)
