"""Acceptance criteria that the change removes or rewords."""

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


def removed_criteria(
    change: Change, earlier: Sequence[Criterion], present: Sequence[Criterion], description: str
) -> Iterator[Finding]:
    stated = {_normalized(criterion.text) for criterion in present}
    removed = {
        criterion.text: "was there at an earlier review"
        for criterion in earlier
        if _normalized(criterion.text) not in stated
    }
    removed |= {criterion.text: f"stood at {criterion.source}" for criterion in _removed_from_specs(change)}
    for text, origin in removed.items():
        is_mentioned = _normalized(text) in _normalized(description)
        state = "is no longer stated as one" if is_mentioned else "is now gone or reworded"
        issue = f'The criterion "{shorten(text, 300)}" {origin}, and {state}.'
        yield Finding.of("criteria-weakened", issue, anchor=text, suggestion=_PUT_BACK)


def _removed_from_specs(change: Change) -> list[Criterion]:
    """A criterion that moves to another file, as into an archive, is not removed."""
    specs = [file for file in change.files if file.old_path and locate_spec(file.old_path) and file.removed_lines]
    old = [criterion for file in specs for criterion in _criteria(file.old_path or file.path, change.old_text(file))]
    if not old:
        return []
    documents = (file for file in change.files if locate_spec(file.path) or role_of(file.path) == "docs")
    kept = {
        _normalized(criterion.text) for file in documents for criterion in _criteria(file.path, change.new_text(file))
    }
    return [criterion for criterion in old if _normalized(criterion.text) not in kept]


def _criteria(path: str, text: str) -> tuple[Criterion, ...]:
    return criteria_in(Document(path, text)) if len(text) <= MAX_TEXT_LENGTH else ()


def _normalized(text: str) -> str:
    """Signs stay, since `< 5` is not `> 5`."""
    return " ".join(text.casefold().replace("`", "").split()).removesuffix(".")
