"""The interface of a spec format. The defaults read a Markdown spec with a `tasks.md` in its folder."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jobs.contracts.requirements import Document
from jobs.specs.markdown_reader import read_markdown_spec, read_task_list
from jobs.specs.spec import Spec, SpecTask


class SpecFormat:
    # Matches the end of a spec's path. The group `name` is what a branch or a description calls the spec.
    # The group `folder`, with its last slash, is for a format that gives each spec a folder of its own.
    path_pattern: str
    suffixes: tuple[str, ...] = (".md",)
    tool_folder: str | None = None  # nothing in a folder of this name is work that a spec asks for
    state_suffixes: tuple[str, ...] = ()  # of files that only record progress
    untracked_folder: str | None = None  # kept out of git, so a spec in it may be named and absent

    def recognizes(self, document: Document) -> bool:
        """Whether this text, from a file or not, needs this format's `read`."""
        return False

    def read(self, document: Document) -> Spec:
        """Raises UnreadableSpecError."""
        return read_markdown_spec(document)

    def states_branch(self, path: str) -> bool:
        """Whether the file can say which branch builds it. It is then read even if nothing names it."""
        return False

    def progress_path(self, match: re.Match[str]) -> str | None:
        """The file that records progress on the spec that `path_pattern` matched."""
        folder = folder_of(match)
        return f"{folder}tasks.md" if folder else None

    def read_tasks(self, text: str) -> list[SpecTask]:
        """Of the file at `progress_path`. Raises UnreadableSpecError."""
        return read_task_list(text)

    def applies_whole(self, tasks: Sequence[SpecTask]) -> bool:
        """Whether naming the spec names all of its stories."""
        return False


class SpecLocation(NamedTuple):
    path: str
    format: SpecFormat
    name: str | None
    folder: str | None
    progress_path: str | None


def folder_of(match: re.Match[str]) -> str | None:
    return match.string[: match.end("folder")] if match.groupdict().get("folder") else None
