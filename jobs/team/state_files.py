"""The state file and the progress file as one value. Every edit gives a new one."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from config.errors import UsageError
from config.text import shorten
from config.yaml_reader import dotted
from jobs.contracts.team import TeamState
from jobs.team import json_edit
from jobs.team.names import STATE_SUFFIX, log_name
from jobs.workspace.snapshot import Snapshot

MAX_BYTES = 2 * 1024 * 1024

_MESSAGES = {"missing": "is missing", "tuple_type": "should be a list", "model_type": "should be an object"}


class BrokenStateError(UsageError):
    def __init__(self, path: object, failure: str) -> None:
        super().__init__(f"{path} cannot be used: {failure}.")


@dataclass(frozen=True)
class TeamStateFiles:
    text: str  # of the state file, with its byte order mark and its line ends
    log: str = ""

    @cached_property
    def data(self) -> Any:
        return json.loads(self.text.removeprefix("\ufeff"), object_pairs_hook=_without_repeats)

    @cached_property
    def state(self) -> TeamState:
        return TeamState.model_validate(self.data)

    def by_path(self, state_path: str) -> dict[str, str]:
        return {state_path: self.text, log_name(state_path): self.log}

    def fields_of(self, task_id: str) -> Mapping[str, object]:
        return dict(self.data["tasks"][self._index(task_id)])

    def with_fields(self, task_id: str, **fields: object) -> Self:
        text = self.text
        for name, value in fields.items():
            text = json_edit.put(text, ("tasks", self._index(task_id), name), value)
        return replace(self, text=text)

    def without_field(self, task_id: str, name: str) -> Self:
        return replace(self, text=json_edit.drop(self.text, ("tasks", self._index(task_id), name)))

    def with_task(self, task: Mapping[str, object]) -> Self:
        if not self.state.tasks:
            return replace(self, text=json_edit.put(self.text, ("tasks",), [task]))
        return replace(self, text=json_edit.put(self.text, ("tasks", len(self.state.tasks)), task))

    def with_iterations(self, count: int) -> Self:
        return replace(self, text=json_edit.put(self.text, ("gate_iterations",), count))

    def with_lines(self, *lines: str) -> Self:
        end = "\r\n" if "\r\n" in (self.log or self.text) else "\n"
        opening = end if self.log and not self.log.endswith("\n") else ""
        return replace(self, log=self.log + opening + "".join(one_line(line) + end for line in lines))

    def _index(self, task_id: str) -> int:
        return [task.id for task in self.state.tasks].index(task_id)


def parse_state_files(path: object, state: bytes, log: str) -> TeamStateFiles:
    """Raises BrokenStateError, which names the field."""
    state_files = TeamStateFiles(as_text(path, state), log)
    try:
        _ = state_files.state
    except ValidationError as error:
        raise BrokenStateError(path, _describe(error.errors()[0])) from None
    except json.JSONDecodeError as error:
        raise BrokenStateError(path, f"line {error.lineno} is not valid JSON ({error.msg})") from None
    except ValueError as error:
        raise BrokenStateError(path, shorten(str(error), 120)) from None
    except RecursionError:
        raise BrokenStateError(path, "it is nested too deeply") from None
    return state_files


def read_committed(snapshot: Snapshot, path: str) -> TeamStateFiles:
    def saved(name: str) -> bytes:
        entry = snapshot.entries[name]
        if entry.kind != "file" or entry.size > MAX_BYTES:
            raise BrokenStateError(name, f"it is not a plain file of at most {MAX_BYTES >> 20} MiB")
        return snapshot.repository.blob(entry.oid)

    log = log_name(path)
    return parse_state_files(path, saved(path), as_text(log, saved(log)) if log in snapshot else "")


def as_text(path: object, data: bytes) -> str:
    """Only text that gives the same bytes again can be edited."""
    if len(data) > MAX_BYTES:
        raise BrokenStateError(path, f"it is over the limit of {MAX_BYTES >> 20} MiB")
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise BrokenStateError(path, "it is not saved as UTF-8") from None


def spec_names(path: str, state: TeamState) -> tuple[list[str], list[str]]:
    """Those that the state file names, and those that its own name implies."""
    named = [posixpath.normpath(name) for name in (state.metadata.prd_path, state.metadata.spec_path) if name]
    return named, [path.removesuffix(STATE_SUFFIX) + suffix for suffix in ("prd.md", "spec.md", "session-spec.md")]


def one_line(text: str) -> str:
    """Others' words cannot start a line of their own, or act in a terminal."""
    return "".join(character if character.isprintable() else " " for character in text).rstrip()


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    members: dict[str, object] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key `{key}` appears twice")
        members[key] = value
    return members


def _describe(error: ErrorDetails) -> str:
    said = _MESSAGES.get(error["type"]) or error["msg"].removeprefix("Input ").removeprefix("Value error, ")
    if error["loc"]:
        return f"`{dotted(error['loc'])}` {said}"
    return said if error["type"] == "value_error" else f"it {said}"
