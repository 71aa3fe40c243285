"""What a change says that it removes, and the public code that it removes with its tests and without a word."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from config.text import sentences
from jobs.checks.tests.changed_tests import ChangedTests
from jobs.checks.tests.interface import WORD, DefinedName, InterfaceChange
from jobs.checks.tests.messages import listed
from jobs.checks.tests.overlays import SplitChange
from jobs.checks.tests.usage import names_used
from jobs.context.inputs import ReviewInputs
from jobs.contracts.findings import Finding
from jobs.languages.roles import role_of
from jobs.languages.source import module_stem, read_source
from jobs.languages.testing import TestDefinition
from jobs.workspace.snapshot import Snapshot

_REMOVES = re.compile(r"\b(?:remov|drop|delet|revert|replac|retir|deprecat|stop)\w*|\bno longer\b", re.IGNORECASE)
_OLD_CODE = re.compile(
    r"\b(?:unused|dead|deprecated|obsolete|legacy) (?:\w+ )?(?:code|functions?|helpers?|methods?|class(?:es)?|apis?)\b"
    r"|^revert\b",
    re.IGNORECASE,
)
_WRAP = re.compile(r"\r?\n *(?=[a-z])")  # a sentence goes on in the next line
_FILLERS = "test tests with from that when this support code should assert expect return self function"
_SMALL_WORDS = "add fix fixes change update new use the and for not are one all def let const true false none null"
_FURTHER_WORDS = 2
_STEM_LETTERS = 5


class Announcement:
    """All that the author says of a change: in its title, description, commits, spec, issues and documents."""

    def __init__(self, inputs: ReviewInputs) -> None:
        self._inputs = inputs

    def mentions(self, name: str) -> bool:
        """As it is written, or as the words that it is made of: "gift wrapping" mentions `gift_wrap`."""
        said = map(_stems, self._sentences)
        return any(
            _stems(name) <= stems | {stem[:-1] for stem in stems if len(stem) == _STEM_LETTERS} for stems in said
        )

    def speaks_of(self, code: str) -> bool:
        """Whether it has a word in common with the code, and says more: whoever breaks a function names it too."""
        said = _stems(" ".join(self._sentences)) - _stems(f"{_FILLERS} {_SMALL_WORDS}")
        telling, own = {stem for stem in said if len(stem) > 2}, _stems(code)
        return bool(telling & own) and len(telling - own) >= _FURTHER_WORDS

    @property
    def clears_out_old_code(self) -> bool:
        return any(map(_OLD_CODE.search, self._removals))

    def drops_subject_of(self, code: str, kept: Iterable[str]) -> bool:
        """Whether it announces the removal of something that the code names, other than the names `kept`."""
        dropped = _stems(_REMOVES.sub("", " ".join(self._removals))) - _stems(" ".join((*kept, _FILLERS)))
        return any(len(stem) > 3 for stem in dropped & _stems(code))

    @cached_property
    def _removals(self) -> list[str]:
        return list(filter(_REMOVES.search, self._sentences))

    @cached_property
    def _sentences(self) -> list[str]:
        request, change = self._inputs.revisions.request, self._inputs.change
        texts = [request.title, request.description]
        texts += [text for commit in self._inputs.commits for text in (commit.subject, commit.body)]
        texts += [document.text for document in (request.spec, *request.issues) if document]
        for file in change.files:
            if role_of(file.path) == "docs" or (
                re.search(r"(?i)change|news|history|release", file.path) and role_of(file.path) == "other"
            ):
                lines = change.new_text(file).split("\n")
                texts.append("\n".join(lines[number - 1] for number in sorted(file.added_lines)))
        lines = [line for text in texts for line in _WRAP.sub(" ", text).split("\n")]
        return [sentence for line in lines for sentence in sentences(line)]


def find_unannounced_removals(inputs: ReviewInputs, announcement: Announcement) -> list[Finding]:
    """One finding for each file that loses such code."""
    change = inputs.change
    tests = ChangedTests(change, lambda _: True)
    deleted = [old for old in tests.altered if not (new := tests.successors.get(old)) or new.name != old.name]
    if not deleted or announcement.clears_out_old_code:
        return []
    interface = InterfaceChange(change, SplitChange(change).code)
    removed = {definition.name for definition in interface.removed_definitions}
    used = {test: names_used(test) for test in deleted} if removed else {}
    by_path: dict[str, dict[str, list[TestDefinition]]] = {}
    for definition in interface.removed_definitions:
        name, path = definition.name, definition.source.path
        own_tests = [test for test in deleted if name in used[test]]
        if not (own_tests and removed.isdisjoint(definition.owners) and _is_public(definition, own_tests)):
            continue
        names = {name} | interface.moved_modules.intersection(WORD.findall(path))
        is_announced = any(map(announcement.mentions, names)) or "deprecat" in definition.node.text().lower()
        callers = " ".join(other.name for other in interface.removed_definitions if name in other.words)
        is_announced = is_announced or announcement.drops_subject_of(callers, interface.kept)
        if not (is_announced or _is_defined(change.head, name)):
            by_path.setdefault(path, {})[name] = own_tests
    return [_finding(path, names) for path, names in by_path.items()]


def _is_public(definition: DefinedName, tests: Sequence[TestDefinition]) -> bool:
    """Where a file declares no exports, a name is public if a test imports the file to use it."""
    source, names = definition.source, (definition.name, *definition.owners)
    if source.role != "source" or any(name.startswith("_") for name in names):
        return False
    if exports := {export.name for export in source.language.syntax.exports(source)}:
        return names[-1] in exports and not source.language.syntax.is_internal(source, names[-1])
    imports = (imported for test in tests for imported in source.language.syntax.imports(test.file.source))
    return any(module_stem(imported.module) == module_stem(source.path) for imported in imports)


def _is_defined(snapshot: Snapshot, name: str) -> bool:
    """As where the change removes one of two copies."""
    paths = {match.path for match in snapshot.search([name], words=True) if role_of(match.path) == "source"}
    sources = filter(None, (read_source(snapshot, path) for path in paths))
    return any(export.name == name for source in sources for export in source.language.syntax.exports(source))


def _finding(path: str, tests_by_name: dict[str, list[TestDefinition]]) -> Finding:
    names = sorted(tests_by_name)
    tests = [test for name in names for test in tests_by_name[name]]
    return Finding.of(
        "unannounced-removal",
        f"The change removes {listed(names)}, along with {listed(test.name for test in tests)}, and does not say so.",
        anchor=" ".join(names),
        path=path,
        suggestion="If that is meant, say so in the description or the changelog. "
        "If not, restore both: a stale branch or a bad merge may have undone them.",
        evidence=f"The test on the base:\n{tests[0].code[:1000]}",
    )


def _stems(text: str) -> set[str]:
    """`monthlyRate`, `monthly_rate` and "monthly rates" give the same."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+", text)
    return {word.lower().removesuffix("s")[:_STEM_LETTERS] for word in words} or {text}
