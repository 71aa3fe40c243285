"""The commands that a plan says to run, and the programs that they start. Nothing here runs anything."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from jobs.ecosystems.files import ProjectFiles, join, parent
from jobs.ecosystems.launchers import call_of
from jobs.ecosystems.registry import ecosystem_of_path, ecosystems
from jobs.formats.markdown import LIST_MARKER, comment_lines
from jobs.formats.shell import Call, split
from jobs.plan.draft import Draft, DraftLine
from jobs.plan.safe_edits import without_comments
from jobs.projects.tracer import CommandTracer

_LONGEST_COMMAND = 500
_MOST_COMMANDS_ON_A_LINE = 60
_LONGEST_SCRIPT = 50_000
_HELPER = re.compile(r"(?:^|/)(?:scripts/[^/]+|(?:build|check|typecheck|ci)[\w-]{0,40})\.\w+$")
_STARTS_A_PROGRAM = re.compile(r"exec|spawn|resolve|run|call")
_STRING = re.compile(r"""["'`]([\w@./ &=:-]{1,200})["'`]""")
_CODE = re.compile(r"`([^`]+)`")
_BARE = re.compile(r"\b(?:[Rr]un|[Ee]xecute|with|via):? +(?=([a-z][^`,;()]{1,80}))")
_LEAD = re.compile(rf"[ \t>]*(?:{LIST_MARKER}|\$ +)?(?:\[.\] +)?")
_NEGATION = re.compile(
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
    manifests = [name for ecosystem in ecosystems() for name in ecosystem.script_manifests]
    projects = (files.nearest(parent(path), *manifests) for path in paths_named(draft))
    usual = tuple(dict.fromkeys([".", *sorted(filter(None, projects))]))
    for line in _outside_comments(draft):
        for script in islice(_scripts_on(without_comments(line.text).replace("\xa0", " ")), _MOST_COMMANDS_ON_A_LINE):
            folders = usual
            for command in split(script[:_LONGEST_COMMAND]).commands:
                call = call_of(command)
                if call.program == "cd" and call.operands:
                    folders = (join(folders[0], call.operands[0]),)
                yield Mention(line, command, call, folders)


def started_by(mention: Mention, files: ProjectFiles, tracer: CommandTracer) -> Iterator[Call]:
    """The mentioned call, and all that it reaches through package scripts, make targets and script files."""
    pending = [(mention.command, folder) for folder in mention.folders]
    for script, start in pending:
        for folder, call in tracer.trace(script, start).calls:
            yield call
            helper = (_commands_in_helper(call, folder, files), folder)
            if helper not in pending:
                pending.append(helper)


def _commands_in_helper(call: Call, folder: str, files: ProjectFiles) -> str:
    """A build script in a programming language names the programs that it starts in strings, such as `'x/bin/y'`."""
    runners = (name for ecosystem in ecosystems() for name in (*ecosystem.interpreters, *ecosystem.loaders))
    path = call.operands[0] if call.operands and call.program in runners else call.program
    if not (_HELPER.search(path) and (ecosystem := ecosystem_of_path(path)) and ecosystem.interpreters):
        return ""
    lines = files.text(join(folder, path))[:_LONGEST_SCRIPT].split("\n")
    code = (line for line in lines if not line.lstrip().startswith(("//", "#", "*", "/*")))
    strings = (found[1] for line in code if _STARTS_A_PROGRAM.search(line) for found in _STRING.finditer(line))
    return "\n".join(string.rpartition("bin/")[2] for string in strings)


def _scripts_on(text: str) -> Iterator[str]:
    lead = _LEAD.match(text)
    yield text[lead.end() if lead else 0 :].partition("`")[0]
    for found in (*_CODE.finditer(text), *_BARE.finditer(text)):
        if not _NEGATION.search(text[max(0, found.start(1) - 40) : found.start(1)]):
            yield found[1].rstrip(". ")


def _outside_comments(draft: Draft) -> Iterator[DraftLine]:
    for path in draft.paths:
        hidden = comment_lines(draft.text(path).replace("\r", " "))
        yield from (line for number, line in enumerate(draft.file(path), 1) if number not in hidden)
