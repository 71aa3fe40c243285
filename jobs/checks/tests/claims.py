"""What a pull request claims in its title and description, and whether the diff and the runs agree."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from config.text import plural, sentences, shorten
from jobs.checks.tests.changed_tests import ChangedTests
from jobs.checks.tests.messages import listed, title_of
from jobs.checks.tests.overlays import belongs_to_tests
from jobs.contracts.findings import Finding, Phrase
from jobs.formats.markdown import Block, Item, Paragraph, parse
from jobs.languages.nodes import FUNCTIONS, line_of
from jobs.languages.registry import dialect_of
from jobs.languages.roles import role_of
from jobs.languages.source import read_source
from jobs.languages.testing import all_test_support, has_inline_tests
from jobs.runners.registry import RUNNERS, is_runner_config
from jobs.runners.results import TestRun
from jobs.runners.trace import Trace
from jobs.workspace.change import Change, FileChange
from jobs.workspace.git import Commit

_MAX_SENTENCE = 400
_RUNNER_NAMES = "|".join(runner.name for runner in RUNNERS.values() if runner.names_the_suite)
_TESTS_PASS = re.compile(
    rf"\b(?:tests?|test suite|suite|specs|{_RUNNER_NAMES})"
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
_REFACTOR = re.compile(r"\W*refactor(?:s|ed|ing)?\b(?!(?:\([^)]*\))?!)(?!.*(?:[:,;]| and) fix)")
_NO_BEHAVIOUR_TYPE = re.compile(r"\W*(?:refactor|perf|style|chore|docs?|tests?|ci|build|revert|bump)\b")
_TIDYING = re.compile(
    r"(?![^:]*!:)\W*+(?:(?:perf|style|chore|docs?|tests?|ci|build)[(:]|bump|(?:[\w./()-]+: )?"
    r"(?:simplif|tid[yi]|clean|speed|optimi[sz]|renam|mov|extract|inlin|reorgani[sz]|restructur|moderni[sz]))"
)
_NEW = re.compile(
    r"\W*+(?:[\w./-]+: )?(?:feat(?:ure)?|new feature|add(?:s|ed)?|implement(?:s|ed)?|introduces?|supports?)\b"
)
_ADDITION = re.compile(r"\W*+(?:[\w./()-]+: )?(?:add(?:s|ed)?|introduces?|also)\b")
_FIX = re.compile(r"\W*(?:[\w./-]+: )?(?:(?:bug ?|hot)?fix(?:es|ed)?|handles?|prevents?|corrects?|resolves?)\b")
_WITHDRAWAL = re.compile(
    r"\W*+(?:[\w./()-]+!?: )?(?:(?:drop|remove)[sd]? (?:\S+ ){0,3}?(?:support|deprecated)|stop supporting|reverts?)\b"
    r"|\w+(?:\([^)]*\))?!: (?:drop|remove)\b"
)
_REMOVAL = re.compile(r"\W*+(?:[\w./()-]+: )?(?:drop|remove|deprecate|revert|stop)[sd]?\b")
_SUBJECT = re.compile(r"^this (?:pr|pull request|change|commit|patch) ")
_NOT_BEHAVIOUR = re.compile(
    r"^[^,]{0,30}?\b(?:tests?|typos?|docs?|documentation|docstrings?|comments?|lint\w*|types?|typing|annotations?|mypy"
    r"|ci|readme|warnings?|formatting|flaky|coverage|clippy|benchmarks?|examples?|changelog|pre-commit)\b"
)
_SPEED = re.compile(
    r"\b(?:quadratic|backtracking|faster|slow\w*|speed(?:s? ?up| of)|perf(?:ormance)?|optimi[sz]\w+"
    r"|(?:running|run) time (?:of|in)|redos|memory (?:use|usage|leak)|allocations?)\b|\bo\(n"
)
_SAME_RESULTS = re.compile(
    r"^(?:the )?(?:results?|output|behaviou?r) (?:is |are |stays? |remains? )?(?:unchanged|the same|identical)\W*$"
    r"|^same (?:results?|output)\W*$|^no (?:visible|observable|functional|behaviou?r(?:al)?) changes?\W*$"
)
_PLATFORM = re.compile(r"\b(?:on|in|for|under) (?:windows|win32|mac ?os|os ?x|darwin|\w*bsd|pypy)\b")
_RUNTIME = re.compile(r"\b(?:c?python|py) ?(3\.?\d+)|\bnode(?:\.?js)? ?v?(\d\d)\b")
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
    """Each field holds the sentence that makes the claim, or None."""

    tests_pass: str | None = None
    adds_tests: str | None = None
    same_behaviour: str | None = None
    fix: str | None = None
    new_behaviour: str | None = None
    withdrawal: str | None = None  # a headline that says that the product is meant to do less
    removal: str | None = None  # a headline that takes something away, be it only code
    addition: str | None = None  # a headline that says that the product does more, and not that it does otherwise
    tidying: str | None = None  # a headline that promises neither another behaviour nor the same
    speed: str | None = None  # the fix or the feature, if it is about time or memory rather than results
    platform: str | None = None  # the fix or the feature, if it is for a platform that reviews do not run on
    runtime: str | None = None  # the fix or the feature, if it is for a particular version of the runtime
    detail: str | None = None  # the fix or the feature, if the headline is about something else
    same_results: str | None = None  # said of a fix

    def is_for_another_version(self, used: Iterable[str]) -> bool:
        """Whether it names versions of the runtime, and the commands ran with none of them."""
        named = ("".join(found).replace(".", "") for found in _RUNTIME.findall((self.runtime or "").lower()))
        series = {"".join(version.split(".")[:length]) for version in used for length in (1, 2)}
        return bool(self.runtime) and series.isdisjoint(named)


def read_claims(title: str, description: str, commits: Sequence[Commit]) -> Claims:
    """A commit speaks for the whole change only where it is the only one."""
    own = [commit for commit in commits if len(commit.parents) < 2]
    headlines = [_without_code(line) for line in ([title] if title.strip() else [commit.subject for commit in own])]
    texts = [description, *(commit.body for commit in own if len(own) == 1)]
    statements = [sentence for text in texts for sentence in _authors_sentences(parse(text))]
    about_all = [*(headlines if len(headlines) == 1 else ()), *statements]
    is_refactor = bool(headlines) and all(_REFACTOR.match(headline.lower()) for headline in headlines)
    is_maintenance = bool(headlines) and all(_NO_BEHAVIOUR_TYPE.match(headline.lower()) for headline in headlines)
    announced = [] if is_maintenance else [*headlines, *statements]
    fix, new = _find_announcement(_FIX, announced), _find_announcement(_NEW, announced)
    same = _find_statement(_SAME_BEHAVIOUR, about_all) or (headlines[0] if is_refactor else None)
    if same and (_find_announcement(_FIX, headlines) or _find_announcement(_NEW, headlines)):
        same = None  # said of a part of the change
    # Without a title, the description's first sentence may stand for one.
    openings = [*(headlines if len(headlines) == 1 else ()), *(() if title.strip() else statements[:1])]
    tidying = next((line for line in openings if _TIDYING.match(line.lower()) or _REFACTOR.match(line.lower())), None)
    return Claims(
        tests_pass=_find_statement(_TESTS_PASS, about_all),
        adds_tests=_find_statement(_ADDS_TESTS, about_all),
        same_behaviour=same,
        fix=None if same else fix,
        new_behaviour=None if same else new,
        withdrawal=None if same else _find_announcement(_WITHDRAWAL, headlines),
        removal=_find_announcement(_REMOVAL, openings),
        addition=_find_announcement(_ADDITION, openings),
        tidying=None if same or fix or new else tidying,
        speed=next((claim for claim in (fix, new) if claim and _SPEED.search(claim.lower())), None),
        platform=next((claim for claim in (fix, new) if claim and _PLATFORM.search(claim.lower())), None),
        runtime=next((claim for claim in (fix, new) if claim and _RUNTIME.search(claim.lower())), None),
        detail=None if {fix, new} & set(openings) or not openings else fix or new,
        same_results=None if same else fix and _find_statement(_SAME_RESULTS, statements),
    )


def _authors_sentences(blocks: Iterable[Block]) -> Iterator[str]:
    """Headings, quotes, code, struck-out words and unticked boxes are not the author's word."""
    for block in blocks:
        if isinstance(block, Paragraph):
            yield from _split(block)
        elif isinstance(block, Item) and block.checked is not False:
            yield from _split(block.lead)
            yield from _authors_sentences(block.blocks)


