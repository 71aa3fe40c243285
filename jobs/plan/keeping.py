"""Lets a model shorten and rearrange a plan without losing any of its logic.

A step, a heading, code or a table row has to stay, in its order. A sentence about order, failure, rollback, a
condition or a check has to stay word for word, anywhere in the plan. Text under a keep mark is not touched at all.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jobs.formats.markdown import LIST_MARKER
from jobs.formats.sentences import sentences
from jobs.plan.draft import Draft, Edit, Line

_KEEP = re.compile(r"<!--\s*keep\s*:", re.I)
_COMMENT = re.compile(r" ?<!--(?:(?!<!--).)*?-->")
_MARKER = re.compile(rf"^[ \t>]*{LIST_MARKER}")
_FLOW = {
    "ordering": "before|after|then|first|last|next|finally|once|until|depend\\w*|require\\w*|prior|parallel|order",
    "error path": "errors?|fail\\w*|catch\\w*|except\\w*|throws?|raises?|retr\\w+|timeouts?|fall ?back|crash\\w*",
    "rollback": "roll\\w* ?back|revert\\w*|restor\\w+|undo|backups?|shut\\w* ?down",
    "checkpoint": "verif\\w+|check\\w*|confirm\\w*|test\\w*|validat\\w+|ensure|run|build|expect\\w*",
    "condition": "if|unless|when\\w*|otherwise|else|only|never|always|must|not|no",
}
_FLOW_WORDS = {reason: re.compile(rf"\b(?:{words})\b", re.I) for reason, words in _FLOW.items()}


@dataclass(frozen=True)
class _Duty:
    line: Line
    words: str
    reason: str
    in_place: bool


def without_comments(text: str) -> str:
    return _COMMENT.sub("", text)


def kept_lines(draft: Draft) -> set[int]:
    """Ids of the lines under a keep mark: its own paragraph, or the next block if it stands alone on a line."""
    kept: set[int] = set()
    for path in draft.paths:
        lines, layout = draft.file(path), draft.layout(path)
        for number, line in enumerate(lines, 1):
            if _KEEP.search(line.text) and line.id not in kept:
                first = layout.runs.get(number, [number])[0]
                stands_alone = not without_comments(line.text).strip()
                last = _end_of_next_block(lines, number) if stands_alone else layout.runs.get(number, [number])[-1]
                kept.update(each.id for each in lines[first - 1 : last])
    return kept


def may_reword(draft: Draft, line: Line, text: str) -> bool:
    """Whether a finding's fix may take the line's place: a step stays one, and each kind of logic in it stays."""
    if line.id in kept_lines(draft) or bool(_MARKER.match(line.text)) > bool(_MARKER.match(text)):
        return False
    return all(words.search(text) for words in _FLOW_WORDS.values() if words.search(line.text))


def apply_without_loss(draft: Draft, edits: Sequence[Edit]) -> tuple[Draft, int]:
    """Makes the edits that lose nothing, and marks what the others would have lost. Gives the number of those too."""
    duties = list(_duties(draft, {line.id for edit in edits for line in edit.lines}))
    kept = kept_lines(draft)
    accepted = [edit for edit in edits if not kept & {line.id for line in edit.lines}]
    endangered: dict[int, _Duty] = {}
    while lost := _lost(duties, accepted, draft.edited(accepted)):
        endangered |= {duty.line.id: duty for duty in reversed(lost)}
        accepted = [edit for edit in accepted if not any(line.id in endangered for line in edit.lines)]
    result = draft.edited(accepted)
    lines = tuple(_marked(line, endangered.get(line.id)) for line in result.lines)
    return result.model_copy(update={"lines": lines}), len(edits) - len(accepted)


def _marked(line: Line, duty: _Duty | None) -> Line:
    if duty is None or duty.reason == "code":
        return line
    return line.model_copy(update={"text": f"{line.text} <!-- keep: {duty.reason} -->"})


def _lost(duties: list[_Duty], edits: list[Edit], result: Draft) -> list[_Duty]:
    everything = _plain(" ".join(without_comments(line.text) for line in result.lines))
    lost = []
    for edit in edits:
        touched = {line.id for line in edit.lines}
        remaining = edit.new_lines
        for duty in (each for each in duties if each.line.id in touched):
            if not duty.in_place:
                lost += [] if _holds(everything, duty.words) else [duty]
            elif (at := next((at for at, text in enumerate(remaining) if _carries(text, duty)), None)) is None:
                lost.append(duty)
            else:
                remaining = remaining[at + 1 :]
    return lost


def _carries(text: str, duty: _Duty) -> bool:
    if duty.reason == "code":
        return text.strip() == duty.line.text.strip()
    is_same_kind = duty.reason != "step" or bool(_MARKER.match(text))
    return is_same_kind and _holds(_plain(without_comments(text)), duty.words)


def _holds(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(words)}(?![a-z0-9])", text))


def _duties(draft: Draft, touched: set[int]) -> Iterator[_Duty]:
    for path in draft.paths:
        lines, layout = draft.file(path), draft.layout(path)
        # A sentence that is wrapped over several lines has its logic in any of them.
        wrapped = {
            run: _logic_in(" ".join(each.text for each in lines[run[0] - 1 : run[-1]]))
            or ("step" if run[0] in layout.items else None)
            for run in set(layout.runs.values())
            if len(run) > 1
        }
        for number, line in (each for each in enumerate(lines, 1) if each[1].id in touched):
            parts = sentences(_MARKER.sub("", without_comments(line.text), count=1).lstrip("# "))
            if number in layout.solid:
                yield _Duty(line, line.text, "code", in_place=True)
            elif line.by != "note" and (number in layout.items or number in layout.headings):
                yield _Duty(line, _plain("".join(parts[:1])), "step" if number in layout.items else "heading", True)
            for part in parts if number not in layout.solid else ():
                if reason := wrapped.get(layout.runs.get(number, range(0))) or _logic_in(part):
                    yield _Duty(line, _plain(part), reason, in_place=False)


def _logic_in(text: str) -> str | None:
    found = next((reason for reason, words in _FLOW_WORDS.items() if words.search(text)), None)
    # The words above are English. Text in other letters cannot be told from logic, so it stays.
    is_opaque = "`" in text or any(each.isdigit() or (each.isalpha() and not each.isascii()) for each in text)
    return found or ("detail" if is_opaque else None)


def _plain(text: str) -> str:
    return " ".join(text.replace("**", "").casefold().split()).rstrip(".:;")


def _end_of_next_block(lines: list[Line], number: int) -> int:
    at = number
    while at < len(lines) and not lines[at].text.strip():
        at += 1
    while at < len(lines) and lines[at].text.strip():
        at += 1
    return at
