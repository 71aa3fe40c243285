"""The context that questions about the whole change share."""

from config.text import plural
from jobs.model.fence import fence
from jobs.model.sources import Sources, run_summary
from jobs.review.judgement.parts import Material
from jobs.review.judgement.subject import Subject
from jobs.workspace.change import FileChange

_DIFF_CHARACTERS = 48_000
_LISTED_FILES = 300
_DESCRIPTION_CHARACTERS = 8_000


def facts(material: Material, sources: Sources) -> tuple[str, ...]:
    """The change and the results of its commands, with no word of its author's about them."""
    shown, unseen = _diffs(material)
    seen = {sheet.file.path for sheet in material.sheets} - unseen
    files = [file for file in (sources.change.files if sources.change else ()) if sources.shows(file.path)]
    rows = [_listed(file, is_shown=file.path in seen) for file in files[:_LISTED_FILES]]
    rows += [f"and {plural(len(files) - len(rows), 'more file')}"] if len(files) > len(rows) else []
    return (
        fence("changed-files", "\n".join(rows) or "No file was changed."),
        "\n\n".join(shown),
        fence("commands", "\n".join(map(run_summary, sources.runs)) or "No command was run."),
    )


def authors_words(subject: Subject) -> tuple[str, ...]:
    """For first readings only. Being told that a change is sound makes a model see fewer faults."""
    words = f"{subject.title}\n\n{subject.description}".strip()[:_DESCRIPTION_CHARACTERS]
    return (fence("description", words),) if words else ()


def _diffs(material: Material) -> tuple[list[str], set[str]]:
    """The diffs that fit, and the files of which something did not."""
    shown, unseen, room = [], set(), _DIFF_CHARACTERS
    for sheet in material.sheets:
        if len(sheet.fenced) <= room:
            shown.append(sheet.fenced)
            room -= len(shown[-1])
        else:
            unseen.add(sheet.file.path)
    return shown, unseen


def _listed(file: FileChange, *, is_shown: bool) -> str:
    origin = f" from {file.old_path}" if file.status == "renamed" else ""
    return f"{file.status} {file.path}{origin}" + ("" if is_shown else " (not shown in full)")
