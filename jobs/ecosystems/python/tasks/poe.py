"""The tasks of Poe the Poet."""

import shlex
from collections.abc import Iterator
from itertools import islice

from jobs.ecosystems.files import ProjectFiles, join
from jobs.ecosystems.python.tasks.common import MAX_TASKS
from jobs.ecosystems.task import RunnerTask, TaskCall, UnreadableTaskError
from jobs.formats.data import Data, strings, table


def read_tasks(files: ProjectFiles, called: TaskCall) -> list[RunnerTask]:
    """One for each command, so that a part of a sequence that cannot run does not hide the others."""
    root = files.nearest(called.folder, "pyproject.toml") or called.folder
    settings = table(files.data(root, "pyproject.toml"), "tool", "poe")
    if not called.call.operands:
        return []
    name = called.call.operands[0]
    arguments = called.call.arguments[called.call.arguments.index(name) + 1 :]
    tasks = []
    for part, definition in islice(_parts(table(settings, "tasks"), name, {"ref": name}), MAX_TASKS):
        task = RunnerTask(f"poe {part}", files.place(join(root, "pyproject.toml"), part, after="[tool.poe"), part, root)
        command = " ".join(str(definition.get("cmd", "")).split()) or str(definition.get("shell", "")).strip()
        if not command or "args" in definition:
            tasks.append(task._replace(problem="only poe can work out what it runs"))
            continue
        env = {**table(settings, "env"), **table(definition, "env")}
        tasks.append(
            task._replace(
                folder=join(root, str(definition.get("cwd", "."))),
                commands=(f"{command} {shlex.join(arguments)}".strip(),),
                env=tuple((key, value) for key, value in env.items() if isinstance(value, str)),
            )
        )
    return tasks


def _parts(tasks: Data, name: str, definition: object) -> Iterator[tuple[str, Data]]:
    settings = {"cmd": definition} if isinstance(definition, str) else table(definition)
    steps = definition if isinstance(definition, list) else settings.get("sequence") or settings.get("parallel")
    for other in strings(settings.get("deps")):
        yield from _parts(tasks, other, {"ref": other})
    if isinstance(steps, list):
        kind = str(settings.get("default_item_type", "ref"))
        for step in steps:
            yield from _parts(tasks, name, {kind: step} if isinstance(step, str) else step)
    elif other := str(settings.get("ref", "")):
        if other not in tasks:
            raise UnreadableTaskError(f"pyproject.toml has no task `{other}`")
        yield from _parts(tasks, other, tasks[other])
    else:
        yield name, settings
