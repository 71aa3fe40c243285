"""What a pull request says of itself in ordinary words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from config.text import shorten
from jobs.formats.markdown import Block, Item, Paragraph, parse
from jobs.workspace.repository import Commit

_MAX_SENTENCE = 400
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s|\sbut\s")
_TESTS_PASS = re.compile(
    r"\b(?:tests?|test suite|suite|specs|pytest|jest|vitest)"
    r"(?: (?:are|is|all|still|now|continues? to))* (?:pass(?:es|ed|ing)?|green)\b"
    r"(?! (?:an?|the|in an?|through|it|them|null|none)\b)"
    r"|\bpass(?:es|ed|ing) (?:all (?:the )?|the )(?:\w+ )?tests\b"
)
_ADDS_TESTS = re.compile(
    r"\b(?:add(?:s|ed)?|wrote|includes?)(?: (?!(?:to|for|in|of|from|on|and|the|that|when|with)\b)[\w-]+){0,3}"
    r" (?:tests|test cases?|(?<=\w )(?:regression|unit|a) test|test(?= for\b| that\b|\.?$))\b"
    r"|\badd(?:s|ed)? a (?:regression |unit )?test\b(?! (?:script|command|helper|runner|job|step|config|util))"
    r"|\btests? (?:were |was |have been |has been |are )?added\b(?! ?(?:/|or\b))"
)
_SAME_BEHAVIOUR = re.compile(
    r"\bno (?:(?:functional|behaviou?r(?:al)?|logic)(?: or \w+)? changes?|changes? (?:in|to) (?:behaviou?r|function))"
    r"|\b(?:does not|doesn't|without) (?:chang|alter)\w+ (?:any |the )?(?:behaviou?r|functionality)(?! of| for| when)"
    r"|^behaviou?r (?:is |stays |remains )?(?:unchanged|the same)\W*$|\bpure(?:ly a)? refactor|\[nfc\]|\(nfc\)"
)
_REFACTOR = re.compile(r"\W*refactor(?:s|ed|ing)?\b(?!(?:\([^)]*\))?!)")
_NO_BEHAVIOUR_TYPE = re.compile(r"\W*(?:refactor|perf|style|chore|docs?|tests?|ci|build|revert|bump)\b")
_NEW = re.compile(
    r"\W*(?:[\w./-]+: )?(?:feat(?:ure)?|new feature|add(?:s|ed)?|implement(?:s|ed)?|introduces?|supports?)\b"
)
_FIX = re.compile(r"\W*(?:[\w./-]+: )?(?:(?:bug ?|hot)?fix(?:es|ed)?|handles?|prevents?|corrects?|resolves?)\b")
_WITHDRAWAL = re.compile(
    r"\W*(?:[\w./()-]+!?: )?(?:(?:drop|remove)[sd]? (?:\S+ ){0,3}?(?:support|deprecated)|stop supporting|reverts?)\b"
    r"|\w+(?:\([^)]*\))?!: (?:drop|remove)\b"
)
_SUBJECT = re.compile(r"^this (?:pr|pull request|change|commit|patch) ")
_NOT_BEHAVIOUR = re.compile(
    r"^[^,]{0,30}?\b(?:tests?|typos?|docs?|documentation|docstrings?|comments?|lint\w*|types?|typing|annotations?|mypy"
    r"|ci|readme|warnings?|formatting|flaky|coverage|clippy|benchmarks?|examples?|changelog)\b"
)
_HEDGE = re.compile(
    r"\b(?:not|no|never|none|without|cannot|if|unless|until|once|should|must|will|would|may|might|todo|please|whether"
    r"|ensure|make sure|verify|check that|needs?|some|most|only|before|previously)\b|n't\b"
)
_EXCEPTION = re.compile(
    r"\b(?:except|apart from|other than|besides|aside from|beyond|for existing|unless|n/a|or updated?)\b|\?$"
    r"|\b(?:if|where|when|as) (?:applicable|needed|necessary|appropriate|relevant)|[:-] (?:no|none|not yet)\W*$"
)


@dataclass(frozen=True)
class Claims:
    """Each is the sentence that makes the claim, or None."""

    tests_pass: str | None = None
    adds_tests: str | None = None
    same_behaviour: str | None = None
    fix: str | None = None
    new_behaviour: str | None = None
    withdrawal: str | None = None  # a headline that says that the product is meant to do less


def read_claims(title: str, description: str, commits: Sequence[Commit]) -> Claims:
    """A commit speaks for the whole change only where it is the only one."""
    own = [commit for commit in commits if len(commit.parents) < 2]
    headlines = [_without_code(each) for each in ([title] if title.strip() else [commit.subject for commit in own])]
    texts = [description, *(commit.body for commit in own if len(own) == 1)]
    said = [sentence for text in texts for sentence in _sentences(parse(text))]
    about_all = [*(headlines if len(headlines) == 1 else ()), *said]
    is_refactor = bool(headlines) and all(_REFACTOR.match(each.lower()) for each in headlines)
    is_upkeep = bool(headlines) and all(_NO_BEHAVIOUR_TYPE.match(each.lower()) for each in headlines)
    announced = [] if is_upkeep else [*headlines, *said]
    fix, new = _announcing(_FIX, announced), _announcing(_NEW, announced)
    same = _stating(_SAME_BEHAVIOUR, about_all) or (headlines[0] if is_refactor else None)
    if same and (_announcing(_FIX, headlines) or _announcing(_NEW, headlines)):
        same = None  # said of a part of the change
    return Claims(
        tests_pass=_stating(_TESTS_PASS, about_all),
        adds_tests=_stating(_ADDS_TESTS, about_all),
        same_behaviour=same,
        fix=None if same else fix,
        new_behaviour=None if same else new,
        withdrawal=None if same else _announcing(_WITHDRAWAL, headlines),
    )


def _sentences(blocks: Iterable[Block]) -> Iterator[str]:
    """Headings, quotes, code, struck-out words and unticked boxes are not the author's word."""
    for block in blocks:
        if isinstance(block, Paragraph):
            yield from _split(block)
        elif isinstance(block, Item) and block.checked is not False:
            yield from _split(block.lead)
            yield from _sentences(block.blocks)


def _split(paragraph: Paragraph) -> list[str]:
    text = "".join("…" if span.is_code or span.is_struck else span.text for span in paragraph.spans)
    return [shorten(each, _MAX_SENTENCE) for each in _SENTENCE_END.split(_without_code(text)) if each]


def _without_code(text: str) -> str:
    return " ".join(re.sub(r'`[^`]{0,200}`|["“][^"”]{0,200}["”]', "…", text.replace("\u2019", "'")).split())


def _stating(claim: re.Pattern[str], sentences: Iterable[str]) -> str | None:
    for sentence in sentences:
        plain = sentence.lower()
        found = claim.search(plain)
        if found and not _HEDGE.search(plain[: found.start()].rpartition(",")[2]) and not _EXCEPTION.search(plain):
            return sentence
    return None


def _announcing(opening: re.Pattern[str], sentences: Iterable[str]) -> str | None:
    """The first that opens with such a verb, and is about more than tests, types or documents."""
    for sentence in sentences:
        plain = _SUBJECT.sub("", sentence.lower())
        if (found := opening.match(plain)) and not _NOT_BEHAVIOUR.match(plain[found.end() :]):
            return sentence
    return None
