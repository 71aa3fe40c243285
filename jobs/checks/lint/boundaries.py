"""Import rules: those of the policy, and those that CLAUDE.md or AGENTS.md states beyond doubt.

A sentence counts only if the whole of it has one of a few shapes. One with a condition is left to the model.
"""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.globs import pattern_error
from config.policy import Policy
from jobs.contracts.requirements import Document

_MAX_SENTENCE_CHARACTERS = 400
_PLACE = r"(?:`[^`\s]+`|[\w@.*-]+/(?:[\w@.*/-]*[\w*/])?)"
_ONE = rf"(?:the )?{_PLACE}(?: (?:folder|directory|package|module|layer))?"
_MANY = rf"{_ONE}(?:(?:,|,? or|,? and|,? nor) (?:from )?{_ONE})*"
_THINGS = r"(?:code|files?|modules?|components?|packages?|anything)"
_IN = r"(?:in|under|inside|within|from)"
_NEVER = r"(?:(?:must|may|should|shall|can|does|do) ?(?:not|never)|(?:must|should|ca|does|do)n['\u2019]t|never)"
_IMPORT = rf"(?:directly )?(?:imports?|depends? on)(?: directly)?(?: {_THINGS})?(?: {_IN})?"
_SHAPES = [  # compiled when first needed, as that is slow and most reviews never do
    rf"(?:[\w ]{{1,30}}: )?{shape}(?: directly)?(?: \(.*\))?(?:(?:[;:]| [-\u2013\u2014]+|, use) .*|[.!])?"
    for shape in (
        rf"(?:{_THINGS} {_IN} )?(?P<source>{_MANY})(?: {_THINGS})? {_NEVER} {_IMPORT} (?P<deny>{_MANY})",
        rf"(?:nothing|no {_THINGS}) {_IN} (?P<source>{_MANY}) (?:(?:may|can|should) )?{_IMPORT} (?P<deny>{_MANY})",
        rf"(?:{_NEVER}|no) {_IMPORT} (?P<deny>{_MANY})(?: directly)? (?:{_IN}|into) (?P<source>{_MANY})",
    )
]
_QUALIFIED = re.compile(
    r"\b(?:except\w*|unless|other than|apart from|but|however|allowed|fine|ok|okay|if|when|until|ideally|prefer\w*"
    r"|example|e\.g|obsolete|outdated|old|longer|previously|formerly|future|todo)\b",
    re.IGNORECASE,
)
_FENCE = re.compile(r"\s*(```|~~~)")
_BLOCK_START = re.compile(r"\s*(?:[-*+•]|\d+[.)]|#+)\s+(?:\[[ xX]\]\s+)?")
_HTML_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_EMPHASIS = re.compile(r"(`[^`]*`|[\w-]*/[\w./-]*\*+[\w*./-]*)|\*+|\b__?(?=[A-Za-z]+[ _])|(?<=[A-Za-z])__?\b")


@dataclass(frozen=True)
class ImportRule:
    source: tuple[str, ...]
    deny: tuple[str, ...]
    origin: str  # the rule and where it stands, in words for a finding
    covers_tests: bool


def import_rules(policy: Policy, instructions: Sequence[Document]) -> list[ImportRule]:
    rules = [
        ImportRule(
            each.source, each.deny, f"The policy forbids {_code(each.source)} to import {_code(each.deny)}.", True
        )
        for each in policy.boundaries
    ]
    return rules + [rule for document in instructions for rule in _stated_in(document)]


def _code(patterns: Sequence[str]) -> str:
    return ", ".join(f"`{each}`" for each in patterns)


def _stated_in(document: Document) -> Iterator[ImportRule]:
    folder = posixpath.dirname(document.source)
    for block in _blocks(document.text):
        if _QUALIFIED.search(re.sub(_PLACE, "", block) if len(block) < 5000 else block):
            continue
        for sentence in re.split(r"(?<=[.!]) ", block):
            if len(sentence) > _MAX_SENTENCE_CHARACTERS or not re.search("import|depend", sentence, re.IGNORECASE):
                continue
            plain = _EMPHASIS.sub(r"\1", sentence)
            if match := next(filter(None, (re.fullmatch(shape, plain, re.IGNORECASE) for shape in _SHAPES)), None):
                origin = f'{document.source} says: "{sentence}"'
                yield ImportRule(_patterns(match["source"], folder), _patterns(match["deny"], folder), origin, False)


def _blocks(text: str) -> Iterator[str]:
    """Paragraphs and list items, each on one line, without code blocks and comments."""
    lines: list[str] = []
    fence = None
    for line in [*_HTML_COMMENT.sub("", text).split("\n"), ""]:
        mark, start = _FENCE.match(line), _BLOCK_START.match(line)
        if lines and (mark or start or not line.strip() or lines[0].startswith("#")):
            yield " ".join(_BLOCK_START.sub("", lines[0], count=1).split() + " ".join(lines[1:]).split())
            lines = []
        if mark and fence in (None, mark[1]):
            fence = None if fence else mark[1]
        elif not fence and line.strip():
            lines.append(line)


def _patterns(places: str, folder: str) -> tuple[str, ...]:
    """People name a place from the root or from the document's folder, leave `src/` out, and dot their modules."""
    names = [each.strip("`").removeprefix("./").strip("/") for each in re.findall(_PLACE, places)]
    paths = [
        each if "/" in each else each.removeprefix("crate::").replace("::", "/").replace(".", "/") for each in names
    ]
    roots = dict.fromkeys(("", "src", folder, posixpath.join(folder, "src")))
    placed = [posixpath.join(root, path) + end for path in paths for root in roots for end in ("", ".py", ".rs")]
    return tuple(each for each in dict.fromkeys([*names, *placed]) if each and not pattern_error(each))
