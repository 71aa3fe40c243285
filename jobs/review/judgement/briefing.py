"""The context that questions about the whole change share."""

from jobs.model.fence import fence
from jobs.model.overview import show_change
from jobs.model.sources import Sources, run_summary
from jobs.review.judgement.subject import Subject

_DESCRIPTION_CHARACTERS = 8_000


def facts(subject: Subject, sources: Sources) -> tuple[str, ...]:
    """The change and the results of its commands."""
    commands = fence("commands", "\n".join(map(run_summary, sources.runs)) or "No command was run.")
    return (*show_change(subject.change, sources).blocks, commands)


def authors_words(subject: Subject) -> tuple[str, ...]:
    """For first readings only. Being told that a change is sound makes a model see fewer faults."""
    words = f"{subject.title}\n\n{subject.description}".strip()[:_DESCRIPTION_CHARACTERS]
    return (fence("description", words),) if words else ()
