"""Checks that a repository's own CI made, and that can no longer fail it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from jobs.checks.tampering.locate import locate
from jobs.checks.tampering.tools import ecosystem_settings, is_no_op
from jobs.checks.tampering.tracing import commands_that_count
from jobs.contracts.findings import Finding, Phrase
from jobs.ecosystems.registry import call_of, script_call
from jobs.formats.shell import Call, split
from jobs.formats.workflow import OPTIONAL_STEP_KEYS, is_workflow, read_steps
from jobs.projects.tools import is_inert, kind_by_name, known_tools, tool_of
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_SUGGESTION = "Let the check fail the workflow again, and fix what it finds."


@dataclass
class _CiChecks:
    started: set[str] = field(default_factory=set)
    enforced: set[str] = field(default_factory=set)  # those that can fail CI
    steps: set[str] = field(default_factory=set)  # every action and program, since any may be a check
    on_pull_requests: bool = False


def loosened_workflows(change: Change) -> Iterator[Finding]:
    edited = list(filter(is_workflow, change.touched_paths))
    if not edited:
        return
    paths = set(filter(is_workflow, (*change.head.entries, *edited)))
    old, new = _read(change.base, paths), _read(change.head, paths)
    issues = {}  # by a word on the line to point at
    if optional := sorted((old.enforced - new.enforced) & new.started):
        issues[optional[0]] = Phrase(key=f"These checks can no longer fail CI: `{'`, `'.join(optional)}`.")
    if new.steps <= old.steps and (dropped := sorted(old.enforced - new.started)):
        issues[dropped[0]] = Phrase(key=f"These checks no longer run in CI: `{'`, `'.join(dropped)}`.")
    if old.on_pull_requests and new.enforced and not new.on_pull_requests:
        issues["pull_request"] = Phrase(key="CI's checks no longer run on pull requests.")
    for word, issue in sorted(issues.items()):
        path, line = locate(change, edited, word, *OPTIONAL_STEP_KEYS, "if:")
        yield Finding.of("checks-loosened", issue.text, anchor=issue.key, path=path, line=line, suggestion=_SUGGESTION)


def _read(snapshot: Snapshot, paths: Iterable[str]) -> _CiChecks:
    ci = _CiChecks()
    for step in (step for path in paths for step in read_steps(snapshot.text(path) or "")):
        calls = [call_of(command) for command in split(step.script).commands]
        counting = commands_that_count(f"set -eo pipefail\n{step.script}") if step.can_fail and step.script else ()
        enforced = _checks(map(call_of, counting))
        ci.started |= _checks(calls)
        ci.enforced |= enforced
        ci.steps |= {step.action, *(_check_name(call) or call.program for call in calls if not is_inert(call))}
        ci.on_pull_requests |= bool(enforced) and step.on_pull_requests
    return ci


def _checks(calls: Iterable[Call]) -> set[str]:
    return {name for call in calls if (name := _check_name(call)) and not is_no_op(call)}


def _check_name(call: Call) -> str | None:
    """The tool, script or target of a call that tests or checks, whichever package manager starts it."""
    if script := script_call(call):
        name, kind = script.name, kind_by_name(script.name)
    elif call.program == "make" and call.operands:
        name, kind = call.operands[0], kind_by_name(call.operands[0])
    else:
        name, kind = tool.name if (tool := tool_of(call)) else call.program, None
    kind = known_tools()[name].kind if name in known_tools() else kind
    is_driver = any(name in settings.check_drivers for settings in ecosystem_settings())
    return name if kind in ("test", "check") or is_driver else None
