"""Which versions of its runtimes a review should use: the policy's, the workflows', a version file's, a manifest's."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from config.policy import Step
from config.text import shorten
from jobs.contracts.requirements import RuntimeNeed, RuntimeRequirement
from jobs.ecosystems.base import Ecosystem
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.registry import ecosystems
from jobs.ecosystems.runtime import Runtime, Version
from jobs.projects.tracer import CommandTrace, CommandTracer


class RuntimeSources(NamedTuple):
    """One commit's files, and the versions that its workflows set up."""

    files: ProjectFiles
    workflows: Sequence[RuntimeRequirement]


class FoundRuntimes(NamedTuple):
    needs: tuple[RuntimeNeed, ...]
    notes: tuple[str, ...]


class _Stated(NamedTuple):
    preferred: list[RuntimeRequirement]  # the one that counts comes first
    required: list[RuntimeRequirement]


def find_runtimes(
    pins: Sequence[RuntimeRequirement], steps: Sequence[Step], trusted: RuntimeSources, head: RuntimeSources
) -> FoundRuntimes:
    """`pins` are the policy's. `steps` are those that will run: a runtime that none of them uses is left alone."""
    tracer = CommandTracer(trusted.files)
    traces = [(step.cwd, tracer.trace(step.run, step.cwd)) for step in steps]
    needs, notes = [], list[str]()
    for ecosystem in ecosystems() if steps else ():
        if not (runtime := ecosystem.runtime):
            continue
        if pin := next((pin for pin in pins if pin.name == runtime.name), None):
            needs.append(RuntimeNeed(runtime.name, required=(pin,)))
        elif folders := list(dict.fromkeys(folder for used in traces for folder in _folders_using(ecosystem, *used))):
            stated = _read(runtime, folders, trusted)
            notes += _unreadable(runtime, stated)
            changed = _only(_read(runtime, folders, head), lambda found: found.path in trusted.files.changed)
            need = _need(runtime, _only(stated, runtime.ranges_of), _only(changed, runtime.ranges_of))
            needs += [need] if need.preferred or need.required else []
    return FoundRuntimes(tuple(needs), tuple(notes))


def _folders_using(ecosystem: Ecosystem, cwd: str, trace: CommandTrace) -> Iterator[str]:
    """A program that we do not know may start any runtime, unless it is another ecosystem's."""
    programs = sorted(trace.programs)
    yield from (folder for folder, program in programs if program in ecosystem.programs)
    is_claimed = any(program in other.programs for _, program in programs for other in ecosystems())
    for run in trace.runs:
        if run.known.ecosystem == ecosystem.name if run.known else not is_claimed:
            yield run.folder
    if not trace.runs and not is_claimed:
        yield cwd


def _read(runtime: Runtime, folders: Sequence[str], sources: RuntimeSources) -> _Stated:
    in_workflows = (found for found in sources.workflows if found.name == runtime.name)
    pinned = dict.fromkeys(filter(None, (runtime.pinned_in(sources.files, folder) for folder in folders)))
    required = dict.fromkeys(filter(None, (runtime.required_in(sources.files, folder) for folder in folders)))
    # Where projects pin different versions, the newer is the likelier to suit both.
    return _Stated([*in_workflows, *sorted(pinned, key=runtime.lowest, reverse=True)], list(required))


def _only(stated: _Stated, keep: Callable[[RuntimeRequirement], object]) -> _Stated:
    return _Stated(list(filter(keep, stated.preferred)), list(filter(keep, stated.required)))


def _need(runtime: Runtime, trusted: _Stated, changed: _Stated) -> RuntimeNeed:
    """The change may ask for a newer version than the trusted branch does, and never for an older one."""
    lowest: Version = max(map(runtime.lowest, (*trusted.preferred[:1], *trusted.required)), default=(0, 0, 0))
    raised = _only(changed, lambda found: runtime.lowest(found) > lowest)
    preferred = next(iter(raised.preferred or trusted.preferred), None)
    # What the trusted branch admits says nothing of code that was written for a newer version.
    required = tuple(raised.required if raised.required or raised.preferred else trusted.required)
    if preferred and not _agree(runtime, preferred, required):
        return RuntimeNeed(runtime.name, None, required) if raised.required else RuntimeNeed(runtime.name, preferred)
    return RuntimeNeed(runtime.name, preferred, required)


def _agree(runtime: Runtime, preferred: RuntimeRequirement, required: Sequence[RuntimeRequirement]) -> bool:
    limits = [limit for found in required for limit in runtime.ranges_of(found)]
    return not limits or any(runtime.candidates([wanted, *limits]) for wanted in runtime.ranges_of(preferred))


def _unreadable(runtime: Runtime, stated: _Stated) -> Iterator[str]:
    for found in (*stated.preferred, *stated.required):
        if not runtime.ranges_of(found) and found.versions != ("system",):
            yield (
                f"`{shorten(found.text, 60)}` in {found.source} is no version of {runtime.title} that can be chosen "
                "here, so it was ignored."
            )
