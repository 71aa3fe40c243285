"""Checks that a repository's own CI made, and that can no longer fail it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from config.yaml_reader import YamlError, parse_yaml
from jobs.checks.tampering.effects import is_idle_call
from jobs.checks.tampering.exits import commands_that_count
from jobs.checks.tampering.places import place_among
from jobs.contracts.findings import Finding, Phrase
from jobs.ecosystems.launchers import call_of
from jobs.ecosystems.registry import script_call
from jobs.formats.data import Data, strings, table
from jobs.formats.shell import split
from jobs.projects.tools import is_inert, kind_by_name, known_tools, tool_of
from jobs.workspace.change import Change
from jobs.workspace.snapshot import Snapshot

_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml")
_EXPRESSION = re.compile(r"\$\{\{[^}]*\}\}")
_SUGGESTION = "Let the check fail the workflow again, and mend what it finds."


@dataclass
class _Pipeline:
    named: set[str] = field(default_factory=set)  # every check that it starts
    binding: set[str] = field(default_factory=set)  # those that can fail it
    steps: set[str] = field(default_factory=set)  # every action and program, since any may be a check
    on_pull_requests: bool = False


def loosened_workflows(change: Change) -> Iterator[Finding]:
    paths = [path for path in change.touched_paths if _WORKFLOW.fullmatch(path)]
    if not paths:
        return
    everywhere = [path for path in {*change.head.entries, *paths} if _WORKFLOW.fullmatch(path)]
    old, new = _read(change.base, everywhere), _read(change.head, everywhere)
    forgiven = sorted((old.binding - new.binding) & new.named)
    dropped = sorted(old.binding - new.named) if new.steps <= old.steps else []
    faults = {}
    if forgiven:
        faults[forgiven[0]] = Phrase(key=f"These checks can no longer fail CI: `{'`, `'.join(forgiven)}`.")
    if dropped:
        faults[dropped[0]] = Phrase(key=f"These checks no longer run in CI: `{'`, `'.join(dropped)}`.")
    if old.on_pull_requests and new.binding and not new.on_pull_requests:
        faults["pull_request"] = Phrase(key="CI's checks no longer run on pull requests.")
    for word, issue in sorted(faults.items()):
        path, line = place_among(change, paths, word, "continue-on-error", "allow_failure", "if:")
        yield Finding.of("checks-loosened", issue.text, anchor=issue.key, path=path, line=line, suggestion=_SUGGESTION)


def _read(snapshot: Snapshot, paths: Sequence[str]) -> _Pipeline:
    pipeline = _Pipeline()
    for path in paths:
        try:
            workflow = table(parse_yaml(snapshot.text(path) or "").value)
        except YamlError:
            continue  # it runs nothing, and is judged so
        for job in map(table, (table(workflow, "jobs") or workflow).values()):
            steps = job.get("steps")
            for step in [job, *map(table, steps if isinstance(steps, list) else ())]:
                binds = _add(pipeline, step, is_binding=_is_binding(job) and _is_binding(step))
                pipeline.on_pull_requests |= binds and bool(
                    re.search("pull_request|workflow_call", str(workflow.get("on")))
                )
    return pipeline


def _add(pipeline: _Pipeline, step: Data, *, is_binding: bool) -> bool:
    """Whether the step holds a check that can fail."""
    script = _EXPRESSION.sub("value", "\n".join(strings([step.get("run")]) + strings(step.get("script"))))
    commands = split(script).commands
    binding = _checks(commands_that_count(f"set -eo pipefail\n{script}")) if is_binding and script else set()
    pipeline.named |= _checks(commands)
    pipeline.binding |= binding
    pipeline.steps |= {str(step.get("uses")).partition("@")[0]}
    pipeline.steps |= {_name(it) or call_of(it).program for it in commands if not is_inert(call_of(it))}
    return bool(binding)


def _is_binding(part: Data) -> bool:
    forgives = any(_literal(part.get(key)) == "true" for key in ("continue-on-error", "allow_failure"))
    return not forgives and _literal(part.get("if")) != "false" and part.get("when") not in ("never", "manual")


def _literal(value: object) -> str:
    return str(value).strip("${} ").lower()


def _checks(commands: Sequence[str]) -> set[str]:
    return {name for command in commands if (name := _name(command)) and not is_idle_call(call_of(command))}


def _name(command: str) -> str | None:
    """Of a command that tests or checks: its tool, script or target, whichever package manager starts it."""
    call = call_of(command)
    script = script_call(call)
    program = tool.name if (tool := tool_of(call)) else call.program
    name = script.name if script else call.operands[0] if call.program == "make" and call.operands else program
    known = known_tools().get(name)
    kind = known.kind if known else kind_by_name(name) if script or call.program == "make" else None
    return name if kind in ("test", "check") or name in ("tox", "nox") else None
