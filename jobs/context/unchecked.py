"""What to tell the reader about changed code that no command covers."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence

from config.policy import POLICY_PATHS, Step
from config.text import name_some
from jobs.contracts.check_result import CheckResult
from jobs.contracts.findings import Undecided
from jobs.discovery.accounting import UncoveredCode

_PLACEHOLDER = Step(run="YOUR TEST COMMAND")
_PLAIN_FOLDER = re.compile(r"\w[\w@. -]*")


def report_uncovered(uncovered: UncoveredCode, commands: Sequence[Step], ignore: Sequence[str]) -> CheckResult:
    """`commands` are all that were discovered, since a `verify` list takes the place of them all."""
    note = f"No command covers {name_some(uncovered.auxiliary)}. Scripts, examples and settings need none."
    notes = (note,) if uncovered.auxiliary else ()
    if not uncovered.source:
        return CheckResult(notes=notes)
    verify = ", ".join(map(_as_yaml, (*commands, _PLACEHOLDER)))
    patterns = _quoted(list(dict.fromkeys((*ignore, *ignore_patterns(uncovered.source)))))
    reason = (
        f"No command that was found tests {name_some(uncovered.source)}. In `{POLICY_PATHS[0]}` on the default branch, "
        f"add the one that does: `verify: [{verify}]`. Or accept that code unchecked: `ignore: {patterns}`."
    )
    return CheckResult(undecided=(Undecided(code="unchecked-source", reason=reason),), notes=notes)


def ignore_patterns(paths: Iterable[str]) -> list[str]:
    """Few patterns that match all the paths: one for each suffix in each top folder."""
    patterns = []
    for path in paths:
        top, is_nested, _ = path.partition("/")
        suffix = posixpath.splitext(path)[1]
        patterns.append(f"{top}/**/*{suffix}" if suffix and is_nested and _PLAIN_FOLDER.fullmatch(top) else path)
    return list(dict.fromkeys(patterns))


def _as_yaml(step: Step) -> str:
    fields = step.model_dump(mode="json", exclude_defaults=True, exclude={"paths"})
    if len(fields) == 1:
        return _quoted(step.run)
    return "{" + ", ".join(f"{key}: {_quoted(value)}" for key, value in fields.items()) + "}"


def _quoted(value: object) -> str:
    """JSON is YAML on one line. A backtick would end the code span around it."""
    return json.dumps(value, ensure_ascii=False).replace("`", r"\u0060")