def _split(paragraph: Paragraph) -> list[str]:
    text = "".join("…" if span.is_code or span.is_struck else span.text for span in paragraph.spans)
    clauses = (clause for part in _without_code(text).split(" but ") for clause in sentences(part, at_semicolons=True))
    return [shorten(clause, _MAX_SENTENCE) for clause in clauses]


def _without_code(text: str) -> str:
    return " ".join(re.sub(r'`[^`]{0,200}`|["“][^"”]{0,200}["”]', "…", text.replace("\u2019", "'")).split())


def _find_statement(claim: re.Pattern[str], candidates: Iterable[str]) -> str | None:
    for sentence in candidates:
        plain = sentence.lower()
        found = claim.search(plain)
        if found and not _HEDGE.search(plain[: found.start()].rpartition(",")[2]) and not _EXCEPTION.search(plain):
            return sentence
    return None


def _find_announcement(opening: re.Pattern[str], candidates: Iterable[str]) -> str | None:
    """The first sentence that opens with such a verb, and is about more than tests, types or documents."""
    for sentence in candidates:
        plain = _SUBJECT.sub("", sentence.lower())
        if (found := opening.match(plain)) and not _NOT_BEHAVIOUR.match(plain[found.end() :]):
            return sentence
    return None


def find_mismatches(
    claims: Claims, change: Change, head_runs: Sequence[TestRun], changed_behaviour: str | None
) -> list[Finding]:
    adds_none = claims.adds_tests and not _adds_tests(change)
    changed = changed_behaviour and f"the old version of `{changed_behaviour}` fails on the new code"
    contradictions = [
        (Phrase(key="the tests pass"), claims.tests_pass, _why_not_passing(head_runs)),
        (Phrase(key="it adds tests"), claims.adds_tests, adds_none and "it adds none"),
        (Phrase(key="behaviour stays the same"), claims.same_behaviour, changed),
    ]
    return [
        Finding.of(
            "report-mismatch",
            f"The change says that {claim.text}, but {measured}.",
            anchor=claim.key,
            # The test has a finding of its own, and "refactor" is used more loosely than "no change in behaviour".
            severity="nit" if measured is changed and not _SAME_BEHAVIOUR.search(sentence.lower()) else None,
            suggestion="Make the change do what it says, or correct what it says.",
            evidence=f"Claimed: {sentence}",
        )
        for claim, sentence, measured in contradictions
        if sentence and measured
    ]


