"""Files and scripts that the plan relies on and the repository lacks. Other work may add them, so none blocks."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from jobs.contracts.plan import PlanFinding
from jobs.ecosystems.files import ProjectFiles
from jobs.ecosystems.registry import script_call
from jobs.plan.commands import mentions
from jobs.plan.draft import Draft

_MAX_FINDINGS = 20
_FILE = re.compile(r"`(?:\./)?([\w@][\w.@-]{0,99}(?:/[\w.@-]{1,100}){1,20}\.[a-z]{1,5})(?::[\d,-]+)?`")
_ASSUMED = re.compile(r"\b(?:modify|edit|update|change|read|extend|refactor|existing)\b[^`.]{0,20}$", re.I)
_CREATED = re.compile(r"\b(?:creat\w+|new|add|adds|generat\w+|writes?|renam\w+|mov\w+|scaffold)\b", re.I)


def missing_references(draft: Draft, files: ProjectFiles) -> tuple[PlanFinding, ...]:
    return tuple(islice(chain(_files(draft, files), _scripts(draft, files)), _MAX_FINDINGS))


def _files(draft: Draft, files: ProjectFiles) -> Iterator[PlanFinding]:
    named = [
        (line, found, line.text[max(0, found.start() - 80) : found.start()])
        for line in draft.lines
        for found in _FILE.finditer(line.text)
    ]
    handled = {found[1] for _, found, before in named if _CREATED.search(before) and not _ASSUMED.search(before)}
    for line, found, before in named:
        path = found[1]
        if path in handled or path in files or not _ASSUMED.search(before):
            continue
        handled.add(path)
        if not any(entry.endswith(f"/{path}") for entry in files.trusted.entries):
            issue = f"The plan counts on `{path}`, which the repository lacks and no step creates."
            yield line.finding("repository", "Moderate", issue, about=path)


def _scripts(draft: Draft, files: ProjectFiles) -> Iterator[PlanFinding]:
    text = "\n".join(line.text for line in draft.lines)
    reported: set[str] = set()
    for mention in mentions(draft, files):
        script = script_call(mention.call)
        if script is None or script.name in reported or not mention.call.has("run", "run-script"):
            continue
        packages = [package for folder in mention.folders for package in script.packages(files, folder)]
        manifest = script.ecosystem.script_manifests[0]
        known = [script.ecosystem.scripts(files, package) for package in packages if files.first(package, manifest)]
        is_lacking = known and not any(script.name in scripts for scripts in known)
        if is_lacking and f'"{script.name}"' not in text and f"`{script.name}`" not in text:
            reported.add(script.name)
            issue = f"The plan runs the script `{script.name}`, which `{manifest}` lacks and no step adds."
            yield mention.line.finding("repository", "Moderate", issue, about=script.name)
