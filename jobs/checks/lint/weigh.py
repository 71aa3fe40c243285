"""Which new weak types and swallowed errors are worth a maintainer's time. The rest are nits."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import cache, partial

from config.text import shorten
from jobs.checks.lint.results import LintResult
from jobs.languages.lint import WORD, Violation, is_explained
from jobs.languages.nodes import declared_name, line_of, lines_of
from jobs.languages.registry import language_of
from jobs.languages.roles import is_auxiliary, role_of
from jobs.languages.source import Source, read_source
from jobs.workspace.change import Change, FileChange
from jobs.workspace.snapshot import Snapshot

_USES_OF_A_HABIT = 5
_TYPES_FOR_A_WEAK_ONE = 6
_RETYPED = 2  # as many, where it is old code that gets them
_MAX_FILES_TO_READ = 40

Finder = Callable[[Source], Iterable[Violation]]


def weigh(
    find: Finder, results: Sequence[LintResult], change: Change, fewest: int = _USES_OF_A_HABIT
) -> Iterator[LintResult]:
    """It is a nit outside the product, and where the project, or the file's old version, already works that way."""
    is_habit, has_grown = cache(partial(_is_habit, find, change.base, fewest)), cache(partial(_has_grown, find, change))
    for result in results:
        violation, language = result.violation, language_of(result.path)
        is_minor = (
            violation.is_minor
            or role_of(result.path) != "source"
            or is_auxiliary(result.path)
            or not has_grown(result.path, violation.issue)
            or bool(language and violation.sign and is_habit(language.suffixes, violation.sign, violation.issue))
        )
        yield result._replace(violation=violation._replace(is_minor=is_minor))


def _has_grown(find: Finder, change: Change, path: str, issue: str) -> bool:
    """Whether the file has more of these than it had. If not, the change has only reworded or replaced some."""
    old_path = change.by_path[path].old_path
    old, new = (read_source(change.base, old_path) if old_path else None), read_source(change.head, path)
    if old is None or new is None or old.minified_line:
        return True
    before, after = (sum(violation.issue == issue for violation in find(source)) for source in (old, new))
    return after > before


def _is_habit(find: Finder, base: Snapshot, fewest: int, suffixes: Sequence[str], sign: str, issue: str) -> bool:
    matches = base.search([sign], words=True, within=[f"*{suffix}" for suffix in suffixes])
    likeliest = Counter(match.path for match in matches if role_of(match.path) == "source")
    uses = 0
    for path, _ in likeliest.most_common(_MAX_FILES_TO_READ):
        if (source := read_source(base, path)) and not source.minified_line:
            uses += sum(violation.issue == issue for violation in find(source))
        if uses >= fewest:
            return True
    return False


def find_weak_types(source: Source) -> Iterable[Violation]:
    return source.language.lint.weak_types(source)


def weigh_weak_types(results: Sequence[LintResult], change: Change) -> Iterator[LintResult]:
    """A few come with any large amount of new types, and leave the code better checked than it was."""
    adds_types = bool(results) and (
        _types_gained(change) >= _TYPES_FOR_A_WEAK_ONE * len(results) or _retyped(change) > _RETYPED * len(results)
    )
    for result in _weigh_each(results, change):
        is_minor = result.violation.is_minor or (adds_types and bool(result.violation.sign))
        yield result._replace(violation=result.violation._replace(is_minor=is_minor))


def _types_gained(change: Change) -> int:
    def count(snapshot: Snapshot, path: str | None) -> int:
        source = read_source(snapshot, path) if path and role_of(path) == "source" else None
        return sum(1 for _ in source.language.lint.annotations(source)) if source and not source.minified_line else 0

    return sum(count(change.head, file.path) - count(change.base, file.old_path) for file in change.files)


