"""Lets a model shorten and rearrange a plan without losing any of its logic.

A step, a heading, code or a table row has to stay, in its order. A sentence about order, failure, rollback, a
condition or a check has to stay word for word, anywhere in the plan. Text under a keep mark is not touched at all.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from config.text import plural, sentences
from jobs.formats.markdown import LIST_MARKER
from jobs.plan.context import Rewrite
from jobs.plan.draft import Draft, DraftEdit, DraftLine, layout_of

_KEEP = re.compile(r"<!--\s*keep\s*:", re.I)
_COMMENT = re.compile(r" ?<!--(?:(?!<!--).)*?-->")
_MARKER = re.compile(rf"^[ \t>]*{LIST_MARKER}")
_LOGIC = {
    "ordering": "before|after|then|first|last|next|finally|once|until|depend\\w*|require\\w*|prior|parallel|order",
    "error path": "errors?|fail\\w*|catch\\w*|except\\w*|throws?|raises?|retr\\w+|timeouts?|fall ?back|crash\\w*",
    "rollback": "roll\\w* ?back|revert\\w*|restor\\w+|undo|backups?|shut\\w* ?down",
    "checkpoint": "verif\\w+|check\\w*|confirm\\w*|test\\w*|validat\\w+|ensure|run|build|expect\\w*",
    "condition": "if|unless|when\\w*|otherwise|else|only|never|always|must|not|no",
}
_LOGIC_WORDS = {reason: re.compile(rf"\b(?:{words})\b", re.I) for reason, words in _LOGIC.items()}


@dataclass(frozen=True)
class _RequiredText:
    line: DraftLine
    words: str
    reason: str
    in_place: bool  # else it may move anywhere in the plan


def with_mark(text: str, mark: str) -> str:
    """A model's text for the plan, with the review's mark and with no comment that the model wrote."""
    body = without_comments(text).replace("<!--", "&lt;!--").rstrip()
    if not body:
        return ""
    ends_verbatim = body.count("\n") + 1 in layout_of(body.lstrip(" ")).verbatim
    return f"{body}\n\n{mark}" if ends_verbatim else f"{body} {mark}"


def apply_rewrites(draft: Draft, rewrites: Sequence[Rewrite], mark: str | None = None) -> tuple[Draft, str]:
    """The draft with the rewrites that lose nothing, and a sentence about the others."""
    result, refused = apply_without_loss(draft, [_edit(draft, rewrite, mark) for rewrite in rewrites])
    return result, f"{plural(refused, 'edit')} would have lost logic; that text is kept." if refused else ""


def _edit(draft: Draft, rewrite: Rewrite, mark: str | None) -> DraftEdit:
    edit = rewrite.as_edit(draft)
    is_note = all(line.by == "note" or not line.text.strip() for line in edit.lines)
    return DraftEdit(edit.lines, with_mark(edit.text, mark), "note") if mark and is_note else edit


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def kept_lines(draft: Draft) -> set[int]:
    """Ids of the lines under a keep mark: its own paragraph, or the next block if it stands alone on a line."""
    kept: set[int] = set()
    for path in draft.paths:
        lines, layout = draft.file(path), draft.layout(path)
        for number, line in enumerate(lines, 1):
            if _KEEP.search(line.text) and line.id not in kept:
                first = layout.paragraph_at(number)[0]
                stands_alone = not without_comments(line.text).strip()
                last = _end_of_next_block(lines, number) if stands_alone else layout.paragraph_at(number)[-1]
                kept.update(covered.id for covered in lines[first - 1 : last])
    return kept


def may_reword(draft: Draft, line: DraftLine, text: str) -> bool:
    """Whether a fix may replace the line: a step must stay a step, and keep every kind of logic that it has."""
    if line.id in kept_lines(draft) or bool(_MARKER.match(line.text)) > bool(_MARKER.match(text)):
        return False
    return all(words.search(text) for words in _LOGIC_WORDS.values() if words.search(line.text))


def apply_without_loss(draft: Draft, edits: Sequence[DraftEdit]) -> tuple[Draft, int]:
    """Makes the edits that lose nothing, and marks what the others would have lost. Also counts those others."""
    required_texts = list(_required_texts(draft, {line.id for edit in edits for line in edit.lines}))
    kept = kept_lines(draft)
    accepted = [edit for edit in edits if not kept & {line.id for line in edit.lines}]
    at_risk: dict[int, _RequiredText] = {}
    while lost := _lost(required_texts, accepted, draft.edited(accepted)):
        at_risk |= {required.line.id: required for required in reversed(lost)}
        accepted = [edit for edit in accepted if not any(line.id in at_risk for line in edit.lines)]
    result = draft.edited(accepted)
    marks = {at: f" <!-- keep: {required.reason} -->" for at, required in at_risk.items() if required.reason != "code"}
    lines = tuple(line.replace(text=line.text + marks.get(line.id, "")) for line in result.lines)
    return result.replace(lines=lines), len(edits) - len(accepted)


def _lost(required_texts: list[_RequiredText], edits: list[DraftEdit], result: Draft) -> list[_RequiredText]:
    everything = _normalised(" ".join(without_comments(line.text) for line in result.lines))
    lost = []
    for edit in edits:
        touched = {line.id for line in edit.lines}
        remaining = edit.new_lines
        for required in (text for text in required_texts if text.line.id in touched):
            if not required.in_place:
                lost += [] if _contains(everything, required.words) else [required]
            elif (at := next((at for at, text in enumerate(remaining) if _preserves(text, required)), None)) is None:
                lost.append(required)
            else:
                remaining = remaining[at + 1 :]
    return lost


def _preserves(text: str, required: _RequiredText) -> bool:
    if required.reason == "code":
        return text.strip() == required.line.text.strip()
    is_same_kind = required.reason != "step" or bool(_MARKER.match(text))
    return is_same_kind and _contains(_normalised(without_comments(text)), required.words)


def _contains(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", text))


def _required_texts(draft: Draft, touched: set[int]) -> Iterator[_RequiredText]:
    for path in draft.paths:
        lines, layout = draft.file(path), draft.layout(path)
        # A sentence that is wrapped over several lines has its logic in any of them.
        wrapped = {
            span: _logic_in(" ".join(line.text for line in lines[span[0] - 1 : span[-1]]))
            or ("step" if span[0] in layout.items else None)
            for span in set(layout.paragraphs.values())
            if len(span) > 1
        }
        for number, line in enumerate(lines, 1):
            if line.id not in touched:
                continue
            parts = sentences(_MARKER.sub("", without_comments(line.text), count=1).lstrip("# "))
            if number in layout.verbatim:
                yield _RequiredText(line, line.text, "code", in_place=True)
            elif line.by != "note" and (number in layout.items or number in layout.headings):
                kind = "step" if number in layout.items else "heading"
                yield _RequiredText(line, _normalised("".join(parts[:1])), kind, in_place=True)
            for part in parts if number not in layout.verbatim else ():
                if reason := wrapped.get(layout.paragraphs.get(number, range(0))) or _logic_in(part):
                    yield _RequiredText(line, _normalised(part), reason, in_place=False)


def _logic_in(text: str) -> str | None:
    found = next((reason for reason, words in _LOGIC_WORDS.items() if words.search(text)), None)
    # The words above are English. Text in other letters cannot be told from logic, so it stays.
    is_opaque = "`" in text or any(char.isdigit() or (char.isalpha() and not char.isascii()) for char in text)
    return found or ("detail" if is_opaque else None)


def _normalised(text: str) -> str:
    return " ".join(text.replace("**", "").casefold().split()).rstrip(".:;")


def _end_of_next_block(lines: list[DraftLine], number: int) -> int:
    at = number
    while at < len(lines) and not lines[at].text.strip():
        at += 1
    while at < len(lines) and lines[at].text.strip():
        at += 1
    return at
