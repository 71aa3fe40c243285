"""The mechanical half of check 1: pages that still name what the change took away."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from urllib.parse import quote

from config.text import shorten, split_lines
from jobs.checks.docs.files import LostPaths, link_target
from jobs.checks.docs.loss import Loss
from jobs.checks.docs.modules import lost_modules
from jobs.checks.docs.passages import Passage, read_passages
from jobs.checks.docs.remains import WORD, Remains
from jobs.checks.docs.scripts import lost_scripts
from jobs.checks.docs.settings import lost_settings
from jobs.checks.docs.symbols import lost_symbols
from jobs.contracts.findings import Finding
from jobs.contracts.requirements import Document
from jobs.workspace.change import Change

_FILE_LINK = re.compile(r"\]\(([^()\s]+\.\w{1,4})[)#]")


def stale_mentions(change: Change, pages: Sequence[Document]) -> list[Finding]:
    """One finding for each thing on each page, at its first mention."""

    @cache
    def holding(word: str) -> list[tuple[Document, list[Passage]]]:
        """The pages that had the word before too. To name a thing while removing it is to explain the removal."""
        spellings = {word, quote(word)}

        def has(text: str) -> bool:
            return any(spelling in text for spelling in spellings)

        found = (page for page in pages if has(page.text) and has(_text_before(page, change)))
        return [(page, [each for each in passages(page) if has(each.text)]) for page in found]

    passages = cache(read_passages)
    findings: dict[tuple[str, str], Finding] = {}
    claimed: set[tuple[str, Passage]] = set()  # a path names its file and its folder, and is one fault
    for loss in _losses(change, pages):
        for page, suspects in holding(loss.word):
            found = [each for each in suspects if loss.is_named_in(each, page) and not loss.survives(each)]
            found = [each for each in found if loss.kind != "folder" or (page.source, each) not in claimed]
            if found:
                claimed |= {(page.source, each) for each in found}
                findings.setdefault((page.source, loss.name), _finding(loss, page, sorted({at.line for at in found})))
    return sorted(findings.values(), key=lambda finding: (finding.path, finding.line))


def dead_links(change: Change, pages: Sequence[Document]) -> Iterator[str]:
    """Notes on the pages that the change edits: links to files that neither commit has."""

    def is_dead(link: str, page: Document) -> bool:
        target = link_target(link, page.source)
        # Such links are for a site's generator to resolve.
        if target is None or link.startswith("/") or target.startswith("..") or target.endswith(".html"):
            return False
        return target not in change.head and target not in change.base

    for page in (page for page in pages if page.source in change.by_path):
        if dead := {link for link in _FILE_LINK.findall(page.text) if is_dead(link, page)}:
            for passage in dict.fromkeys(read_passages(page)):
                if passage.kind == "link" and passage.text.partition("#")[0] in dead:
                    yield f"{page.source}:{passage.line} links to `{shorten(passage.text, 120)}`, which is not there."


def _losses(change: Change, pages: Sequence[Document]) -> Iterator[Loss]:
    remains = Remains(change.head)
    yield from LostPaths(change, remains)
    yield from lost_modules(change, remains)
    shrunk = [file for file in change.files if file.removed_lines]
    vocabulary = {word for page in pages for word in WORD.findall(page.text)} if shrunk else set()
    for file in shrunk:
        yield from lost_settings(change, file, remains)
        yield from lost_scripts(change, file)
        yield from lost_symbols(change, file, remains, vocabulary)


def _text_before(page: Document, change: Change) -> str:
    file = change.by_path.get(page.source)
    return change.old_text(file) if file else page.text


def _finding(loss: Loss, page: Document, lines: list[int]) -> Finding:
    fate = f"moves to `{loss.successor}`" if loss.successor else "removes"
    origin = "" if loss.home == loss.name else f" from `{loss.home}`"
    others = f" It is also on line{'s' * (len(lines) > 2)} {', '.join(map(str, lines[1:10]))}." if lines[1:] else ""
    return Finding.of(
        "docs-alignment",
        f"`{page.source}` still names the {loss.kind} `{loss.name}`, which this change {fate}{origin}.",
        anchor=f"{loss.kind} {loss.name}",
        path=page.source,
        line=lines[0],
        suggestion=("Name the new path." if loss.successor else "Update the page, or restore what it names.") + others,
        evidence=shorten(split_lines(page.text)[lines[0] - 1], 300),
    )