def _retyped(change: Change) -> int:
    """How many of the product's old declarations get another type that is checked, or their first."""
    count = 0
    for file in (file for file in change.files if file.old_path and role_of(file.path) == "source"):
        old, new = read_source(change.base, file.old_path or file.path), read_source(change.head, file.path)
        if old is None or new is None or old.minified_line or new.minified_line:
            continue
        lint, known = new.language.lint, set(WORD.findall(old.text))
        before = {(declared_name(node), node.text()) for node in old.language.lint.annotations(old)}
        for node in lint.annotations(new):
            is_checked = set(WORD.findall(node.text())).isdisjoint(lint.unchecked_types)
            name = declared_name(node)
            count += is_checked and known.issuperset(name) and (name, node.text()) not in before
    return count


def _weigh_each(results: Sequence[LintResult], change: Change) -> Iterator[LintResult]:
    """To give up a precise type is major, whatever the project's habits. Where there were no types, none is lost."""
    unchecked_lines = cache(lambda path: _unchecked_lines(change, change.by_path[path]))
    lost_types = cache(lambda path: _lost_types(change, change.by_path[path]))
    # A suppression is for one line, so a single one on the base shows that the project accepts them.
    yield from weigh(find_weak_types, [result for result in results if not _is_top_type(result)], change, fewest=1)
    for result in weigh(find_weak_types, list(filter(_is_top_type, results)), change):
        violation = result.violation
        if old := lost_types(result.path).get(violation.line):
            issue = f"`{violation.sign}` takes the place of a precise type."
            suggestion = f"Keep `{shorten(old, 100)}`, or widen it only as far as the new code needs."
            result = result._replace(violation=violation._replace(issue=issue, suggestion=suggestion, is_minor=False))
        elif violation.line in unchecked_lines(result.path):
            result = result._replace(violation=violation._replace(is_minor=True))
        yield result


def _is_top_type(result: LintResult) -> bool:
    language = language_of(result.path)
    return language is not None and result.violation.sign in language.lint.unchecked_types


def _unchecked_lines(change: Change, file: FileChange) -> Container[int]:
    """The head's lines where a parameter had no type. In a file that had many such, all lines."""
    old = read_source(change.base, file.old_path) if file.old_path else None
    new = read_source(change.head, file.path)
    if old is None or new is None or old.minified_line:
        return ()
    parameters = old.language.lint.unchecked_parameters(old)
    names = {tuple(dict.fromkeys((*declared_name(name), name.text()))) for name in parameters}
    if len(names) >= _USES_OF_A_HABIT:
        return range(len(new.lines) + 1)
    return {line_of(node) for node in new.language.lint.annotations(new) if declared_name(node) in names}


def _lost_types(change: Change, file: FileChange) -> dict[int, str]:
    """By line of the head, the checked type that a declaration had, where it now has an unchecked one."""
    old = read_source(change.base, file.old_path) if file.old_path else None
    new = read_source(change.head, file.path)
    if old is None or new is None or old.minified_line or role_of(file.path) != "source":
        return {}
    lint = new.language.lint
    before = defaultdict(list)  # overloads share a name
    for annotation in old.language.lint.annotations(old):
        before[declared_name(annotation)].append(annotation)
    lost: dict[int, str] = {}
    for annotation in lint.annotations(new):
        words = set(WORD.findall(annotation.text()))
        earlier = [] if words.isdisjoint(lint.unchecked_types) else before[declared_name(annotation)]
        old_words = {word for node in earlier for word in WORD.findall(node.text())}
        edited = [node for node in earlier if not file.removed_lines.isdisjoint(lines_of(node))]
        loses_words = all(set(WORD.findall(node.text())) - words - set(lint.widest_types) for node in edited)
        is_lost = old_words.isdisjoint(lint.unchecked_types) and loses_words
        if edited and is_lost and not is_explained(new, line_of(annotation)):
            lost |= dict.fromkeys(lines_of(annotation), edited[0].text().removeprefix(":").strip())
    return lost
