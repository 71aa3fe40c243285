"""Criteria that were there, and are gone."""

from collections.abc import Iterator, Sequence

from config.text import shorten
from jobs.contracts.findings import Finding
from jobs.contracts.requirements import Criterion, Document
from jobs.formats.markdown import MAX_TEXT_LENGTH
from jobs.languages.roles import role_of
from jobs.specs.criteria import criteria_in
from jobs.specs.registry import locate_spec
from jobs.workspace.change import Change

_PUT_BACK = "Put the criterion back and meet it. If it no longer applies, a maintainer can waive this finding."


def cut_criteria(
    change: Change, earlier: Sequence[Criterion], present: Sequence[Criterion], description: str
) -> Iterator[Finding]:
    stated = {_plain(each.text) for each in present}
    cut = {each.text: "was there at an earlier review" for each in earlier if _plain(each.text) not in stated}
    cut |= {each.text: f"stood at {each.source}" for each in _cut_from_specs(change)}
    for text, origin in cut.items():
        fate = "is no longer stated as one" if _plain(text) in _plain(description) else "is now gone or reworded"
        issue = f'The criterion "{shorten(text, 300)}" {origin}, and {fate}.'
        yield Finding.of("criteria-weakened", issue, anchor=text, suggestion=_PUT_BACK)


def _cut_from_specs(change: Change) -> list[Criterion]:
    """A criterion that moves to another file, as into an archive, is not cut."""
    specs = [file for file in change.files if file.old_path and locate_spec(file.old_path) and file.removed_lines]
    old = [each for file in specs for each in _criteria(file.old_path or file.path, change.old_text(file))]
    if not old:
        return []
    homes = (file for file in change.files if locate_spec(file.path) or role_of(file.path) == "docs")
    kept = {_plain(each.text) for file in homes for each in _criteria(file.path, change.new_text(file))}
    return [each for each in old if _plain(each.text) not in kept]


def _criteria(path: str, text: str) -> tuple[Criterion, ...]:
    return criteria_in(Document(path, text)) if len(text) <= MAX_TEXT_LENGTH else ()


def _plain(text: str) -> str:
    """Signs stay, since `< 5` is not `> 5`."""
    return " ".join(text.casefold().replace("`", "").split()).removesuffix(".")
