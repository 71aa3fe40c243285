"""OpenSpec: `openspec/changes/<name>/specs/*/spec.md`, with progress in the change's `tasks.md`."""

from collections.abc import Sequence

from jobs.specs.base import SpecFormat
from jobs.specs.spec import SpecTask


class OpenSpec(SpecFormat):
    path_pattern = r"(?P<folder>openspec/changes/(?:archive/)?(?P<name>[^/]+)/)specs/.+/spec\.md"
    tool_folder = "openspec"

    def applies_whole(self, tasks: Sequence[SpecTask]) -> bool:
        """A change is one piece of work, unless its task list says that more is to come."""
        return all(task.is_done for task in tasks)
