"""Kiro: `.kiro/specs/<name>/requirements.md`, with progress in `tasks.md`."""

from jobs.specs.base import SpecFormat


class Kiro(SpecFormat):
    path_pattern = r"(?P<folder>\.kiro/specs/(?P<name>[^/]+)/)requirements\.md"
    tool_folder = ".kiro"
