"""A suggested policy, as the text of a policy file."""

import math
from collections.abc import Iterator
from textwrap import indent, wrap

import yaml

from config.policy import Step
from config.text import plural, shorten
from jobs.init import SuggestedPolicy
from jobs.report.escape import printable

_WIDTH = 116


class _PolicyDumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """A script keeps its lines. What a terminal would act on is escaped."""
        style = '"' if printable(data) != data else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_PolicyDumper.add_representer(str, _PolicyDumper.represent_str)


def render(policy: SuggestedPolicy) -> str:
    return "\n".join(_lines(policy)) + "\n"


def _lines(policy: SuggestedPolicy) -> Iterator[str]:
    outcome = "It passes" if policy.passes else "It does not pass yet"
    yield from _comment(f"verdictbot's policy, from `verdictbot init`. {outcome} on {policy.commit[:7]}.")
    yield "version: 1"
    yield ""
    yield "# Commands that must exit 0, with no network. Setup is found from them; `verdictbot explain` shows it."
    if policy.trial:
        yield "verify:"
        yield from (_entry(_as_data(command.step), command.source) for command in policy.verify)
    else:  # left as a comment, since an incomplete list would pass what nothing has checked
        yield from ("# verify:", "#   - the command that runs your tests")
        for command in policy.verify:
            yield indent(_entry(_as_data(command.step), command.source), "# ", lambda _: True)
    if policy.unchecked:
        files = f"{plural(len(policy.unchecked), 'source file')}, such as {policy.unchecked[0]}"
        yield from (
            "",
            *_comment(f"WARNING: no command above covers {files}. Add one, or changes there pass unchecked."),
        )
    if policy.left_out:
        yield from ("", "# Left out:")
        for check in policy.left_out:
            yield from _comment(f"- {shorten(check.command, 100)} ({check.source}): {check.reason}", hang="  ")
    if policy.known_failures:
        yield ""
        yield "# These tests fail in the sandbox. They may go on failing, as long as they also fail on the base."
        yield "known_failures:"
        yield from map(_entry, policy.known_failures)


def _as_data(step: Step) -> object:
    data = step.model_dump(mode="json", exclude_defaults=True)
    return step.run if len(data) == 1 else data


def _entry(value: object, remark: str = "") -> str:
    text = yaml.dump([value], Dumper=_PolicyDumper, sort_keys=False, width=math.inf, default_flow_style=False)
    first, *rest = text.removesuffix("\n").split("\n")
    return indent("\n".join([f"{first}  # {_one_line(remark)}" if remark else first, *rest]), "  ")


def _comment(text: str, hang: str = "") -> list[str]:
    return wrap(_one_line(text), _WIDTH, initial_indent="# ", subsequent_indent=f"# {hang}", break_on_hyphens=False)


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(printable(text).split())))
