"""Edits that are to change how a plan reads, and not what it says."""

from collections.abc import Sequence

from config.text import plural
from jobs.plan.briefing import Rewrite
from jobs.plan.draft import Draft, Edit
from jobs.plan.keeping import apply_without_loss, without_comments
from jobs.plan.layout import layout_of


def marked(text: str, mark: str) -> str:
    """A model's text for the plan, with the review's mark and with no comment that the model wrote."""
    body = without_comments(text).replace("<!--", "&lt;!--").rstrip()
    if not body:
        return ""
    ends_solid = body.count("\n") + 1 in layout_of(body.lstrip(" ")).solid
    return f"{body}\n\n{mark}" if ends_solid else f"{body} {mark}"


def tidied(draft: Draft, rewrites: Sequence[Rewrite], mark: str | None = None) -> tuple[Draft, str]:
    """The draft with the rewrites that lose nothing, and a sentence on the others."""
    result, refused = apply_without_loss(draft, [_edit(draft, each, mark) for each in rewrites])
    return result, f"{plural(refused, 'edit')} would have lost logic; that text is kept." if refused else ""


def _edit(draft: Draft, rewrite: Rewrite, mark: str | None) -> Edit:
    edit = draft.replacing(rewrite.path, rewrite.first_line, rewrite.last_line, rewrite.text, "revision")
    is_note = all(line.by == "note" or not line.text.strip() for line in edit.lines)
    return Edit(edit.lines, marked(edit.text, mark), "note") if mark and is_note else edit
