"""`verdictbot explain`, for a terminal."""

from collections.abc import Iterator, Sequence

import yaml
from rich.console import Group, RenderableType
from rich.text import Text

from config.text import plural
from jobs.context.explanation import ExplainedCommand, ExplainedText, Explanation
from jobs.report.escape import printable
from jobs.report.terminal import MARKS, section, words

_NONE = [(Text("none", "dim"),)]


def render(explained: Explanation) -> RenderableType:
    change = f"{plural(len(explained.changed), 'file')}, from {explained.base[:7]} to {explained.head[:7]}"
    return Group(
        *section("Change", [(Text(change),)]),
        *section("Policy", _policy(explained)),
        *section("Instructions", [(words(document),) for document in explained.instructions] or _NONE),
        *section("Set-up", _commands(explained.setup) or _NONE),
        *section("Verification", _commands(explained.verify) or _NONE),
        *section("Criteria", _texts(explained.criteria) or _NONE),
        *section("Metrics", _texts(explained.metrics) or _NONE),
        *section(
            "Would stay unchecked", ((MARKS["undecided"], words(undecided.reason)) for undecided in explained.undecided)
        ),
        *section("Notes", ((Text("·", "dim"), words(note, "dim")) for note in explained.notes)),
    )


def _policy(explained: Explanation) -> Iterator[tuple[Text]]:
    where = explained.policy_path or "The defaults: there is no .github/verdictbot.yml"
    yield (words(f"{where} at {explained.policy_commit[:7]}"),)
    stated = explained.policy.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"setup", "verify"})
    if stated:
        yield (Text(printable(yaml.safe_dump(stated, sort_keys=False, allow_unicode=True)).rstrip(), "dim"),)


def _commands(commands: Sequence[ExplainedCommand]) -> list[tuple[Text, Text]]:
    return [
        _sourced(
            command.command if command.cwd == "." else f"cd {command.cwd} && {command.command}",
            command.source + ("" if command.applies else "; not run for this change"),
        )
        for command in commands
    ]


def _texts(texts: Sequence[ExplainedText]) -> list[tuple[Text, Text]]:
    return [_sourced(f"{text.story}: {text.text}" if text.story else text.text, text.source) for text in texts]


def _sourced(text: str, source: str) -> tuple[Text, Text]:
    return Text("·", "dim"), words(text).append("  ").append_text(words(source, "dim"))
