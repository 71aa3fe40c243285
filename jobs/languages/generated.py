"""Whether a changed file says that a tool wrote it."""

from jobs.languages.roles import has_generated_mark
from jobs.workspace.change import Change, FileChange


def is_marked_generated(change: Change, file: FileChange) -> bool:
    """A mark that the change itself puts on an existing file does not count."""
    is_marked = has_generated_mark(change.new_text(file))
    return is_marked and (file.old_path is None or has_generated_mark(change.old_text(file)))
