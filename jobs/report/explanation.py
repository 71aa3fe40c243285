"""`verdictbot explain`, for a terminal."""

from collections.abc import Iterator

import yaml
from rich.console import Group, RenderableType
from rich.text import Text

from config.text import plural, script_line
from jobs.context.explanation import ExplainedCommand, ExplainedText, Explanation
from jobs.report.escape import printable
from jobs.report.terminal import left_out_row, runtime_row, section, undecided_section, with_remark, words

_NONE = [(Text("none", "dim"),)]


def render(explained: Explanation) -> RenderableType:
    change = f"{plural(len(explained.changed), 'file')}, from {explained.base[:7]} to {explained.head[:7]}"
    return Group(
        *section("Change", [(Text(change),)]),
        *section("Policy", _policy(explained)),
        *section("Instructions", [(words(document),) for document in explained.instructions] or _NONE),
        *section("Runtimes", map(runtime_row, explained.runtimes)),
        *section("Setup", [*map(_command, explained.setup)] or _NONE),
        *section("Verification", [*map(_command, explained.verify)] or _NONE),
        *section("Left out", map(left_out_row, explained.left_out)),
        *section("Criteria", [*map(_text, explained.criteria)] or _NONE),
        *section("Metrics", [*map(_text, explained.metrics)] or _NONE),
        *undecided_section("Would stay unchecked", explained.undecided),
        *section("Notes", ((Text("·", "dim"), words(note, "dim")) for note in explained.notes)),
    )


def _policy(explained: Explanation) -> Iterator[tuple[Text]]:
    where = explained.policy_path or "The defaults: there is no .github/verdictbot.yml"
    yield (words(f"{where}, from --policy" if explained.policy_given else f"{where} at {explained.policy_commit[:7]}"),)
    stated = explained.policy.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={"setup", "verify"})
    if stated:
        yield (Text(printable(yaml.safe_dump(stated, sort_keys=False, allow_unicode=True)).rstrip(), "dim"),)


def _command(command: ExplainedCommand) -> tuple[Text, Text]:
    line = script_line(command.command, command.cwd)
    remark = command.source + ("" if command.applies else "; not run for this change")
    return Text("·", "dim"), with_remark(line, remark)


def _text(stated: ExplainedText) -> tuple[Text, Text]:
    line = f"{stated.story}: {stated.text}" if stated.story else stated.text
    return Text("·", "dim"), with_remark(line, stated.source)
