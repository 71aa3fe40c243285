"""The `/review` commands that people write in comments. The grammar is closed: what it does not know is a mistake."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import takewhile
from typing import Literal

from config.text import shorten
from jobs.formats.markdown import raw_paragraphs
from jobs.github.plan_command import path_and_focus

_START = re.compile(r"/review(?=\s|$)", re.IGNORECASE)
_ID = re.compile(r"`?([0-9a-f]{6})`?[,:]?", re.IGNORECASE)
_LONGEST_REASON = 500
_LONGEST_ANSWER = 4000


@dataclass(frozen=True)
class Form:
    usage: str
    does: str
    ids: Literal["none", "one", "many"] = "none"
    reason: bool = False
    for_maintainers: bool = False


FORMS = {
    "review": Form("/review", "Reviews now. On a held fork, lets this one commit's code run"),
    "plan": Form("/review plan [path] [focus]", "Reviews a plan, and proposes a revision"),
    "answer": Form("/review answer <text>", "Answers the plan review's question"),
    "apply": Form("/review apply", "Commits the plan's revision, or the update of the team's state"),
    "continue": Form("/review continue", "Lifts the iteration guard for one more round", for_maintainers=True),
    "waive": Form("/review waive <id> <reason>", "Waives a finding until its code changes", "one", True, True),
    "confirm": Form("/review confirm <id>…", "Vouches for criteria that only a person can check", "many", False, True),
    "override": Form("/review override <reason>", "Passes the check for this commit, on record", "none", True, True),
    "cancel": Form("/review cancel", "Stops the running review"),
    "help": Form("/review help", "Lists these commands"),
}


@dataclass(frozen=True)
class Command:
    verb: str
    ids: tuple[str, ...] = ()
    reason: str = ""
    path: str | None = None
    text: str | None = None  # a focus or an answer


@dataclass(frozen=True)
class Mistake:
    hint: str  # Markdown of our own, with nothing of the comment in it


def parse_command(body: str, about: str | None = None) -> Command | Mistake | None:
    """The first command in a comment. `about` is the finding whose thread the comment is in."""
    number, line = next(_command_lines(body), (0, ""))
    if not line:
        return None
    verb, *words = line.split()[1:] or [""]
    verb = verb.lower()
    if not verb:
        return Command("review")
    if verb == "review" or verb not in FORMS:
        nearest = get_close_matches(verb[:20], FORMS.keys() - {"review"}, n=1)
        guess = f"Did you mean `{FORMS[nearest[0]].usage}`?" if nearest else "`/review` alone starts a review."
        return Mistake(f"That is not a command. {guess} `/review help` lists them all.")
    arguments = "".join(line.split(maxsplit=2)[2:])
    if verb == "plan":
        return _plan(arguments)
    return _answer(arguments, number, body) if verb == "answer" else _with_arguments(verb, words, about)


def _plan(arguments: str) -> Command | Mistake:
    try:
        path, focus = path_and_focus(arguments)
    except ValueError as error:
        return Mistake(str(error))
    return Command("plan", path=path, text=focus)


def _answer(start: str, line_number: int, body: str) -> Command | Mistake:
    """It runs on to the end of the comment, or to a quotation, such as a mail program adds."""
    following = (line.rstrip() for line in re.split(r"\r\n?|\n", body)[line_number:])
    text = "\n".join([start, *takewhile(lambda line: not line.startswith(">"), following)]).strip()
    if len(text) > _LONGEST_ANSWER:
        return Mistake(f"An answer may have {_LONGEST_ANSWER:,} characters. Put more than that in the plan itself.")
    return Command("answer", text=text) if text else Mistake(f"That command is written `{FORMS['answer'].usage}`.")


def _with_arguments(verb: str, words: list[str], about: str | None) -> Command | Mistake:
    form = FORMS[verb]
    most = {"none": 0, "one": 1, "many": len(words)}[form.ids]
    ids = []
    for word in words[:most]:
        # In a thread, a reason may start with a word such as "facade".
        if not (match := _ID.fullmatch(word)) or (
            form.ids == "one" and about and match[1].isalpha() and match[1] != about
        ):
            break
        ids.append(match[1].lower())
    reason = shorten(" ".join(words[len(ids) :]), _LONGEST_REASON)
    if not ids and about and form.ids == "one":
        ids = [about]
    if bool(ids) != (form.ids != "none") or bool(reason) != form.reason:
        return Mistake(f"That command is written `{form.usage}`.")
    return Command(verb, tuple(dict.fromkeys(ids)), reason)


def _command_lines(body: str) -> Iterator[tuple[int, str]]:
    """Lines of plain paragraphs that start with the word: none in a quote, a list, a fence, a code span or HTML."""
    for first_line, paragraph in raw_paragraphs(body):
        yield from _starting_lines(paragraph, first_line)


def _starting_lines(paragraph: str, first_line: int) -> Iterator[tuple[int, str]]:
    ticks, hidden = 0, False
    for number, line in enumerate(paragraph.split("\n"), first_line):
        if _START.match(line.strip()) and not ticks and not hidden:
            yield number, line
        for run in re.findall("`+", line):
            ticks = 0 if len(run) == ticks else ticks or len(run)
        hidden = line.rfind("<!--") > line.rfind("-->") or (hidden and "-->" not in line)


def help_text() -> str:
    rows = (f"| `{form.usage}`{' *' if form.for_maintainers else ''} | {form.does} |" for form in FORMS.values())
    note = "All need write permission. Those marked * need a maintainer: neither a bot nor the author."
    return "\n".join(["| Comment | Does |", "|---|---|", *rows, "", note])
