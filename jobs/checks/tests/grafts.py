"""Puts single tests of the base back into the head's files, for when their own files no longer load."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import indent

from jobs.checks.tests.inventory import Inventory
from jobs.checks.tests.written import TestDefinition
from jobs.sandbox.overlay import File, Overlay


def graft(tests: Sequence[TestDefinition], inventory: Inventory) -> Overlay:
    """Each goes in place of its successor, else above a test of its group. One with no such place is left out."""
    edits: dict[str, list[tuple[slice, str]]] = defaultdict(list)
    for old in tests:
        group = (new for new in inventory.new.tests if (new.path, new.name[:-1]) == (old.path, old.name[:-1]))
        successor = inventory.successors.get(old)
        if (host := successor or next(group, None)) and host.path == old.path:
            first = host.source.lines[host.lines.start]
            place = host.lines if successor else slice(host.lines.start, host.lines.start)
            edits[host.path].append((place, indent(old.code, first.removesuffix(first.lstrip()))))
    return {path: _edited(inventory.change.head.text(path) or "", each) for path, each in edits.items()}


def _edited(text: str, edits: list[tuple[slice, str]]) -> File:
    lines = text.split("\n")
    for place, code in sorted(edits, key=lambda edit: (edit[0].start, edit[0].stop), reverse=True):
        lines[place] = [code]
    return File("\n".join(lines).encode())
