"""The commands that an instructions file writes down, each with what the words around it say of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from jobs.contracts.requirements import Document
from jobs.formats.markdown import Block, Fence, Heading, Item, Paragraph, Quote, Table, parse
from jobs.formats.sentences import sentences
from jobs.formats.shell import call_of, split

# `shunned` is for a command that is not to be typed, though a script may call it: "never run `pytest` directly".
Stance = Literal["offered", "aside", "shunned", "forbidden"]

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
_ASIDE = re.compile(
    r"\b(?:for example|e\.g|optional(?:ly)?|ci only|only (?:in|on) ci|(?:single|specific|one|individual) (?:test|file)"
    r"|(?:requires?|needs?) (?:[\w-]+ ){0,3}(?:docker|network|internet|credentials|\w*_?key|token|database|server))",
    re.I,
)
_OTHER_BUSINESS = re.compile(
    r"\b(?:releas\w+|deploy\w*|publish\w*|troubleshoot\w*|debugging|benchmarks?|profiling|documentation|docs)\b", re.I
)
_VERIFYING = re.compile(r"\b(?:test\w*|lint\w*|checks?|verif\w+|commands|before)\b", re.I)
_BARE_COMMAND = re.compile(r"(?:npm|pnpm|yarn|cargo|go|make) (?:run )?[\w:]+(?: \./\.\.\.)?")
_ASKS_TO_RUN = re.compile(r"(?:\b(?:run|running|with|via)|:|^) ?$", re.I)


@dataclass(frozen=True)
class Written:
    command: str
    source: str
    stance: Stance
    moves: tuple[str, ...] = ()  # the `cd`s before it


def written_commands(document: Document) -> list[Written]:
    """Every piece of code that could be a command. Whether it is one, and what for, is not decided here."""
    found: list[Written] = []
    blocks = parse(document.text.replace("\xa0", " "))  # which a shell would take for part of a word
    headings: list[tuple[Heading, Stance]] = []
    start = 0
    for at, block in enumerate((*blocks, None)):
        if block is None or isinstance(block, Heading):
            stance: Stance = next((stance for _, stance in headings if stance != "offered"), "offered")
            found += _in_blocks(blocks[start:at], document.source, stance)
            start = at + 1
        if isinstance(block, Heading):
            headings = [each for each in headings if each[0].level < block.level]
            headings.append((block, _stance_of_heading(block)))
    return found


def _stance_of_heading(heading: Heading) -> Stance:
    is_elsewhere = heading.level > 1 and _OTHER_BUSINESS.search(heading.text) and not _VERIFYING.search(heading.text)
    return "aside" if is_elsewhere else _stance_of_label(heading.text, "offered")


def _stance_of_label(text: str, outer: Stance) -> Stance:
    """What a lead-in or a comment says of the commands under it."""
    last = "".join(sentences(text)[-1:])
    if _BAN_ON_ALL.search(last):
        return "shunned" if _HAS_ALTERNATIVE.search(last) else "forbidden"
    return "aside" if outer == "offered" and _ASIDE.search(last) else outer


def _in_blocks(blocks: Sequence[Block], source: str, outer: Stance) -> Iterator[Written]:
    stance = outer
    for block in blocks:
        match block:
            case Paragraph():
                yield from _in_prose(block, source, outer)
                yield from _in_bare_lines(block, source, outer)
                leads_on = block.text.endswith(":") or block.text == block.bold_lead
                stance = _stance_of_label(block.text, outer) if leads_on else outer
            case Item():
                yield from _in_blocks((block.lead, *block.blocks), source, stance)
            case Quote():
                yield from _in_blocks(block.blocks, source, stance)
            case Fence() if block.language in _SHELLS:
                yield from _in_fence(block, source, stance)
            case Table():
                yield from _in_table(block, source, stance)


def _in_table(table: Table, source: str, outer: Stance) -> Iterator[Written]:
    for row in table.rows:
        stance = _stance_of_label(" ".join(cell.text for cell in row if not cell.code), outer)
        for title, cell in zip(table.header, row, strict=False):
            yield from _in_prose(cell, source, _stance_of_label(title.text, stance))


def _in_bare_lines(paragraph: Paragraph, source: str, stance: Stance) -> Iterator[Written]:
    """Some generators write commands with no backticks."""
    for line in paragraph.lines:
        if not line.code and ("&&" in line.text or _BARE_COMMAND.fullmatch(line.text)):
            yield from _chain(line.text, f"{source}:{line.line}", stance)


def _in_prose(paragraph: Paragraph, source: str, outer: Stance) -> Iterator[Written]:
    code = iter(paragraph.code)
    text = " ".join("".join(_CODE if span.is_code else span.text for span in paragraph.spans).split())
    for sentence in sentences(text):
        for mark in re.finditer(_CODE, sentence):
            span = next(code)
            before, after = sentence[max(0, mark.start() - 200) : mark.start()], sentence[mark.end() :][:200]
            stance = outer
            if span.is_struck or _BAN_BEFORE.search(before) or _BAN_AFTER.match(after):
                stance = "shunned" if _HAS_ALTERNATIVE.search(f"{before} {after}") else "forbidden"
            elif outer in ("shunned", "forbidden") and re.search(r"[,;(\u2014-] ?(?:always )?(?:use|run) $", before):
                stance = "offered"
            elif outer == "offered" and _is_aside(span.text, before, after):
                stance = "aside"
            yield from _chain(span.text, f"{source}:{span.line}", stance)


def _is_aside(code: str, before: str, after: str) -> bool:
    """Only the words up to the neighbouring code speak of this code. One bare word is mostly a tool's name."""
    near = f"{before.rpartition(_CODE)[2]} {re.split(f'[{_CODE};,]', after)[0] if _CODE in after else after}"
    return bool(_ASIDE.search(near)) or (" " not in code and "/" not in code and not _ASKS_TO_RUN.search(before))


def _in_fence(fence: Fence, source: str, outer: Stance) -> Iterator[Written]:
    lines = fence.text.split("\n")
    has_prompts = any(line.startswith("$ ") for line in lines)
    stance, held = outer, ""
    moves: tuple[str, ...] = ()
    for number, raw in enumerate(lines, fence.line + 1):
        text, held = held + raw, ""
        if text.endswith("\\"):
            held = text + "\n"
            continue
        line = split(text.removeprefix("$ "))
        if not line.commands:
            stance = _stance_of_label(line.comment, outer)
        elif len(line.commands) == 1 and (call := call_of(line.commands[0])).program == "cd":
            moves += call.arguments[:1]
        elif text.startswith("$ ") or not has_prompts:
            place = f"{source}:{number - text.count(chr(10))}"
            yield from _chain(text, place, _stance_of_label(line.comment, stance), moves)


def _chain(text: str, source: str, stance: Stance, moves: tuple[str, ...] = ()) -> Iterator[Written]:
    """Each link of `a && b` alone. A pipe or an `||` hides the exit code, so such a line is never offered."""
    line = split(text.removeprefix("$ "))
    if stance == "offered" and not line.operators <= {"&&"}:
        stance = "aside"
    for command in line.commands:
        call = call_of(command)
        if call.program == "cd":
            moves += call.arguments[:1]
        else:
            bare = command.removesuffix(")") if text.lstrip().startswith("(") else command
            yield Written(re.sub(r" {2,}(?=[^'\"]*$)", " ", bare), source, stance, moves)
