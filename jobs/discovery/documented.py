"""The commands that an instructions file writes down, each with what the words around it say of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from config.text import sentences
from jobs.contracts.requirements import Document
from jobs.ecosystems.registry import call_of, ecosystems
from jobs.formats.markdown import Block, Fence, Heading, Item, Paragraph, Quote, Table, parse
from jobs.formats.shell import split

# `indirect` is for a command that is not to be typed, though a script may call it: "never run this directly".
Advice = Literal["run", "mentioned", "indirect", "forbidden"]

_SHELLS = ("", "bash", "sh", "shell", "zsh", "console", "shell-session", "terminal", "text", "txt")
_CODE = "\0"
_NEGATION = r"(?:\b(?:never|not|avoid|no need to|instead of|rather than)|n['\u2019]t)"
_VERB = r"(?:run|use|call|invoke|execute|running|using|calling)"
_BAN_BEFORE = re.compile(
    rf"(?:{_NEGATION}:? (?:(?:ever|directly|try to) )?(?:{_VERB} (?:(?!with(?:out)?\b)[\w-]+ ){{0,4}})?"
    rf"|(?:forbidden|prohibited|banned|wrong|bad|[❌🚫]):? )\(?(?:{_CODE}(?:,? (?:n?or|and) |, | ?/ ?))*$",
    re.I,
)
_BAN_AFTER = re.compile(
    rf"\W*(?:(?:is|are) )?(?:forbidden|prohibited|banned|deprecated|broken|not allowed|(?:must|should) (?:not|never)"
    rf" be (?:run|used)|(?:never|do not|don't) {_VERB}(?! {_CODE}| with))",
    re.I,
)
_BAN_ON_ALL = re.compile(
    rf"^\W*(?:forbidden|prohibited|banned|never|don['\u2019]?ts?|do not|avoid|wrong|bad)(?: commands| do this)?\W*$"
    rf"|{_NEGATION}(?: to)? {_VERB}(?: (?:any of )?(?:these|this|it|the following)\b|\W*$|\W*[(\u2014-])|^[❌🚫]",
    re.I,
)
_HAS_ALTERNATIVE = re.compile(rf"\b(?:directly|bare|raw|plain|instead|rather|wrong|bad)\b|\buse {_CODE}|❌", re.I)
_OPTIONAL = re.compile(
    r"\b(?:for example|e\.g|optional(?:ly)?|ci only|only (?:in|on) ci|(?:single|specific|one|individual) (?:test|file)"
    r"|(?:requires?|needs?) (?:[\w-]+ ){0,3}(?:docker|network|internet|credentials|\w*_?key|token|database|server))",
    re.I,
)
_OTHER_TOPICS = re.compile(
    r"\b(?:releas\w+|deploy\w*|publish\w*|troubleshoot\w*|debugging|benchmarks?|profiling|documentation|docs)\b", re.I
)
_VERIFYING = re.compile(r"\b(?:test\w*|lint\w*|checks?|verif\w+|commands|before)\b", re.I)
_BARE_COMMAND = re.compile(r"(\w+) (?:run )?[\w:]+(?: \./\.\.\.)?")
_LONE_CD = re.compile(r"cd ([\w./-]+)")
_LISTS_FILES = re.compile(r"\W*(?:file|path|folder|director|module|location)", re.I)
_ASKS_TO_RUN = re.compile(r"(?:\b(?:run|running|with|via)|:|^) ?$", re.I)


class DocumentedCommand(NamedTuple):
    command: str
    source: str
    advice: Advice
    cd_targets: tuple[str, ...] = ()  # of the `cd`s before it


def documented_commands(document: Document) -> list[DocumentedCommand]:
    """Every piece of code that could be a command. Whether it is one, and what for, is not decided here."""
    found: list[DocumentedCommand] = []
    blocks = parse(document.text.replace("\xa0", " "))  # which a shell would take for part of a word
    headings: list[tuple[Heading, Advice]] = []
    start = 0
    for at, block in enumerate((*blocks, None)):
        if block is None or isinstance(block, Heading):
            advice: Advice = next((advice for _, advice in headings if advice != "run"), "run")
            cd_targets = tuple(target for heading, _ in headings for target in _cd_targets(heading.title))
            found += _after(cd_targets, _in_blocks(blocks[start:at], document.source, advice))
            start = at + 1
        if isinstance(block, Heading):
            headings = [outer for outer in headings if outer[0].level < block.level]
            is_elsewhere = block.level > 1 and _OTHER_TOPICS.search(block.text) and not _VERIFYING.search(block.text)
            headings.append((block, "mentioned" if is_elsewhere else _advice_of_label(block.text, "run")))
    return found


def _advice_of_label(text: str, outer: Advice) -> Advice:
    """What a lead-in or a comment says of the commands under it."""
    last = "".join(sentences(text)[-1:])
    if _BAN_ON_ALL.search(last):
        return "indirect" if _HAS_ALTERNATIVE.search(last) else "forbidden"
    return "mentioned" if outer == "run" and _OPTIONAL.search(last) else outer


def _in_blocks(blocks: Sequence[Block], source: str, outer: Advice) -> Iterator[DocumentedCommand]:
    """A `cd` that stands alone in a paragraph, or at the head of a list item, holds for what is listed under it."""
    advice = outer
    cd_targets: tuple[str, ...] = ()
    for block in blocks:
        match block:
            case Paragraph():
                cd_targets = _cd_targets(block)
                yield from _in_prose(block, source, outer)
                yield from _in_bare_lines(block, source, outer)
                leads_on = block.text.endswith(":") or block.text == block.bold_lead
                advice = _advice_of_label(block.text, outer) if leads_on else outer
            case Item():
                yield from _after(cd_targets, _in_blocks((block.lead, *block.blocks), source, advice))
            case Quote():
                yield from _in_blocks(block.blocks, source, advice)
            case Fence() if block.language in _SHELLS:
                yield from _after(cd_targets, _in_fence(block, source, advice))
            case Table():
                yield from _after(cd_targets, _in_table(block, source, advice))


def _cd_targets(paragraph: Paragraph) -> tuple[str, ...]:
    return tuple(found[1] for span in paragraph.code if (found := _LONE_CD.fullmatch(span.text)))[-1:]


def _after(cd_targets: tuple[str, ...], commands: Iterable[DocumentedCommand]) -> Iterator[DocumentedCommand]:
    return (command._replace(cd_targets=cd_targets + command.cd_targets) for command in commands)


def _in_table(table: Table, source: str, outer: Advice) -> Iterator[DocumentedCommand]:
    for row in table.rows:
        advice = _advice_of_label(" ".join(cell.text for cell in row if not cell.code), outer)
        for title, cell in zip(table.header, row, strict=False):
            if not _LISTS_FILES.match(title.text):
                yield from _in_prose(cell, source, _advice_of_label(title.text, advice))


def _in_bare_lines(paragraph: Paragraph, source: str, advice: Advice) -> Iterator[DocumentedCommand]:
    """Some generators write commands with no backticks."""
    programs = ("make", *(name for ecosystem in ecosystems() for name in ecosystem.unquoted_programs))
    for line in paragraph.lines:
        bare = _BARE_COMMAND.fullmatch(line.text)
        if not line.code and ("&&" in line.text or (bare and bare[1] in programs)):
            yield from _chain(line.text, f"{source}:{line.line}", advice)


def _in_prose(paragraph: Paragraph, source: str, outer: Advice) -> Iterator[DocumentedCommand]:
    code = iter(paragraph.code)
    cd_targets: tuple[str, ...] = ()
    text = " ".join("".join(_CODE if span.is_code else span.text for span in paragraph.spans).split())
    for sentence in sentences(text):
        for mark in re.finditer(_CODE, sentence):
            span = next(code)
            before, after = sentence[max(0, mark.start() - 200) : mark.start()], sentence[mark.end() :][:200]
            advice = outer
            if span.is_struck or _BAN_BEFORE.search(before) or _BAN_AFTER.match(after):
                advice = "indirect" if _HAS_ALTERNATIVE.search(f"{before} {after}") else "forbidden"
            elif outer in ("indirect", "forbidden") and re.search(r"[,;(\u2014-] ?(?:always )?(?:use|run) $", before):
                advice = "run"
            elif outer == "run" and (
                _is_only_mentioned(span.text, before, after) or (span.link and " " not in span.text)
            ):
                advice = "mentioned"
            if lone := _LONE_CD.fullmatch(span.text):
                cd_targets = (lone[1],)
            yield from _chain(span.text, f"{source}:{span.line}", advice, cd_targets)


def _is_only_mentioned(code: str, before: str, after: str) -> bool:
    """Only the words up to the neighbouring code speak of this code. One bare word is mostly a name or a path."""
    near = f"{before.rpartition(_CODE)[2]} {re.split(f'[{_CODE};,]', after)[0] if _CODE in after else after}"
    return bool(_OPTIONAL.search(near)) or (
        " " not in code and not code.startswith("./") and not _ASKS_TO_RUN.search(before)
    )


def _in_fence(fence: Fence, source: str, outer: Advice) -> Iterator[DocumentedCommand]:
    lines = fence.text.split("\n")
    has_prompts = any(line.startswith("$ ") for line in lines)
    advice, continued = outer, ""
    cd_targets: tuple[str, ...] = ()
    for number, raw in enumerate(lines, fence.line + 1):
        text, continued = continued + raw, ""
        if text.endswith("\\"):
            continued = text + "\n"
            continue
        line = split(text.removeprefix("$ "))
        if not line.commands:
            advice = _advice_of_label(line.comment, outer)
        elif len(line.commands) == 1 and (call := call_of(line.commands[0])).program == "cd":
            cd_targets += call.arguments[:1]
        elif text.startswith("$ ") or not has_prompts:
            place = f"{source}:{number - text.count(chr(10))}"
            yield from _chain(text, place, _advice_of_label(line.comment, advice), cd_targets)


def _chain(text: str, source: str, advice: Advice, cd_targets: tuple[str, ...] = ()) -> Iterator[DocumentedCommand]:
    """Each link of `a && b` alone. A pipe or an `||` hides the exit code, so such a line is only mentioned."""
    line = split(text.removeprefix("$ "))
    if advice == "run" and not line.operators <= {"&&"}:
        advice = "mentioned"
    for command in line.commands:
        call = call_of(command)
        if call.program == "cd":
            cd_targets += call.arguments[:1]
        else:
            bare = command.removesuffix(")") if text.lstrip().startswith("(") else command
            yield DocumentedCommand(re.sub(r" {2,}(?=[^'\"]*$)", " ", bare), source, advice, cd_targets)