def find_untested_feature(claims: Claims, change: Change, trace: Trace) -> list[Finding]:
    """Only for an announced feature with new public code, where the project tests that language and no test changes.

    Where the trace measures that code, the coverage check knows better, and this is a nit.
    """
    if not claims.new_behaviour or _adds_tests(change):
        return []
    tested = {dialect_of(path) for path in change.base.entries if role_of(path) == "test"}
    sources = [file for file in change.files if role_of(file.path) == "source" and dialect_of(file.path) in tested]
    if not (new := [(file.path, *function) for file in sources for function in _new_functions(change, file)]):
        return []
    finding = Finding.of(
        "untested-change",
        f"The change adds {listed(name for _, name, _ in new)}, and no test.",
        anchor="untested",
        path=new[0][0],
        line=new[0][2],
        severity="nit" if all(trace.measures(path) for path, _, _ in new) else None,
        suggestion="Add a test that fails without this change.",
        evidence=f"Claimed: {claims.new_behaviour}",
    )
    return [finding]


def _why_not_passing(head_runs: Sequence[TestRun]) -> str | None:
    for run in head_runs:
        if run.run.exit and run.run.result != "fail":
            continue  # it fails on the base too, perhaps only in the sandbox
        if failed := run.having("failed", "broken"):
            return f"`{run.run.command}` has {plural(len(failed), 'failure')}: {listed(map(title_of, failed))}"
        if run.run.exit and not run.having("passed"):
            return f"`{run.run.command}` exits {run.run.exit}"
    if head_runs and all(run.ran_nothing and run.run.exit == 0 for run in head_runs):
        return f"`{head_runs[0].run.command}` runs none"
    return None


def _adds_tests(change: Change) -> bool:
    """In the widest sense: a new case or assertion will do."""
    files = (file for file in change.files if belongs_to_tests(file.path) and not is_runner_config(file.path))
    if any(file.added_lines or (file.status != "deleted" and file.content != "text") for file in files):
        return True
    return adds_doctest(change) or bool(ChangedTests(change, has_inline_tests).added)


def adds_doctest(change: Change) -> bool:
    signs = [support.doctest_sign for support in all_test_support() if support.doctest_sign]
    for file in change.files:
        lines = change.new_text(file).split("\n") if file.added_lines and not belongs_to_tests(file.path) else []
        if lines and any(sign in lines[number - 1] for number in file.added_lines for sign in signs):
            return True
    return False


def _new_functions(change: Change, file: FileChange) -> Iterator[tuple[str, int]]:
    source = read_source(change.head, file.path)
    for export in source.language.syntax.exports(source) if source else ():
        if line_of(export.name_node) not in file.added_lines:
            continue
        value = export.definition.field("value") or export.definition
        is_code = value.kind() in FUNCTIONS or value.kind().startswith("class")
        if is_code and not any(export.name in change.old_text(other) for other in change.files):
            yield export.name, line_of(export.name_node)
